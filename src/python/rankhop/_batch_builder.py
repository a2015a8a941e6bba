"""A sampler of the user's own: the steps that its function calls, and the way C calls it."""

import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, ArrayLike, DTypeLike, dtype_code, ids_memory, to_array, to_ids, view
from ._ffi import CData, c_text, callback, check, describe, ffi, lib, output
from ._graph import Graph
from ._schema import AttrName, TypeName, is_edge_type, type_name

_BATCH_FIELDS = (
    *("n_id", "e_id", "edge_index", "batch", "num_sampled_nodes", "num_sampled_edges", "degrees"),
    *("batch_size", "input_id", "seed_time", "seed_label", "step_seed_count", "label_id"),
    *("edge_label", "edge_label_index", "edge_label_time", "edge_label_type"),
    *("src_index", "dst_pos_index", "dst_neg_index"),
)


class Drawn(NamedTuple):
    """The edges that some nodes drew, in the order of those nodes."""

    #: For each edge, the place in the list of the node that drew it.
    origins: Array
    #: The node at each edge's other end.
    neighbors: Array
    #: The edges' ids.
    edge_ids: Array


def _copy(pointer: CData, count: int) -> Array:
    return view(pointer, [count], np.dtype(np.int64)).copy()


def _lists(**given: ArrayLike) -> tuple[list[CData], int]:
    """Lists of ids that go together, of which any but the first may be None, and their length."""
    arrays = {name: to_ids(each) for name, each in given.items() if each is not None}
    shapes = {name: each.shape for name, each in arrays.items()}
    if len(set(shapes.values())) != 1 or next(iter(arrays.values())).ndim != 1:
        raise ValueError(f"expected lists of one dimension and one length, not the shapes {shapes}")
    lists = [ids_memory(arrays[name]) if name in arrays else ffi.NULL for name in given]
    return lists, len(next(iter(arrays.values())))


class BatchBuilder:
    """What a sample_fn gets: a batch that has its seed nodes, and the steps that add to it.

    Ranks need not take the same steps, or as many. Inside the function, only these steps may
    communicate. A step that fails, or any exception, makes the batch fail on every rank.
    """

    def __init__(self, function: "SampleFn", pointer: CData, seeds: CData, key: int) -> None:
        self._function, self._graph = function, function.graph
        self._c_builder, self._thread = pointer, threading.get_ident()
        self._attached: dict[tuple[str, str], Array] = {}
        #: The seeds' ids, or for links 2 x count of them. A rank that has run out has none.
        self.seeds = _copy(seeds.ids, seeds.count)
        if is_edge_type(function.seed_type):
            self.seeds = np.stack((self.seeds, _copy(seeds.targets, seeds.count)))
        #: The batch's key. Take every random number from it, as in np.random.default_rng(key).
        self.key = key

    @property
    def _pointer(self) -> CData:
        if self._c_builder is None or threading.get_ident() != self._thread:
            raise RuntimeError("a BatchBuilder can be used only inside the call that it is for")
        return self._c_builder

    def _name(self, type: TypeName | None) -> CData:
        return c_text(None if type is None else type_name(type, self._graph.edge_types))

    def draw(
        self,
        ids: ArrayLike,
        fanout: int,
        edge_type: TypeName | None = None,
        *,
        trees: ArrayLike = None,
    ) -> Drawn:
        """Up to fanout edges for each node, or all with -1, under the sampler's options.

        The nodes need not be in the batch, and nothing is added to it. Each draws on its own, even
        if it is listed twice. With time_attr, trees has the tree whose time limits each node.
        """
        lists, count = _lists(ids=ids, trees=trees)
        asked = (self._pointer, self._name(edge_type), *lists, count, fanout)
        drawn = output("rh_drawn *", lib.rh_batch_builder_draw, *asked)
        origins = np.repeat(np.arange(count), np.diff(_copy(drawn.offsets, count + 1)))
        return Drawn(
            origins, _copy(drawn.neighbors, drawn.count), _copy(drawn.edge_ids, drawn.count)
        )

    def lookup(self, name: AttrName, ids: ArrayLike, dtype: DTypeLike = None) -> Array:
        """An attribute's rows, for deciding what to sample."""
        with self._graph._handle:
            fetch = self._graph._fetch(name, ids, dtype)
        check(lib.rh_batch_builder_lookup(self._pointer, *fetch[:4]))
        return fetch.rows

    def _nodes(self, node_type: str | None) -> CData:
        asked = (self._pointer, self._name(node_type))
        return output("rh_batch_nodes *", lib.rh_batch_builder_get_nodes, *asked)

    def nodes(self, node_type: str | None = None) -> Array:
        """The ids of the batch's nodes so far: its n_id."""
        nodes = self._nodes(node_type)
        return _copy(nodes.n_id, nodes.count)

    def trees(self, node_type: str | None = None) -> Array:
        """The tree of each of those, if the sampler is disjoint. Each seed node roots one."""
        nodes = self._nodes(node_type)
        if not nodes.batch:
            raise ValueError("the batch has no trees, since the sampler is not disjoint")
        return _copy(nodes.batch, nodes.count)

    def add_nodes(
        self, ids: ArrayLike, node_type: str | None = None, *, trees: ArrayLike = None
    ) -> Array:
        """Add the nodes that the batch lacks, and return the position of each in n_id.

        If the sampler is disjoint, trees has each node's tree.
        """
        lists, count = _lists(ids=ids, trees=trees)
        positions = np.empty(count, np.int64)
        asked = (self._pointer, self._name(node_type), *lists, count)
        check(lib.rh_batch_builder_add_nodes(*asked, ids_memory(positions)))
        return positions

    def add_edges(
        self,
        sources: ArrayLike,
        targets: ArrayLike,
        edge_ids: ArrayLike = None,
        edge_type: TypeName | None = None,
    ) -> None:
        """Append edges, whose ends are positions in n_id, and whose rows are those of edge_ids.

        Without edge_ids, each has an e_id of -1, and attrs must have none of the type's.
        """
        lists, count = _lists(sources=sources, targets=targets, edge_ids=edge_ids)
        check(lib.rh_batch_builder_add_edges(self._pointer, self._name(edge_type), *lists, count))

    def attach(self, name: str, values: ArrayLike, type: TypeName | None = None) -> None:
        """Give the batch a field of the function's own, in a type.

        That is by default the seeds', or for a name that begins edge_ the only edge type.
        """
        graph, _ = self._graph, self._pointer
        if not isinstance(name, str):
            raise TypeError(f"a field's name is a string, not {name!r}")
        if type is None and name.startswith("edge_") and not is_edge_type(self._function.seed_type):
            type = graph._type(lib.RH_EDGE, None)
        owner = self._function.seed_type if type is None else type_name(type, graph.edge_types)
        if owner not in graph.node_types + graph.edge_types:
            raise KeyError(f"the graph has no type {owner!r}")
        if type is not None and is_edge_type(owner) and self._function.subgraph != "directional":
            raise ValueError(
                f"cannot attach {name!r} to edges: a subgraph that is {self._function.subgraph} "
                "has other edges than those added"
            )
        # With one type of each kind, PyG keeps all fields together.
        is_plain = len(graph.node_types) == 1 and len(graph.edge_types) <= 1
        taken = [*self._function.attrs, *(each for each in self._attached if each != (owner, name))]
        if name in _BATCH_FIELDS or any(n == name and (is_plain or t == owner) for t, n in taken):
            raise ValueError(f"cannot attach {name!r}: the batch has a field of that name")
        array = to_array(values)
        dtype_code(array.dtype)
        self._attached[owner, name] = array.copy()


