"""A loader with the arguments and batches of PyG's DataLoader."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import torch

from .._arrays import Array
from .._graph_loader import WholeGraphs
from .._loader import creating
from .._schema import CONCATENATED, EDGE, GRAPH, HAS_NUM_NODES, NODE
from ._convert import GRAPH_FIELDS
from ._loaders import _graph_of, _PyGLoader


class DataLoader(WholeGraphs, _PyGLoader):
    """torch_geometric.loader.DataLoader over a data set of whole graphs. Collective.

    A batch equals Batch.from_data_list([graphs[i] for i in batch.graph_id]). Every rank passes the
    same input_graphs, which are their numbers, a mask, the name of a set or None for all, and gets
    its share of one shuffle. max_nodes, max_edges and balance are as for rankhop.GraphLoader, whose
    other options it takes too. With device, batches are delivered there.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        follow_batch: Collection[str] | None = None,
        exclude_keys: Collection[str] | None = None,
        *,
        input_graphs: Any = None,
        max_nodes: int | None = None,
        max_edges: int | None = None,
        balance: bool = False,
        **kwargs: Any,
    ) -> None:
        graph = _graph_of(dataset)
        excluded = set(exclude_keys or ())
        with creating(graph, kwargs.get("solo", False)):
            if kwargs.get("collate_fn") is not None:
                raise NotImplementedError("DataLoader cannot honour collate_fn; pass transform")
            if excluded and kwargs.get("attrs") is not None:
                raise ValueError("give attrs or exclude_keys, not both")
            if excluded:
                kwargs["attrs"] = [(a.type, a.name) for a in graph.attrs if a.name not in excluded]
            kwargs |= self._graph_options(batch_size, max_nodes, max_edges, balance)
        kwargs = {"dealing": "global", "shuffle": shuffle, **kwargs}
        self._create(graph, [], lambda: {"seeds": input_graphs, "times": None}, **kwargs)

        names = Counter([*GRAPH_FIELDS, *(attr.name for attr in self._plan.attrs)])
        name, count = names.most_common(1)[0]
        if count > 1:
            self.close()
            raise ValueError(f"a batch would have {name} twice; choose with attrs or exclude_keys")
        self._plan.with_ids = False
        self._followed = set(follow_batch or ())
        self._has_num_nodes = HAS_NUM_NODES in graph._markers and "num_nodes" not in excluded
        self._types = {attr.name: attr.type for attr in self._plan.attrs}
        self._has_edges = bool(graph.edge_types) and "edge_index" not in excluded
        #: The rows that one graph has in a batch, of each attribute that is not stacked.
        self._concatenated = {
            attr.name: attr.row_shape[0]
            for attr in self._plan.attrs
            if attr.type == GRAPH and attr.row_shape and CONCATENATED + attr.name in graph._markers
        }

    def _begin(self, batch: Any) -> Any:
        if super()._begin(batch) is not None:
            offsets = batch.fields[NODE]["ptr"], batch.fields.get(EDGE, {}).get("edge_ptr")
            batch._data = partial(self._complete, batch._data, *offsets)
        return batch

    def _complete(self, make: Callable[[], Any], ptr: Array, edge_ptr: Array | None) -> Any:
        """Add what PyG's collate() does, by which a batch can be taken apart again."""
        data, count = make(), len(ptr) - 1
        offsets = {NODE: torch.from_numpy(ptr), GRAPH: torch.from_numpy(np.arange(count + 1))}
        if edge_ptr is not None:
            offsets[EDGE] = torch.from_numpy(edge_ptr)
        slices = {name: offsets[type] for name, type in self._types.items()}
        for name, rows in self._concatenated.items():
            data[name], slices[name] = data[name].flatten(0, 1), offsets[GRAPH] * rows
        shifts: dict[str, torch.Tensor | None] = dict.fromkeys(slices)
        if self._has_edges:
            slices["edge_index"], shifts["edge_index"] = offsets[EDGE], torch.from_numpy(ptr[:-1])
        elif edge_ptr is not None:
            del data["edge_index"]
        for name in self._followed & slices.keys():
            starts = slices[name]
            data[f"{name}_batch"] = torch.repeat_interleave(starts.diff()).to(data.ptr.device)
            data[f"{name}_ptr"] = starts.to(data.ptr.device, copy=True)
        if self._has_num_nodes:
            data.num_nodes = int(ptr[-1])
        if self._has_num_nodes or NODE not in self._types.values():
            data._num_nodes = np.diff(ptr).tolist()
        vars(data.stores[0]).update(_num_graphs=count, _slice_dict=slices, _inc_dict=shifts)
        return data
