"""A sampled batch, as NumPy arrays over the library's own memory."""

import os
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._arrays import DTYPES, Array, view
from ._ffi import CData, address, c_text, ffi, lib, output
from ._plan import Plan
from ._schema import TypeName, end_types, type_name

_INT64 = np.dtype(np.int64)


class _Memory:
    """A C batch, which is released when the last array over it is."""

    def __init__(self, pointer: CData) -> None:
        process = os.getpid()

        # In a forked child, the lock that a release takes may be held for ever.
        def release(batch: CData, getpid: Any = os.getpid, end: Any = lib.rh_batch_release) -> None:
            if getpid() == process:
                end(batch)

        self._cell = ffi.gc(address(pointer), release)

    def array(self, data: CData, shape: Sequence[int], dtype: np.dtype[Any] = _INT64) -> Array:
        return view(ffi.gc(ffi.cast("char *", data), self._let_go), shape, dtype)

    def _let_go(self, _data: CData) -> None:
        """Each array holds this method, and so this object."""


class Batch:
    """Seeds, their sampled neighbourhood and its rows, under the names of PyG's fields.

    batch["user"].x is a field of one type, and batch.x the field of the only type that has it.
    The arrays stay valid as long as they are referred to, even past the world's end.
    """

    def __init__(self, plan: Plan, pointer: CData, label_ndim: int) -> None:
        memory = _Memory(pointer)
        info = lib.rh_batch_describe(pointer)
        #: Sampling the same seeds with this key gives the same batch.
        self.key: int = info.key
        self.step: int = info.step
        self.seed_count: int = info.seed_count
        #: The seeds of this step over all ranks, to scale a summed loss by.
        self.step_seed_count: int = info.step_seed_count
        #: The fields of each node and edge type.
        self.fields = {name: _nodes(memory, pointer, name, plan) for name in plan.node_types}
        self.fields |= {name: _edges(memory, pointer, name, plan) for name in plan.edge_types}

        counts = {name: len(f.get("n_id", f.get("e_id", ()))) for name, f in self.fields.items()}
        for index, attr in enumerate(plan.attrs):
            shape = (counts[attr.type], *attr.row_shape)
            rows = memory.array(lib.rh_batch_rows(pointer, index), shape, attr.dtype)
            if attr.name != "batch" or not plan.disjoint:
                self.fields[attr.type][attr.name] = rows

        seeds = self.fields[plan.seed_type]
        seeds["input_id"] = memory.array(info.input_id, [info.seed_count])
        if not info.links:
            seeds["batch_size"] = info.seed_count
            seeds |= _times(memory, info, "seed_time", info.seed_count)
        elif plan.negatives == "triplet":
            _add_triplets(memory, info, *(self.fields[end] for end in end_types(plan.seed_type)))
        else:
            seeds["edge_label_index"] = memory.array(
                info.links.edge_label_index, (2, info.links.count)
            )
            seeds |= _times(memory, info, "edge_label_time", info.links.count)
        if info.links and info.links.label_dtype and (label_ndim or plan.negatives == "binary"):
            seeds["edge_label"] = _labels(memory, info, label_ndim)

    def __getitem__(self, type: TypeName) -> SimpleNamespace:
        return SimpleNamespace(**self.fields[type_name(type)])

    def __getattr__(self, name: str) -> Any:
        owners = [type for type, fields in vars(self).get("fields", {}).items() if name in fields]
        if not owners:
            raise AttributeError(f"the batch has no field {name!r}")
        if len(owners) > 1:
            raise AttributeError(f"several types have {name}: write batch[{owners[0]!r}].{name}")
        return self.fields[owners[0]][name]

    def __repr__(self) -> str:
        types = "; ".join(f"{name}: {', '.join(fields)}" for name, fields in self.fields.items())
        return f"<rankhop.Batch of {self.seed_count} seeds; {types}>"


def _nodes(memory: _Memory, batch: CData, name: str, plan: Plan) -> dict[str, Any]:
    nodes = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, c_text(name))
    fields = {
        "n_id": memory.array(nodes.n_id, [nodes.count]),
        "num_sampled_nodes": ffi.unpack(nodes.num_sampled, plan.hops + 1),
    }
    if plan.disjoint:
        fields["batch"] = memory.array(nodes.batch, [nodes.count])
    return fields


def _edges(memory: _Memory, batch: CData, name: str, plan: Plan) -> dict[str, Any]:
    edges = output("rh_batch_edges *", lib.rh_batch_get_edges, batch, c_text(name))
    fields: dict[str, Any] = {
        "edge_index": memory.array(edges.edge_index, (2, edges.count)),
        "e_id": memory.array(edges.e_id, [edges.count]),
    }
    if plan.directional:
        fields["num_sampled_edges"] = [edges.num_sampled[hop] for hop in range(plan.hops)]
    return fields


def _times(memory: _Memory, info: CData, field: str, count: int) -> dict[str, Any]:
    if not info.seed_time:
        return {}
    return {field: memory.array(info.seed_time, [count], DTYPES[info.time_dtype])}


def _labels(memory: _Memory, info: CData, ndim: int) -> Array:
    links = info.links
    count = max(links.count, info.seed_count)
    shape = (count, links.label_width) if ndim > 1 else (count,)
    return memory.array(links.edge_label, shape, DTYPES[links.label_dtype])


def _add_triplets(
    memory: _Memory, info: CData, sources: dict[str, Any], targets: dict[str, Any]
) -> None:
    count, each = info.seed_count, info.links.negatives_per_seed
    sources["src_index"] = memory.array(info.links.src_index, [count])
    targets["dst_pos_index"] = memory.array(info.links.dst_pos_index, [count])
    shape = (count,) if each == 1 else (count, each)
    targets["dst_neg_index"] = memory.array(info.links.dst_neg_index, shape)
    for fields in (sources, targets):
        fields |= _times(memory, info, "seed_time", count)
