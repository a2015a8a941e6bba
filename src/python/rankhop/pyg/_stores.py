"""PyG's interfaces for remote back ends. Reading and writing are Collective, as lookups are."""

from typing import Any

import numpy as np
import torch
from torch_geometric import data as pyg

from .._arrays import Array, to_array, to_ids
from .._graph import Graph
from .._schema import EDGE, NODE, AttrName, end_types, is_edge_type, type_name
from .._splits import is_split
from ._convert import is_homogeneous, pyg_type, to_tensor


class FeatureStore(pyg.FeatureStore):
    """A graph's attributes. The group is a type, or None in a homogeneous graph.

    Putting a tensor under a new name creates a node attribute. Stored attributes never change.
    A node type that stores none has n_id, its ids.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        #: The graph that it reads.
        self.graph = graph
        typed = {attr.type for attr in graph.attrs}
        self._bare_types = [type for type in graph.node_types if type not in typed]
        self._created: list[tuple[str, str]] = []

    def get_all_tensor_attrs(self) -> list[pyg.TensorAttr]:
        """The stored attributes, and those that were put through this store."""
        names = [(attr.type, attr.name) for attr in self.graph.attrs] + self._created
        if is_homogeneous(self.graph):  # PyG reads whatever is listed here by node id.
            return [pyg.TensorAttr(None, name) for type, name in names if type == NODE]
        # PyG knows only the node types that are listed here.
        names += [(type, "n_id") for type in self._bare_types]
        return [pyg.TensorAttr(pyg_type(type), name) for type, name in names]

    def update_tensor(self, tensor: Any, *args: Any, **kwargs: Any) -> bool:
        """Write some rows. PyG's own version would first remove all the others."""
        return self.put_tensor(tensor, *args, **kwargs)

    def _get_tensor(self, attr: pyg.TensorAttr) -> torch.Tensor:
        if self._is_ids(attr):
            return to_tensor(self._ids(attr).copy())
        with self.graph.world._together():
            ids = self._ids(attr)
        return to_tensor(self.graph.lookup(_name(attr), ids))

    def _get_tensor_size(self, attr: pyg.TensorAttr) -> tuple[int, ...] | None:
        if not self._has(attr) and not self._is_ids(attr):
            return None
        row_shape = () if self._is_ids(attr) else self.graph.attr(_name(attr)).row_shape
        return ((self._count(attr),) if attr.index is None else self._ids(attr).shape) + row_shape

    def _put_tensor(self, tensor: Any, attr: pyg.TensorAttr) -> bool:
        is_new, group = not self._has(attr), attr.group_name
        with self.graph.world._together(always=is_new):
            rows = to_array(tensor)
            if is_new and group is not None and is_edge_type(type_name(group)):
                raise NotImplementedError("only node attributes can be created")
        if is_new:
            shape = rows.shape if isinstance(attr.index, int) else rows.shape[1:]
            self.graph.create_attr(attr.attr_name, shape, rows.dtype, group)
            self._created.append((self.graph.attr(_name(attr)).type, attr.attr_name))
        with self.graph.world._together():
            ids = self._ids(attr)
        self.graph.put(_name(attr), ids, rows)
        return True

    def _remove_tensor(self, attr: pyg.TensorAttr) -> bool:
        if not self._has(attr):
            return False
        found = self.graph.attr(_name(attr))
        self.graph.drop_attr(_name(attr))
        self._created = [each for each in self._created if each != (found.type, found.name)]
        return True

    def _has(self, attr: pyg.TensorAttr) -> bool:
        try:
            self.graph.attr(_name(attr))
        except KeyError:
            return False
        return True

    def _is_ids(self, attr: pyg.TensorAttr) -> bool:
        is_listed = attr.attr_name == "n_id" and attr.group_name in self._bare_types
        return is_listed and not self._has(attr)

    def _count(self, attr: pyg.TensorAttr) -> int:
        type = attr.group_name if self._is_ids(attr) else self.graph.attr(_name(attr)).type
        return self.graph._counts[type]

    def _ids(self, attr: pyg.TensorAttr) -> Array:
        count = self._count(attr)
        if attr.index is None or isinstance(attr.index, slice):
            return np.arange(*(attr.index or slice(None)).indices(count))
        return to_ids(attr.index, count)


def _name(attr: pyg.TensorAttr) -> AttrName:
    return attr.attr_name if attr.group_name is None else (attr.group_name, attr.attr_name)


class GraphStore(pyg.GraphStore):
    """A graph's edges, which never change. Reading a type brings all its edges to this rank."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        #: The graph that it reads.
        self.graph = graph

    def get_all_edge_attrs(self) -> list[pyg.EdgeAttr]:
        """Each edge type, in the COO layout."""
        return [
            pyg.EdgeAttr(
                None if is_homogeneous(self.graph) else pyg_type(name),
                "coo",
                size=tuple(map(self.graph.num_nodes, end_types(name))),
            )
            for name in self.graph.edge_types
        ]

    def _get_edge_index(self, edge_attr: pyg.EdgeAttr) -> tuple[torch.Tensor, torch.Tensor] | None:
        name = type_name(edge_attr.edge_type or EDGE, self.graph.edge_types)
        if name not in self.graph.edge_types or edge_attr.layout.value != "coo":
            return None
        if is_split(self.graph, name):
            raise ValueError(
                f"{name} holds links that must carry no messages; give the graph to one of "
                "rankhop's loaders, with split"
            )
        sources, targets = self.graph.edge_ends(np.arange(self.graph.num_edges(name)), name)
        return to_tensor(sources), to_tensor(targets)

    def _put_edge_index(self, edge_index: Any, edge_attr: pyg.EdgeAttr) -> bool:
        raise NotImplementedError("a graph's edges never change; make one with rankhop.Builder")

    def _remove_edge_index(self, edge_attr: pyg.EdgeAttr) -> bool:
        raise NotImplementedError("a graph's edges never change")
