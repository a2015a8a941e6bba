"""rankhop's arrays, names and batches as PyG's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch as PyGBatch
from torch_geometric.data import Data, HeteroData

from .._arrays import Array, bfloat16
from .._batch import Batch
from .._graph import Graph
from .._schema import EDGE, GRAPH, NODE, edge_triple, is_edge_type

#: The fields of a batch of whole graphs that are no attributes, with their types.
GRAPH_FIELDS = {"edge_index": EDGE, "batch": NODE, "ptr": NODE, "graph_id": GRAPH}
# Calling PyG's Batch makes a metaclass and inspects a signature, which takes longer than the rest.
_DATA_BATCH: Any = type(PyGBatch())


def is_homogeneous(graph: Graph) -> bool:
    return graph.node_types == (NODE,) and graph.edge_types in ((), (EDGE,))


def pyg_type(name: str) -> str | tuple[str, str, str]:
    return edge_triple(name) if is_edge_type(name) else name


def to_tensor(array: Array) -> torch.Tensor:
    """A tensor over the array's memory, which it keeps alive."""
    if array.dtype == bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def store_of(data: Any, type: str) -> Any:
    return data[pyg_type(type)] if isinstance(data, HeteroData) else data


def _join_graphs(batch: Batch, convert: Callable[[Array], torch.Tensor]) -> Any:
    data = _DATA_BATCH.__new__(_DATA_BATCH)
    Data.__init__(data)
    store = data.stores[0]
    fields = store._mapping  # Setting an item raises and catches an exception each time.
    for (_, name), rows in batch._rows.items():
        fields[name] = convert(rows)
    for name, type in GRAPH_FIELDS.items():
        if type in batch.fields:
            fields[name] = convert(batch.fields[type][name])
    vars(data)["step_seed_count"] = batch.step_seed_count  # No field, since PyG's has none.
    store._rankhop = {"layouts": {}, "no_blocks": batch._no_blocks, "degrees": batch._degrees}
    return data


def to_data(
    batch: Batch, homogeneous: bool, convert: Callable[[Array], torch.Tensor] = to_tensor
) -> Any:
    if batch._whole_graphs:
        return _join_graphs(batch, convert)
    data = Data() if homogeneous else HeteroData()
    for name, fields in batch.fields.items():
        store = store_of(data, name)
        for field, value in fields.items():
            store[field] = convert(value) if isinstance(value, np.ndarray) else value
    data.step_seed_count = batch.step_seed_count
    # With an underscore it is no field, and PyG keeps it as it is when it copies or moves a batch.
    data._rankhop = {
        "layouts": {name: (convert(each[0]), *each[1:]) for name, each in batch._layouts.items()},
        "no_blocks": batch._no_blocks,
        "degrees": batch._degrees,
    }
    return data
