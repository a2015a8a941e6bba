"""Making a graph from arrays in the ranks' memory."""

from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, dtype_code, ids_memory, memory, to_array, to_ids, view
from ._ffi import c_text, check, ffi, lib, output
from ._graph import Graph
from ._handle import Handle
from ._schema import EDGE, NODE, TypeName, is_edge_type, read_attr, type_name
from ._times import to_counts
from ._world import World


def _kind_and_name(type: TypeName) -> tuple[int, Any]:
    name = type_name(type)
    return lib.RH_EDGE if is_edge_type(name) else lib.RH_NODE, c_text(name)


def _to_keys(values: ArrayLike) -> Array:
    """Ids or keys as int64, or as uint64 if they need it."""
    array = to_array(values)
    if array.dtype.kind in "fO" and isinstance(values, list | tuple):
        # NumPy makes floats of a list with integers on both sides of 2**63.
        exact = np.array(values, object)
        if all(isinstance(each, int | np.integer) and 0 <= each < 2**64 for each in exact.flat):
            array = exact.astype(np.uint64)
    return array if array.dtype == np.uint64 else to_ids(array)


class Builder:
    """Each rank that stores puts one part: the nodes it owns and their rows, and some edges.

    All that is put is copied. A type is a node type or an edge type, as its name shows.
    """

    def __init__(self, world: World) -> None:
        self._world = world
        with world._handle as pointer:
            builder = output("rh_builder *", lib.rh_builder_create, pointer)
        self._handle = Handle("builder", builder, world._handle)

    def __del__(self) -> None:
        if hasattr(self, "_handle"):
            self._handle.close(lib.rh_builder_destroy)

    def put_ids(self, ids: ArrayLike, type: TypeName = NODE) -> None:
        """Set the nodes that this rank owns, or the ids of the edges that it puts."""
        own = to_ids(ids)
        self._call(lib.rh_builder_put_ids, *_kind_and_name(type), ids_memory(own), own.size)

    def put_keys(self, keys: ArrayLike, type: str = NODE) -> None:
        """Set the nodes that this rank owns by any 64-bit integers, in place of ids.

        Edges and sets then name these nodes by key. The graph numbers them by rising key.
        """
        own = _to_keys(keys)
        layout = (dtype_code(own.dtype), memory(own), own.size)
        self._call(lib.rh_builder_put_keys, c_text(type), *layout)

    def get_ids(self, type: TypeName = NODE) -> Array:
        """A copy of the ids or keys that were put for a type, as int64."""
        ids, count = ffi.new("rh_id **"), ffi.new("size_t *")
        with self._handle:
            self._call(lib.rh_builder_get_ids, *_kind_and_name(type), ids, count)
            return view(ids[0], [count[0]], np.dtype(np.int64)).copy()

    def remove_ids(self, type: TypeName = NODE) -> None:
        """Take back a type's ids or keys."""
        self._call(lib.rh_builder_remove_ids, *_kind_and_name(type))

    def put_edges(self, edge_index: ArrayLike, type: TypeName = EDGE) -> None:
        """Set this rank's edges: 2 x count nodes, sources first. One rank puts each, whichever."""
        ends = _to_keys(edge_index).view(np.int64)
        if ends.ndim != 2 or len(ends) != 2:
            raise ValueError(f"edge_index must have the shape (2, count), not {ends.shape}")
        name = c_text(type_name(type))
        self._call(lib.rh_builder_put_edges, name, *map(ids_memory, ends), ends.shape[1])

    def put_attr(self, name: str, rows: ArrayLike, type: TypeName = NODE) -> None:
        """Set an attribute, with a row for each of this rank's nodes or edges, in their order."""
        array, unit = to_counts(rows)
        if array.ndim == 0:
            raise ValueError(f"attribute {name!r} must be an array of rows, not a single value")
        count, *shape = array.shape
        layout = (dtype_code(array.dtype), len(shape), shape, memory(array), count)
        self._call(lib.rh_builder_put_attr, *_kind_and_name(type), c_text(name), *layout)
        self._call(lib.rh_builder_set_time_unit, *_kind_and_name(type), c_text(name), unit)

    def get_attr(self, name: str, type: TypeName = NODE) -> Array:
        """A copy of the rows that were put for an attribute."""
        info, rows, count = ffi.new("rh_attr_info **"), ffi.new("void **"), ffi.new("size_t *")
        with self._handle:
            asked = (*_kind_and_name(type), c_text(name))
            self._call(lib.rh_builder_get_attr, *asked, info, rows, count)
            attr = read_attr(info[0])
            return view(rows[0], (count[0], *attr.row_shape), attr.dtype).copy()

    def remove_attr(self, name: str, type: TypeName = NODE) -> None:
        """Take back an attribute."""
        self._call(lib.rh_builder_remove_attr, *_kind_and_name(type), c_text(name))

    def put_set(self, name: str, ids: ArrayLike, type: str = NODE) -> None:
        """Set this rank's members of a node set."""
        own = _to_keys(ids).view(np.int64)
        self._call(lib.rh_builder_put_set, c_text(type), c_text(name), ids_memory(own), own.size)

    def finish(self, name: str | None = None) -> Graph:
        """Make the graph, which compute ranks open by name. Collective over those that store."""
        with self._world._together(always=True):
            served_as = c_text(name)
        with self._handle as pointer:
            graph = output("rh_graph *", lib.rh_builder_finish, pointer, served_as)
            return Graph(self._world, graph)

    def _call(self, function: Any, *arguments: Any) -> None:
        with self._handle as pointer:
            check(function(pointer, *arguments))
