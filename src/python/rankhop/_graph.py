"""An open graph: its rows, its structure, and the results kept on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import (
    Array,
    ArrayLike,
    DTypeLike,
    convert,
    dtype_code,
    ids_memory,
    memory,
    to_array,
    to_ids,
    to_pairs,
    view,
)
from ._ffi import CData, Path, c_text, check, choice, ffi, lib, listed, options, output, text
from ._future import Future
from ._handle import ClosedTogether, Handle
from ._schema import (
    GRAPH,
    RESERVED,
    Attr,
    AttrName,
    TypeName,
    edge_triple,
    end_types,
    is_edge_type,
    read_attr,
    type_name,
)
from ._world import World


class Bound(NamedTuple):
    """An attribute of an open graph."""

    pointer: CData
    attr: Attr


class _Fetch(NamedTuple):
    attr: CData
    ids: CData
    size: int
    memory: CData
    rows: Array


def open_graph(
    path: Path,
    world: World,
    *,
    load: str = "memory",
    share: str = "rank",
    replicate_structure: bool = False,
) -> "Graph":
    """Open the data set in a folder. Collective over the ranks that store.

    load is "memory" or "map", and share is "rank" or "host". A compute rank reads no file, and
    gives the path that the storage ranks opened.
    """
    with world._together(always=world.role != "compute"):
        folder = c_text(path)
        settings = options(
            "rh_graph_options",
            load=choice("rh_load", load),
            share=choice("rh_share", share),
            replicate_structure=replicate_structure,
        )
    with world._handle as pointer:
        return Graph(world, output("rh_graph *", lib.rh_graph_open, pointer, folder, settings))


class Graph(ClosedTogether):
    """A graph spread over a world, from rankhop.open() or a Builder.

    Ids are lists, arrays or tensors of integers, or boolean masks. A type may be left out where
    the graph has only one of its kind.
    """

    def __init__(self, world: World, pointer: CData) -> None:
        #: The world that it is open in.
        self.world = world
        self._handle = Handle("graph", pointer, world._handle)
        self._bound: dict[tuple[AttrName, DTypeLike], Bound] = {}
        schema = lib.rh_graph_schema(pointer)
        types = list(listed(lib.rh_schema_type, schema))
        self._counts: dict[str, int] = {text(each.name): each.count for each in types}
        #: Their names. A homogeneous graph has "node".
        self.node_types = tuple(name for name in self._counts if not is_edge_type(name))
        #: Their names, each as source__relation__target.
        self.edge_types = tuple(name for name in self._counts if is_edge_type(name))
        #: The parts that it is cut into.
        self.num_parts: int = lib.rh_schema_part_count(schema)
        infos = [info for each in types for info in listed(lib.rh_schema_attr, schema, each.index)]
        ranges = lib.rh_schema_graph_ranges(schema)
        infos = [info for info in infos if info != ranges]
        #: The graphs in a data set of whole graphs; else None.
        self.num_graphs: int | None = ranges.type.count if ranges else None
        self._has_splits: bool = lib.rh_schema_has_splits(schema)
        #: The stored attributes.
        self.attrs = tuple(map(read_attr, infos))
        self._stored = {
            (attr.type, attr.name): info for attr, info in zip(self.attrs, infos, strict=True)
        }
        #: The size of each node set, by type and name.
        self.node_sets: dict[tuple[str, str], int] = {
            (text(each.name), text(info.name)): info.count
            for each in types
            for info in listed(lib.rh_schema_node_set, schema, each.index)
        }
        self._markers = {
            name
            for type, name in self.node_sets
            if ranges and type == GRAPH and name.startswith(RESERVED)
        }
        for name in self._markers:
            del self.node_sets[GRAPH, name]
        #: The parts that this rank holds.
        self.held_parts = _numbers(lib.rh_graph_held_parts, pointer)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={count}" for name, count in self._counts.items())
        return f"<rankhop.Graph in {self.num_parts} parts: {counts}>"

    def close(self) -> None:
        """Close the graph. Its memory goes with its last loader or sampler. Collective."""
        self._handle.close(lib.rh_graph_close)

    def num_nodes(self, node_type: str | None = None) -> int:
        """The nodes of a type in the whole graph."""
        return self._counts[self._type(lib.RH_NODE, node_type)]

    def num_edges(self, edge_type: TypeName | None = None) -> int:
        """The edges of a type in the whole graph."""
        return self._counts[self._type(lib.RH_EDGE, edge_type)]

    def metadata(self) -> tuple[list[str], list[tuple[str, str, str]]]:
        """The node types and the edge types, as PyG's to_hetero() takes them."""
        return list(self.node_types), [edge_triple(name) for name in self.edge_types]

    def attr(self, name: AttrName) -> Attr:
        """The type, element type and row shape of a stored or created attribute."""
        with self._handle:
            return self._bind(name).attr

    # Rows

    def lookup(self, name: AttrName, ids: ArrayLike, dtype: DTypeLike = None) -> Array:
        """An attribute's rows, in the order of ids and in any floating dtype. Collective."""
        with self._handle:
            with self.world._together():
                fetch = self._fetch(name, ids, dtype)
            check(lib.rh_lookup(*fetch[:4]))
        return fetch.rows

    def async_lookup(
        self, name: AttrName, ids: ArrayLike, dtype: DTypeLike = None
    ) -> Future[Array]:
        """Begin lookup(). ids must not change until it is done. Collective."""
        with self._handle:
            with self.world._together():
                fetch = self._fetch(name, ids, dtype)
            request = output("rh_request *", lib.rh_lookup_begin, *fetch[:4])
            return self.world._requests.future(request, fetch, lambda: fetch.rows)

    def lookup_many(self, wanted: Mapping[Any, ArrayLike]) -> dict[Any, Array]:
        """The rows of several attributes, each with its ids, in one exchange. Collective."""
        with self._handle:
            with self.world._together():
                fetches = {name: self._fetch(name, ids, None) for name, ids in wanted.items()}
                if not fetches:
                    raise ValueError("a lookup needs an attribute, even with no ids")
            check(lib.rh_lookup_many([fetch[:4] for fetch in fetches.values()], len(fetches)))
        return {name: fetch.rows for name, fetch in fetches.items()}

    def lookup_local(self, name: AttrName, ids: ArrayLike, dtype: DTypeLike = None) -> Array:
        """Rows that this rank holds, without communicating."""
        with self._handle:
            fetch = self._fetch(name, ids, dtype)
            check(lib.rh_lookup_local(*fetch[:4]))
        return fetch.rows

    # Who holds what

    def owners(self, ids: ArrayLike, node_type: str | None = None) -> Array:
        """The part of each node."""
        with self._handle as pointer:
            nodes = to_ids(ids, self.num_nodes(node_type))
            parts = np.empty(nodes.shape, np.intc)
            asked = (pointer, c_text(node_type), ids_memory(nodes), nodes.size)
            check(lib.rh_graph_owners(*asked, memory(parts, "int")))
        return parts

    def held_ids(self, part: int, type: TypeName | None = None) -> Array:
        """The ids of a node or edge type in one of held_parts."""
        name = None if type is None else type_name(type, self.edge_types)
        kind = lib.RH_EDGE if name and is_edge_type(name) else lib.RH_NODE
        with self._handle as pointer:
            asked = (pointer, part, kind, c_text(name))
            ids = np.empty(output("size_t", lib.rh_graph_held_ids, *asked, ffi.NULL), np.int64)
            check(lib.rh_graph_held_ids(*asked, ids_memory(ids), [ids.size]))
        return ids

    def holders(self, part: int) -> tuple[int, ...]:
        """The servers that hold a part."""
        if not 0 <= part < self.num_parts:
            raise IndexError(f"there is no part {part} among {self.num_parts}")
        with self._handle as pointer:
            return _numbers(lib.rh_graph_holders, pointer, part)

    def route(self, part: int) -> int:
        """One of a part's holders, each in turn, for request_server()."""
        with self._handle as pointer:
            return output("int", lib.rh_graph_route, pointer, part)

    # Structure

    def in_degrees(self, ids: ArrayLike, edge_type: TypeName | None = None) -> Array:
        """The number of edges that end at each node. Collective."""
        return self._degrees(ids, edge_type, out=False)

    def out_degrees(self, ids: ArrayLike, edge_type: TypeName | None = None) -> Array:
        """The number of edges that start at each node. Collective.

        The first use of a type's out-edges has the holders index them, in 12 bytes an edge.
        """
        return self._degrees(ids, edge_type, out=True)

    def in_neighbors(
        self, ids: ArrayLike, edge_type: TypeName | None = None
    ) -> tuple[Array, Array, Array]:
        """offsets, sources and edge ids: node i has those from offsets[i] to offsets[i + 1].

        Collective.
        """
        return self._neighbors(ids, edge_type, out=False)

    def out_neighbors(
        self, ids: ArrayLike, edge_type: TypeName | None = None
    ) -> tuple[Array, Array, Array]:
        """offsets, targets and edge ids of the edges that start at nodes, likewise. Collective."""
        return self._neighbors(ids, edge_type, out=True)

    def _degrees(self, ids: ArrayLike, edge_type: TypeName | None, out: bool) -> Array:
        ask = lib.rh_graph_out_degrees if out else lib.rh_graph_in_degrees
        with self._handle:
            with self.world._together():
                nodes, asked = self._ask_about_nodes(ids, edge_type, out)
                degrees = np.empty_like(nodes)
            check(ask(*asked, ids_memory(degrees)))
        return degrees

    def _neighbors(
        self, ids: ArrayLike, edge_type: TypeName | None, out: bool
    ) -> tuple[Array, Array, Array]:
        ask = lib.rh_graph_out_neighbors if out else lib.rh_graph_in_neighbors
        with self._handle:
            with self.world._together():
                nodes, asked = self._ask_about_nodes(ids, edge_type, out)
                offsets, found = np.empty(nodes.size + 1, np.int64), ffi.new("rh_id *[2]")
            check(ask(*asked, ids_memory(offsets), found, found + 1))
        shape = [int(offsets[-1])]
        others, edges = (view(ffi.gc(each, lib.rh_free), shape, offsets.dtype) for each in found)
        return offsets, others, edges

    def edge_ends(self, ids: ArrayLike, edge_type: TypeName | None = None) -> Array:
        """The sources and targets of edges, as an edge_index. Collective."""
        with self._handle as pointer:
            with self.world._together():
                name = self._type(lib.RH_EDGE, edge_type)
                edges = to_ids(ids, self._counts[name])
                ends = np.empty((2, edges.size), np.int64)
            asked = (pointer, c_text(name), ids_memory(edges), edges.size)
            check(lib.rh_graph_edge_ends(*asked, ids_memory(ends[0]), ids_memory(ends[1])))
        return ends.reshape(2, *edges.shape)

    def has_edges(
        self, sources: ArrayLike, targets: ArrayLike, edge_type: TypeName | None = None
    ) -> Array:
        """Whether an edge runs from each source to its target. Collective."""
        with self._handle as pointer:
            with self.world._together():
                name = self._type(lib.RH_EDGE, edge_type)
                ends = to_pairs(sources, targets)
                found = np.empty(ends[0].shape, np.bool_)
            asked = (pointer, c_text(name), *map(ids_memory, ends), found.size)
            check(lib.rh_graph_has_edges(*asked, memory(found, "bool")))
        return found

    def node_set(self, name: str) -> Array:
        """The members of a node set, named NAME or TYPE.NAME. Collective."""
        with self._handle as pointer:
            with self.world._together():
                ids = np.empty(self._set(name)[1], np.int64)
            check(lib.rh_graph_node_set(pointer, c_text(name), ids_memory(ids)))
        return ids

    def keys_to_ids(self, keys: Iterable[str | int], node_type: str | None = None) -> Array:
        """The ids of nodes that the input named by keys. Collective."""
        with self._handle as pointer:
            with self.world._together():
                name = self._type(lib.RH_NODE, node_type)
                if isinstance(keys, str):
                    raise TypeError("keys must be a list, not one string")
                texts = [c_text(str(key)) for key in keys]
                ids = np.empty(len(texts), np.int64)
            check(lib.rh_graph_keys_to_ids(pointer, c_text(name), texts, ids.size, ids_memory(ids)))
        return ids

    def ids_to_keys(self, ids: ArrayLike, node_type: str | None = None) -> list[str]:
        """The keys that the input gave to nodes. Collective."""
        with self._handle as pointer:
            with self.world._together():
                nodes = to_ids(ids, self.num_nodes(node_type))
            asked = (pointer, c_text(node_type), ids_memory(nodes), nodes.size)
            with ffi.gc(output("char **", lib.rh_graph_ids_to_keys, *asked), lib.rh_free) as keys:
                return [text(keys[i]) for i in range(nodes.size)]

    # Results

    def create_attr(
        self,
        name: str,
        row_shape: int | Sequence[int] = (),
        dtype: DTypeLike = "float32",
        node_type: str | None = None,
        *,
        edge_type: TypeName | None = None,
    ) -> None:
        """Add a writable attribute, in memory and filled with zeros. Collective.

        It is one of nodes, unless edge_type is given.
        """
        with self._handle as pointer:
            with self.world._together(always=True):
                if node_type is not None and edge_type is not None:
                    raise ValueError("an attribute has a node_type or an edge_type, not both")
                owner = node_type if edge_type is None else type_name(edge_type, self.edge_types)
                shape = to_ids(row_shape)
                asked = (c_text(owner), c_text(name), dtype_code(dtype), shape.size)
            create = (
                lib.rh_graph_create_attr if edge_type is None else lib.rh_graph_create_edge_attr
            )
            output("rh_attr *", create, pointer, *asked, ids_memory(shape))

    def put(self, name: AttrName, ids: ArrayLike, rows: ArrayLike) -> None:
        """Write rows of a created attribute, for any ids. Collective.

        Where requests are independent it is local, and a barrier must precede others' reads.
        """
        with self._handle:
            with self.world._together():
                asked = self._rows_to_write(name, ids, rows)
            check(lib.rh_attr_put(*asked))

    def add(self, name: AttrName, ids: ArrayLike, rows: ArrayLike) -> None:
        """Add rows to those of a created node attribute, for any ids, which may repeat.

        The owners sum them in rank order. Collective, also where requests are independent.
        """
        with self._handle:
            with self.world._together(always=True):
                asked = self._rows_to_write(name, ids, rows)
            check(lib.rh_attr_add(*asked))

    def save_attr(self, name: AttrName, path: Path) -> None:
        """Write any attribute to one .npy or .h5 file, in id order. Collective."""
        with self._handle:
            with self.world._together(always=True):
                asked = (self._bind(name).pointer, c_text(path))
            check(lib.rh_attr_save(*asked))

    def store_attr(
        self, name: AttrName, path: Path, *, stored_name: str | None = None, replace: bool = False
    ) -> None:
        """Add a created attribute to the data set at path, at the cost of its bytes. Collective.

        stored_name gives it another name there, as is needed to replace one that this graph has.
        """
        with self._handle:
            with self.world._together(always=True):
                asked = (self._bind(name).pointer, c_text(path), c_text(stored_name), bool(replace))
            check(lib.rh_attr_store(*asked))

    def save(self, path: Path) -> None:
        """Write the graph and its created attributes as a data set, in place of any at path.

        Collective over the ranks that store, each of which writes its own parts.
        """
        with self._handle as pointer:
            with self.world._together(always=self.world.role != "compute"):
                folder = c_text(path)
            check(lib.rh_graph_save(pointer, folder))

    def drop_attr(self, name: AttrName) -> None:
        """Free a created attribute. Collective."""
        with self._handle:
            with self.world._together(always=True):
                pointer = self._bind(name).pointer
            check(lib.rh_attr_drop(pointer))

    # Names

    def _type(self, kind: int, name: TypeName | None) -> str:
        wanted = c_text(None if name is None else type_name(name, self.edge_types))
        with self._handle as pointer:
            schema = lib.rh_graph_schema(pointer)
            return text(
                output("rh_type_info *", lib.rh_schema_find_type, schema, kind, wanted).name
            )

    def _set(self, name: str) -> tuple[str, int]:
        """The type and size of a node set."""
        with self._handle as pointer:
            schema = lib.rh_graph_schema(pointer)
            info = output("rh_set_info *", lib.rh_schema_find_set, schema, c_text(name))
            return text(info.type.name), info.count

    def _bind(self, name: AttrName, dtype: DTypeLike = None) -> Bound:
        """An attribute, delivered in dtype. The caller holds the graph's handle."""
        bound = self._bound.get((name, dtype))
        if bound is None:
            pointer = self._find(name)
            if dtype is not None and dtype_code(dtype) != lib.rh_attr_describe(pointer).dtype:
                pointer = output("rh_attr *", lib.rh_attr_as, pointer, dtype_code(dtype))
            bound = Bound(pointer, read_attr(lib.rh_attr_describe(pointer)))
            # A created attribute may be dropped, and its name used again.
            if (bound.attr.type, bound.attr.name) in self._stored:
                self._bound[name, dtype] = bound
        return bound

    def _find(self, name: AttrName) -> CData:
        with self._handle as pointer:
            if isinstance(name, str):
                return output("rh_attr *", lib.rh_graph_find_attr, pointer, c_text(name))
            owner = type_name(name[0], self.edge_types)
            find = lib.rh_graph_edge_attr if is_edge_type(owner) else lib.rh_graph_node_attr
            return output("rh_attr *", find, pointer, c_text(owner), c_text(name[1]))

    def _fetch(self, name: AttrName, ids: ArrayLike, dtype: DTypeLike) -> _Fetch:
        pointer, attr = self._bind(name, dtype)
        wanted = to_ids(ids, self._counts[attr.type])
        rows = np.empty(wanted.shape + attr.row_shape, attr.dtype)
        return _Fetch(pointer, ids_memory(wanted), wanted.size, memory(rows), rows)

    def _rows_to_write(self, name: AttrName, ids: ArrayLike, rows: ArrayLike) -> tuple[Any, ...]:
        pointer, attr = self._bind(name)
        nodes = to_ids(ids, self._counts[attr.type])
        values, shape = to_array(rows), nodes.shape + attr.row_shape
        if values.shape != shape and (values.size or nodes.size):
            raise ValueError(f"rows must have the shape {shape}, not {values.shape}")
        return pointer, ids_memory(nodes), nodes.size, memory(convert(values, attr.dtype))

    def _ask_about_nodes(
        self, ids: ArrayLike, edge_type: TypeName | None, out: bool
    ) -> tuple[Array, tuple[Any, ...]]:
        with self._handle as pointer:
            name = self._type(lib.RH_EDGE, edge_type)
            nodes = to_ids(ids, self._counts[end_types(name)[0 if out else 1]])
            return nodes, (pointer, c_text(name), ids_memory(nodes), nodes.size)


def _numbers(function: Callable[..., CData], *arguments: Any) -> tuple[int, ...]:
    """The ints that a function returns, whose last parameter receives their count."""
    count = ffi.new("int *")
    numbers = function(*arguments, count)
    return tuple(numbers[i] for i in range(count[0]))
