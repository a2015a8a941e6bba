"""Batches on a device. Narrow rows are widened there, and the likeliest rows stay there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .._arrays import DTYPES, Array, ids_memory, memory, view
from .._batch import Batch
from .._ffi import CData, c_text, check, ffi, lib, output
from .._graph import Graph
from .._plan import Plan
from .._schema import Attr, is_edge_type
from ._blocks import note_delivered
from ._convert import store_of, to_data, to_tensor
from ._device import Device

_CHUNK_BYTES = 64 << 20
_BYTE_TYPES = {lib.RH_FLOAT8_E4M3FN: np.dtype(np.uint8), lib.RH_QINT8: np.dtype(np.int8)}
_QINT8_NAN = -128
# torch indexes only some element types, so rows are moved as integers of the same size.
_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def _torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    return to_tensor(np.empty(0, dtype)).dtype


@dataclass(frozen=True)
class _Narrow:
    """An attribute that travels as it is stored, and the type that it is delivered in."""

    dtype: torch.dtype
    scales: torch.Tensor | None

    def widen(self, rows: torch.Tensor) -> torch.Tensor:
        if rows.dtype == torch.uint8:
            rows = rows.view(torch.float8_e4m3fn)
        elif rows.dtype == torch.int8:
            rows = (rows * self.scales).masked_fill_(rows == _QINT8_NAN, float("nan"))
        return rows.to(self.dtype)


class Feeder:
    """What one loader has on its device."""

    def __init__(self, device: Device, cache_bytes: int) -> None:
        self._device = device
        self._cache_bytes = cache_bytes
        self._narrow: dict[tuple[str, str], _Narrow] = {}
        self._cached_ids: dict[str, torch.Tensor] = {}
        self._cached_rows: dict[tuple[str, str], torch.Tensor] = {}
        #: False if batches carry a created attribute, which must be as fresh as the step.
        self.may_run_ahead = True

    def prepare(self, graph: Graph, plan: Plan) -> dict[str, Any]:
        """Have the plan fetch narrow rows as stored, and return some of the loader's options."""
        if self._cache_bytes < 0:
            raise ValueError(f"device_cache_bytes cannot be negative: {self._cache_bytes}")
        for index, attr in enumerate(plan.attrs):
            stored = graph._stored.get((attr.type, attr.name))
            self.may_run_ahead &= stored is not None
            # A reversed edge may take its row from another attribute, with other scales.
            is_mixed = is_edge_type(attr.type) and not plan.directional
            if stored and not is_mixed and lib.rh_dtype_size(stored.dtype) < attr.dtype.itemsize:
                pointer = output("rh_attr *", lib.rh_attr_as, plan.pointers[index], stored.dtype)
                dtype = _BYTE_TYPES.get(stored.dtype, DTYPES[stored.dtype])
                plan.pointers[index], plan.attrs[index] = pointer, replace(attr, dtype=dtype)
                narrow = _Narrow(_torch_dtype(attr.dtype), self._scales(attr, stored))
                self._narrow[attr.type, attr.name] = narrow
        return {"allocator": self._device.allocator, "caller_cache_bytes": self._cache_bytes}

    def _scales(self, attr: Attr, stored: CData) -> torch.Tensor | None:
        if not stored.scales:
            return None
        with self._device.copying() as copy:
            return copy(view(stored.scales, attr.row_shape, np.dtype(np.float32)).copy())

    def fill_cache(self, graph: Graph, plan: Plan, loader: CData) -> None:
        """Fetch the rows of the nodes that the loader chose, a chunk at a time. Collective."""
        for index, attr in enumerate(plan.attrs if self._cache_bytes else []):
            key = attr.type, attr.name
            if is_edge_type(attr.type) or key not in graph._stored or key in plan.hidden:
                continue
            with graph.world._together(), self._device.copying() as copy:
                ids = _cached_ids(loader, attr.type)
                shape, dtype = (len(ids), *attr.row_shape), _torch_dtype(attr.dtype)
                table = torch.empty(shape, dtype=dtype, device=self._device.device)
                if len(ids) and attr.type not in self._cached_ids:
                    self._cached_ids[attr.type] = copy(ids)
            # Ranks keep different nodes, but make the same number of lookups.
            whole = (
                graph.num_nodes(attr.type) * lib.rh_attr_describe(plan.pointers[index]).row_bytes
            )
            first = 0
            for chunk in np.array_split(ids, 1 + min(whole, self._cache_bytes) // _CHUNK_BYTES):
                rows = np.empty((len(chunk), *attr.row_shape), attr.dtype)
                with graph._handle:
                    check(
                        lib.rh_lookup(
                            plan.pointers[index], ids_memory(chunk), len(chunk), memory(rows)
                        )
                    )
                with self._device.copying():
                    table[first : first + len(chunk)] = to_tensor(rows)
                first += len(chunk)
            if len(ids):
                self._cached_rows[key] = table
                plan.cached.add(key)

    def begin(self, batch: Batch, homogeneous: bool) -> Callable[[], Any]:
        """Begin copying a batch. The result gives its Data, ready for use on the current stream."""
        with self._device.copying() as copy:
            data = to_data(batch, homogeneous, copy)
            places = {
                type: (self._slots(type, copy(nodes)), copy(fetched))
                for type, (nodes, fetched) in batch._fetched.items()
            }
            for type, name in self._cached_rows.keys() | self._narrow.keys():
                if batch.fields[type].get(name) is batch._rows.get((type, name), ()):
                    rows = store_of(data, type)[name]
                    if type in places and (type, name) in self._cached_rows:
                        rows = _merge(self._cached_rows[type, name], rows, *places[type])
                    narrow = self._narrow.get((type, name))
                    store_of(data, type)[name] = narrow.widen(rows) if narrow else rows
        note_delivered(data)
        tensors = [
            each for store in data.stores for each in store.values() if torch.is_tensor(each)
        ]
        tensors += [layout[0] for layout in data._rankhop["layouts"].values()]
        wait = self._device.handover(tensors)

        def finish() -> Any:
            wait()
            return data

        return finish

    def _slots(self, type: str, nodes: torch.Tensor) -> torch.Tensor:
        """Each node's row in the cache, or any row if it has none."""
        ids = self._cached_ids[type]
        return torch.searchsorted(ids, nodes).clamp_(max=len(ids) - 1)


def _cached_ids(loader: CData, type: str) -> Array:
    ids, count = ffi.new("rh_id **"), ffi.new("size_t *")
    check(lib.rh_loader_cached_ids(loader, c_text(type), ids, count))
    return view(ids[0], [count[0]], np.dtype(np.int64)).copy()


def _merge(
    cache: torch.Tensor, fetched: torch.Tensor, slots: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    integers = _INTEGERS[cache.element_size()]
    rows = cache.view(integers).index_select(0, slots)
    return rows.index_copy_(0, positions, fetched.view(integers)).view(cache.dtype)
