"""Sampling one batch at a time."""

import threading
from typing import Any

from ._arrays import ArrayLike
from ._batch import Batch
from ._ffi import ffi, lib, output
from ._graph import Graph
from ._handle import Handle
from ._plan import Fanout, Plan, Seeds


class Sampler:
    """Samples one batch at a time, by the rules of PyG's loaders. Collective.

    fanout has the edges to draw for each node, hop by hop, with -1 for all; or it is a dict of such
    lists by edge type, where the key None gives a default. Seeds are links if seed_type is an edge
    type. attrs lists the attributes that batches carry, by default all that are stored; a dict also
    gives each a floating type. The other options are the fields of rh_sampler_options, with an
    enum's member as a word, such as subgraph="induced" or negatives="triplet". In place of
    fanout, sample_fn is a function that makes each batch with a BatchBuilder.
    """

    def __init__(self, graph: Graph, fanout: Fanout | None = None, **sampling: Any) -> None:
        self._world = graph.world
        with graph._handle as pointer:
            with graph.world._together():
                self._plan = Plan(graph, fanout, **sampling)
            sampler = output("rh_sampler *", lib.rh_sampler_create, pointer, self._plan.options)
        self._handle = Handle("sampler", sampler, graph.world._handle)
        self._lock = threading.Lock()

    def __del__(self) -> None:
        if hasattr(self, "_handle"):
            self._handle.close(lib.rh_sampler_destroy)

    def sample(
        self,
        seeds: ArrayLike,
        key: int = 0,
        *,
        times: ArrayLike = None,
        labels: ArrayLike = None,
        relations: ArrayLike = None,
    ) -> Batch:
        """A batch, which depends only on the graph, options, seeds and key. Collective."""
        with self._lock, self._handle as pointer:
            with self._world._together():
                given = Seeds(self._plan, seeds, times, labels, relations)
                number = ffi.new("uint64_t *", key)[0]
            batch = self._plan.make_batch(lib.rh_sample, pointer, given.struct, number)
            return Batch(self._plan, batch, given.label_ndim, given.node_labels)
