"""rankhop's arrays, names and batches as PyG's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

from .._arrays import Array, bfloat16
from .._batch import Batch
from .._graph import Graph
from .._schema import EDGE, NODE, edge_triple, is_edge_type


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


def to_data(
    batch: Batch, homogeneous: bool, convert: Callable[[Array], torch.Tensor] = to_tensor
) -> Any:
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
