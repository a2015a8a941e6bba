"""Trainable rows that are spread over the ranks, and exact retrieval over such rows."""

import operator
import warnings
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch

from ._arrays import Array, ArrayLike, convert, ids_memory, is_tensor, memory, to_array, to_ids
from ._ffi import CData, Path, c_text, check, ffi, lib, options, output, text
from ._graph import Graph
from ._schema import AttrName, read_attr

__all__ = ["Embedding", "rank", "topk"]

_FLOAT32 = np.dtype(np.float32)
# A gradient of this size costs a step enough time to copy that it is worth keeping as it is.
_LARGE_BYTES = 4 << 20
# The share of the nodes with an equal score that count as ahead.
_TIES = {"optimistic": 0.0, "mean": 0.5, "pessimistic": 1.0}


class _Gradient(NamedTuple):
    """The rows may be autograd's own, so their version tells if they were overwritten."""

    ids: Array
    rows: torch.Tensor
    version: int


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, _leaf: torch.Tensor, embedding: "Embedding", ids: ArrayLike
    ) -> torch.Tensor:
        context.embedding = embedding
        context.ids, rows = embedding._look_up(ids)
        return _to_tensor(rows, ids)

    @staticmethod
    def backward(context: Any, rows: torch.Tensor) -> tuple[None, None, None]:
        # A parameter's grad may share these rows' memory, as after torch.cat(), and change later.
        is_kept = rows._base is None and rows.numel() * rows.element_size() >= _LARGE_BYTES
        rows = rows.detach() if is_kept else rows.detach().clone()
        context.embedding._keep(_Gradient(context.ids, rows, rows._version))
        return None, None, None


class Embedding(torch.nn.Module):
    """A trainable float32 row for each node of a type, kept by the node's owner. Collective.

    A row starts as normal values with the deviation std, which depend only on random_seed, the
    type and the id; or as its row of the attribute initial. The rows are a created attribute, by
    default the first of embedding, embedding-2 and so on that is free, and last until it is
    dropped. They are not among parameters() or in state_dict(): an optimiser of rankhop.optim
    trains and saves them.
    """

    def __init__(
        self,
        graph: Graph,
        node_type: str | None,
        embedding_dim: int,
        *,
        name: str | None = None,
        random_seed: int = 0,
        std: float = 1.0,
        initial: AttrName | None = None,
    ) -> None:
        super().__init__()
        with graph._handle as pointer:
            with graph.world._together(always=True):
                node_type = graph._type(lib.RH_NODE, node_type)
                settings = options(
                    "rh_embedding_options",
                    random_seed=random_seed,
                    deviation=std,
                    initial=None if initial is None else _find_initial(graph, node_type, initial),
                )
                width = ffi.new("int64_t *", operator.index(embedding_dim))[0]
                asked = (c_text(node_type), c_text(name), width, settings)
            self._pointer = output("rh_attr *", lib.rh_embedding_create, pointer, *asked)
        #: The graph that it is kept on.
        self.graph = graph
        #: Its node type and name, as the graph's methods take an attribute.
        self.attr: tuple[str, str] = (node_type, text(lib.rh_attr_describe(self._pointer).name))
        #: The nodes of its type.
        self.num_embeddings = graph.num_nodes(node_type)
        #: The values in a row.
        self.embedding_dim: int = width
        # It stands for the rows in autograd's graph, and in an optimiser's groups.
        self._leaf = torch.empty(0, device="cpu", requires_grad=True)
        self._optimizer: Any = None
        self._gradients: list[_Gradient] = []

    def extra_repr(self) -> str:
        return f"{'.'.join(self.attr)}, {self.num_embeddings}, {self.embedding_dim}"

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Embedding cannot be copied or pickled; its optimiser's save() saves it")

    def forward(self, ids: ArrayLike) -> torch.Tensor:
        """The rows of ids, which may have any shape, on their device. Collective."""
        return _Lookup.apply(self._leaf, self, ids)

    def requires_grad_(self, requires_grad: bool = True) -> "Embedding":
        """Freeze the rows, or thaw them. The same call on an enclosing module does not."""
        self._leaf.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients since the last step."""
        self._gradients.clear()

    def load(self, path: Path) -> None:
        """Take the rows alone from a checkpoint, whichever optimiser saved it. Collective."""
        with self.graph._handle:
            with self.graph.world._together(always=True):
                folder = c_text(path)
            check(lib.rh_embedding_load(self._pointer, folder))

    def _look_up(self, ids: ArrayLike) -> tuple[Array, Array]:
        with self.graph._handle:
            with self.graph.world._together():
                nodes = to_ids(ids, self.num_embeddings).copy()
                rows = np.empty((*nodes.shape, self.embedding_dim), np.float32)
            check(lib.rh_lookup(self._pointer, ids_memory(nodes), nodes.size, memory(rows)))
        return nodes, rows

    def _keep(self, gradient: _Gradient) -> None:
        if self._optimizer is not None:
            self._gradients.append(gradient)
            return
        warnings.warn(
            f"the embedding {'.'.join(self.attr)} is not being trained: give it to an optimiser of "
            "rankhop.optim, or freeze it with requires_grad_(False)",
            stacklevel=1,
        )


def _find_initial(graph: Graph, node_type: str, name: AttrName) -> CData:
    """A plain name is first sought in the embedding's own type."""
    if not isinstance(name, str | tuple):
        raise TypeError(
            f"initial is the name of an attribute, not a {type(name).__name__}; "
            "graph.put(embedding.attr, ids, rows) writes other values"
        )
    if isinstance(name, str):
        with suppress(KeyError):
            return graph._find((node_type, name))
    return graph._find(name)


