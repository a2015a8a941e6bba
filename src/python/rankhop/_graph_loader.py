"""Epochs of batches of whole graphs."""

import operator
import sys
import weakref
from collections.abc import Iterator
from typing import Any

from ._arrays import ArrayLike
from ._batch import Batch
from ._ffi import lib
from ._graph import Graph
from ._loader import Loader, creating
from ._schema import GRAPH


class WholeGraphs(Loader):
    """What the loaders of whole graphs share."""

    def _graph_options(
        self, batch_size: int | None, max_nodes: int | None, max_edges: int | None, balance: bool
    ) -> dict[str, Any]:
        """Note how batches are packed, and return the other options for Loader."""
        given = {"max_nodes": max_nodes, "max_edges": max_edges}
        budget = {name: operator.index(most) for name, most in given.items() if most is not None}
        for name, most in budget.items():
            if most < 1:
                raise ValueError(f"{name} must be at least 1, or None, not {most}")
        self._packing = budget | {"balance": balance}
        self._has_budget = bool(budget)
        self._counted: dict[int, int] = {}
        if batch_size is None:
            batch_size = sys.maxsize if budget else 1
        return {"batch_size": batch_size, "whole_graphs": True, "seed_type": GRAPH}

    def _batches(self, this_pass: object) -> Iterator[Batch]:
        batches = super()._batches(this_pass)
        self._iterator = weakref.ref(batches)  # It dies where a loop is left early.
        return batches

    def __len__(self) -> int:
        """The steps of the pass under way, or else of the next. With a budget, epochs differ."""
        if not self._has_budget or (self._pass is not None and self._iterator() is not None):
            return super().__len__()
        if self.epoch not in self._counted:
            with self._handle as pointer:
                self._counted = {self.epoch: lib.rh_loader_epoch_steps(pointer, self.epoch)}
        return self._counted[self.epoch]


class GraphLoader(WholeGraphs):
    """Batches of whole graphs, each joined into one, as NumPy arrays. Collective.

    graphs are their numbers, a mask, the name of a set, or None for all. A batch has graph_id,
    batch, ptr, edge_index, edge_ptr and the attributes. It has at most batch_size graphs, max_nodes
    nodes and max_edges edges; with none of those it has one graph. With balance, each step's graphs
    are shared out so that ranks have nearly the same nodes. The other options are a Loader's.
    """

    def __init__(
        self,
        graph: Graph,
        graphs: ArrayLike | str | None = None,
        *,
        batch_size: int | None = None,
        max_nodes: int | None = None,
        max_edges: int | None = None,
        balance: bool = False,
        dealing: str = "global",
        **options: Any,
    ) -> None:
        with creating(graph, options.get("solo", False)):
            options |= self._graph_options(batch_size, max_nodes, max_edges, balance)
        super().__init__(graph, [], graphs, dealing=dealing, **options)