_numbers = itertools.count(1)
_living: "weakref.WeakValueDictionary[int, SampleFn]" = weakref.WeakValueDictionary()


class SampleFn:
    """A function as C knows it: by a number, since an abandoned loader's threads may outlive it."""

    def __init__(
        self,
        function: Callable[..., Any],
        graph: Graph,
        seed_type: str,
        subgraph: str,
        attrs: list[Any],
    ) -> None:
        if not callable(function):
            raise TypeError(f"sample_fn must be a function, not {type(function).__name__}")
        self.function, self.graph = function, graph
        self.seed_type, self.subgraph = seed_type, subgraph
        self.attrs = [(attr.type, attr.name) for attr in attrs]
        #: By key, the fields of the batches that are not yet delivered.
        self.attached: dict[int, dict[tuple[str, str], Array]] = {}
        self.error: BaseException | None = None
        number = next(_numbers)
        _living[number] = self
        #: The fields of rh_sampler_options.
        self.fields = {"sample_fn": lib.on_sample, "sample_user": ffi.cast("void *", number)}

    def run(self, pointer: CData, seeds: CData, key: int) -> None:
        builder = BatchBuilder(self, pointer, seeds, key)
        try:
            result = self.function(builder)
        finally:
            builder._c_builder = None
        if result is not None:
            raise TypeError(f"it must add to its builder and return None, not {type(result)}")
        self.attached[key] = builder._attached

    def explain(self, failure: Exception) -> None:
        """If a batch failed because of this rank's function, show where."""
        error = self.error
        if error is not None and describe(error).partition("> ")[2][:200] in describe(failure):
            failure.__cause__ = error

    def begin_pass(self) -> None:
        self.attached.clear()
        self.error = None


@callback(on_error=lib.RH_ERR_HANDLER)
def on_sample(user: CData, builder: CData, seeds: CData, key: int) -> int:
    function = _living.get(int(ffi.cast("uintptr_t", user)))
    if function is None:
        return lib.rh_batch_builder_fail(builder, lib.RH_ERR_CANCELLED, b"the loader is gone")
    try:
        function.run(builder, seeds, key)
    except BaseException as error:
        function.error = error
        message = c_text(f"sample_fn: {describe(error)}".replace("\0", " "))
        status = lib.rh_batch_builder_fail(builder, lib.RH_ERR_HANDLER, message)
        # Only the main thread has a caller to stop, as a signal's handler means to.
        if (
            not isinstance(error, Exception)
            and threading.current_thread() is threading.main_thread()
        ):
            raise
        return status
    return lib.RH_OK