class _Queries:
    """The arguments that topk() and rank() share. The caller holds the graph's handle."""

    def __init__(
        self, graph: Graph, queries: ArrayLike, attr: AttrName | Embedding, exclude: ArrayLike
    ) -> None:
        if isinstance(attr, Embedding) and attr.graph is not graph:
            raise ValueError(f"{attr} belongs to another graph")
        self.attr = attr._pointer if isinstance(attr, Embedding) else graph._find(attr)
        about = read_attr(lib.rh_attr_describe(self.attr))
        vectors, width = to_array(queries), int(np.prod(about.row_shape))
        if vectors.shape != (0,) and (vectors.ndim != 2 or vectors.shape[1] != width):
            raise ValueError(f"queries must have the shape (n, {width}), not {vectors.shape}")
        pairs = np.empty((2, 0), np.int64) if exclude is None else to_ids(exclude)
        if pairs.ndim != 2 or len(pairs) != 2:
            raise ValueError(
                f"exclude must have the shape (2, n), with positions among the queries above "
                f"nodes, not {pairs.shape}"
            )
        self.count = len(vectors)
        self._held = (memory(convert(vectors, _FLOAT32), "float"), *map(ids_memory, pairs))
        fields = (self._held[0], self.count, *self._held[1:], pairs.shape[1])
        self.struct: CData = ffi.new("rh_queries *", fields)


def topk(
    graph: Graph,
    queries: ArrayLike,
    attr: AttrName | Embedding,
    k: int,
    *,
    exclude: ArrayLike = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """For each query, the k highest inner products with an attribute's rows, and their nodes.

    Equal scores come by rising id, and where nodes run out a row ends in -inf and -1. exclude has
    pairs to leave out, like an edge_index from positions among the queries to nodes. Collective;
    each rank passes its own queries.
    """
    with graph._handle:
        with graph.world._together():
            asked = _Queries(graph, queries, attr, exclude)
            if operator.index(k) < 1:
                raise ValueError(f"k must be 1 or more, not {k}")
            scores = np.empty((asked.count, k), np.float32)
            ids = np.empty(scores.shape, np.int64)
        found = (memory(scores, "float"), ids_memory(ids))
        check(lib.rh_attr_topk(asked.attr, asked.struct, ids.shape[1], *found))
    return _to_tensor(scores, queries), _to_tensor(ids, queries)


def rank(
    graph: Graph,
    queries: ArrayLike,
    attr: AttrName | Embedding,
    targets: ArrayLike,
    *,
    exclude: ArrayLike = None,
    ties: str = "mean",
) -> torch.Tensor:
    """The place of each query's target among all nodes by inner product, from 1, as float64.

    exclude is as for topk(), but never leaves out a target. Of the nodes with an equal score, ties
    counts none as ahead if "optimistic", half if "mean", and all if "pessimistic". Collective;
    each rank passes its own queries.
    """
    with graph._handle:
        with graph.world._together():
            asked, nodes = _Queries(graph, queries, attr, exclude), to_ids(targets)
            if nodes.shape != (asked.count,):
                raise ValueError(f"targets must have the shape ({asked.count},), not {nodes.shape}")
            if ties not in _TIES:
                raise ValueError(f"ties must be one of {', '.join(_TIES)}, not {ties!r}")
            higher, equal = np.empty((2, asked.count), np.int64)
        check(lib.rh_attr_rank(asked.attr, asked.struct, *map(ids_memory, (nodes, higher, equal))))
    return _to_tensor(1 + higher + _TIES[ties] * equal, queries)


def _to_tensor(array: Array, beside: ArrayLike) -> torch.Tensor:
    tensor = torch.from_numpy(array)
    return tensor.to(beside.device) if is_tensor(beside) else tensor
