"""Epochs of batches, made ahead of the trainer."""

import operator
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import current_thread, get_ident
from types import MappingProxyType
from typing import Any

import numpy as np

from . import _runtime
from ._arrays import Array, ArrayLike, ids_memory, to_ids
from ._batch import Batch
from ._ffi import CData, c_text, check, choice, ffi, lib, options, output
from ._gather import Delivered, has_each_seed_once, merge
from ._graph import Graph
from ._handle import ClosedTogether, Handle, is_foreign
from ._plan import Fanout, Plan, Seeds
from ._schema import TypeName, is_edge_type
from ._splits import is_split, split_seeds

_POSITION = ("epoch", "batches", "layout")


def _is_array(given: object) -> bool:
    return given is not None and not isinstance(given, str)


def _is_unsafe_to_join() -> bool:
    return sys.is_finalizing() or is_foreign(current_thread())


def _shard_fields(shard: Any) -> dict[str, Any]:
    if shard is None:
        return {}
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be (index, count), not {shard!r}")
    if shard[1] == 0:
        raise ValueError("shard must have a count of 1 or more")
    return {"shard_index": operator.index(shard[0]), "shard_count": operator.index(shard[1])}


def creating(graph: Graph, solo: bool) -> AbstractContextManager[None]:
    """Around the Python that precedes a loader's creation, which is collective unless solo."""
    return nullcontext() if solo else graph.world._together(always=True)


class Loader(ClosedTogether):
    """Batches of NumPy arrays, an epoch at each pass. Creating and iterating are Collective.

    seeds are ids, a mask, the name of a node set, or None for all of seed_type. Where seed_type is
    an edge type they are 2 x count ids, the name of a boolean edge attribute, or None for all its
    edges. times and labels have a row for each seed, or name an attribute of seed_type; the labels
    of nodes arrive as seed_label. With split, links that are not given are the split's. With
    relation_attr, listed links need relations.

    dealing says how seeds reach ranks: "local" to the rank that holds them, "global" in whole
    batches of one order, or "own" where each rank passes its own. With solo, this rank alone takes
    them all. With shard=(index, count), processes that share no world take batches in turn.
    prefetch batches are made ahead, and cache_bytes of the likeliest remote rows are kept. The
    options from attrs on are a Sampler's.

    At each pass, a batch_sampler lists the batches, as places among the seeds. It gives the same on
    every rank, and the ranks take them in turn; or with dealing="own", each rank's own.
    """

    #: The fields of rh_loader_options by which whole graphs are packed and balanced.
    _packing: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        graph: Graph,
        fanout: Fanout | None = None,
        seeds: ArrayLike | str | None = None,
        *,
        seed_type: TypeName | None = None,
        times: ArrayLike | str | None = None,
        labels: ArrayLike | str | None = None,
        relations: ArrayLike = None,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        dealing: str = "local",
        random_seed: int = 0,
        prefetch: int = 2,
        cache_bytes: int = 0,
        solo: bool = False,
        shard: tuple[int, int] | None = None,
        batch_sampler: Iterable[ArrayLike] | None = None,
        **sampling: Any,
    ) -> None:
        if batch_sampler is not None and dealing == "local":
            dealing = "global"
        #: The graph that it samples.
        self.graph = graph
        #: The most seeds in one rank's batch.
        self.batch_size = batch_size
        #: What lists each pass's batches, or None.
        self.batch_sampler = batch_sampler
        #: The epoch of the next pass.
        self.epoch = 0
        self._resume: CData = None
        self._pass: object = None
        self._delivered: Delivered | None = None
        self._dealt = (solo, dealing == "own", drop_last)
        self._seeds: Seeds | None = None
        self._node_labels: Array | None = None
        self._shard = shard
        self._splits_seeds = dealing == "own" or shard is not None
        with graph._handle as pointer:
            with creating(graph, solo):
                if batch_size is None:
                    raise TypeError("batch_size must be a number of seeds, not None")
                if batch_sampler is not None and (shuffle or drop_last):
                    raise ValueError("batch_sampler cannot be combined with shuffle or drop_last")
                if seed_type is None and isinstance(seeds, str):
                    seed_type = graph._set(seeds)[0]
                self._plan = Plan(graph, fanout, seed_type=seed_type, **sampling)
            if (
                seeds is None
                and (_is_array(times) or _is_array(labels))
                and not is_split(graph, self._plan.seed_type)
            ):
                seeds = self._list(None)
            if isinstance(labels, str) and not is_edge_type(self._plan.seed_type):
                self._node_labels = graph.lookup((self._plan.seed_type, labels), self._list(seeds))
                labels = None
            with creating(graph, solo):
                seed_fields = self._take_seeds(seeds, times, labels, relations)
                settings = options(
                    "rh_loader_options",
                    **seed_fields,
                    **_shard_fields(shard),
                    **self._memory_fields(),
                    **self._packing,
                    sampler=self._plan.options,
                    batch_size=batch_size,
                    shuffle=shuffle,
                    drop_last=drop_last,
                    dealing=choice("rh_dealing", dealing),
                    random_seed=random_seed,
                    prefetch=prefetch,
                    cache_bytes=cache_bytes,
                    solo=solo,
                )
            loader = output("rh_loader *", lib.rh_loader_create, pointer, settings)
            self._handle = Handle("loader", loader, graph.world._handle)
            self._steps: int = lib.rh_loader_steps(loader)
        self._seeds = None
        if batch_sampler is not None:
            self._steps = self._count_listed_steps()

    def _count_listed_steps(self) -> int:
        """The steps of the first pass, without using up the batch_sampler; -1 if unknown."""
        (solo, own, _), world = self._dealt, self.graph.world
        with creating(self.graph, solo):
            count = operator.length_hint(self.batch_sampler, -1)
        counts = [count] if solo else world.all_gather(count)
        takers = 1 if own else len(counts) * (self._shard[1] if self._shard else 1)
        return -1 if min(counts) < 0 else -(-max(counts) // takers)

    def _list_batches(self, batch_sampler: Iterable[ArrayLike]) -> None:
        solo = self._dealt[0]
        with creating(self.graph, solo):
            batches = [to_ids(each) for each in batch_sampler]
            if any(each.ndim != 1 for each in batches):
                raise ValueError("batch_sampler must give a list of indices for each batch")
            indices = np.concatenate([np.empty(0, np.int64), *batches])
            offsets = np.cumsum([0, *map(len, batches)])
        if not solo:
            self.graph.world.barrier()  # Where the others learn of an exception above.
        with self._reading() as pointer:
            listed = (ids_memory(indices), ids_memory(offsets), len(batches))
            check(lib.rh_loader_set_batches(pointer, *listed))
            self._steps = lib.rh_loader_steps(pointer)

    def _memory_fields(self) -> dict[str, Any]:
        """The fields of rh_loader_options that say where batches are made."""
        return {}

    def _list(self, seeds: Any) -> Any:
        """Seeds as ids, where a loader was given a node set or nothing. Collective."""
        name = self._plan.seed_type
        if isinstance(seeds, str):
            return self.graph.node_set(self._set_name(seeds))
        if seeds is not None:
            return seeds
        ids = np.arange(self._plan.seed_type_count)
        return self.graph.edge_ends(ids, name) if is_edge_type(name) else ids

    def _set_name(self, name: str) -> str:
        return name if "." in name else f"{self._plan.seed_type}.{name}"

    def _take_seeds(self, seeds: Any, times: Any, labels: Any, relations: Any) -> dict[str, Any]:
        """The fields of rh_loader_options that give the seeds."""
        named = {"seed_set": seeds, "seed_time_attr": times, "seed_label_attr": labels}
        fields = {field: c_text(name) for field, name in named.items() if isinstance(name, str)}
        arrays = [each if _is_array(each) else None for each in (seeds, times, labels)]
        self._label_ndim = 0
        self._seed_count: int | None = self._plan.seed_type_count
        if isinstance(seeds, str):
            is_set = not is_edge_type(self._plan.seed_type)
            self._seed_count = self.graph._set(self._set_name(seeds))[1] if is_set else None
        if arrays[0] is not None:
            self._seeds = Seeds(self._plan, arrays[0], arrays[1], arrays[2], relations)
            self._label_ndim, self._seed_count = self._seeds.label_ndim, self._seeds.count
            fields["seeds"] = self._seeds.struct
            if arrays[2] is not None:
                self._node_labels = self._seeds.node_labels
        elif arrays[1] is not None or arrays[2] is not None:
            raise ValueError("times and labels must name attributes where the seeds are named")
        elif relations is not None:
            raise ValueError("relations are for listed links; stored ones have relation_attr")
        elif seeds is None and is_split(self.graph, self._plan.seed_type):
            self._seed_count = None
            if labels is None and self._plan.negatives != "triplet":
                labels = split_seeds(self.graph, self._plan.seed_type, self._plan.split)["labels"]
        if isinstance(labels, str):
            self._label_ndim = 1 + len(self.graph.attr((self._plan.seed_type, labels)).row_shape)
        return fields

    def __len__(self) -> int:
        """The steps in a whole epoch, the same on every rank."""
        if self._steps < 0:
            raise TypeError(
                "before its first pass, a loader has no len() if its batch_sampler has none"
            )
        return self._steps

    def __iter__(self) -> Iterator[Batch]:
        """Begin the next epoch, or continue a loaded state. Any earlier pass ends."""
        if not self._splits_seeds:
            _runtime.warn_if_repeated(self.graph.world.global_size)
        resume, self._resume, self._pass = self._resume, None, None
        if self.batch_sampler is not None:
            self._list_batches(self.batch_sampler)
        if self._plan.sample_fn is not None:
            self._plan.sample_fn.begin_pass()
        with self._reading() as pointer:
            if resume is None:
                check(lib.rh_loader_start(pointer, self.epoch, 0))
            else:
                check(lib.rh_loader_resume(pointer, resume))
            self._steps = lib.rh_loader_steps(pointer)
        self.epoch += 1
        self._pass = object()
        self._delivered = Delivered() if resume is None else None
        return self._batches(self._pass)

    def _batches(self, this_pass: object) -> Iterator[Batch]:
        while self._pass is this_pass:
            made = self._take()
            if made is None:
                self._pass = None
                return
            if self._delivered is not None:
                self._delivered.add(made.fields[self._plan.seed_type])
            yield made
            del made  # Or its memory could not serve the next batch.
        raise RuntimeError("this pass over the loader was ended by a newer one")

    def _take(self) -> Batch | None:
        with self._reading() as pointer:
            batch = self._plan.make_batch(lib.rh_loader_next, pointer)
        return Batch(self._plan, batch, self._label_ndim, self._node_labels) if batch else None

    def _position(self) -> CData:
        with self._handle as pointer:
            return lib.rh_loader_position(pointer)

    @contextmanager
    def _reading(self) -> Iterator[CData]:
        readers = self.graph.world._handle.readers
        with self._handle as pointer:
            readers.append(get_ident())
            try:
                yield pointer
            finally:
                readers.remove(get_ident())

    def gather(self, outputs: Iterable[ArrayLike]) -> Any:
        """All ranks' outputs for the last pass, in the order of the seeds. Collective.

        outputs has an array or tensor for each of this rank's batches, with a row for each seed.
        If they also have rows for binary negatives, those come last. Where each rank has its own
        seeds, they come rank after rank. The result is a CPU tensor if the outputs are tensors.
        """
        given, (solo, own, drop_last) = list(outputs), self._dealt
        with creating(self.graph, solo):
            if self._shard is not None and self._shard[1] > 1:
                raise ValueError("gather cannot reach other shards, which share no world with this")
            if self._delivered is None or len(self._delivered) < self._steps:
                raise ValueError("gather needs a whole pass over the loader, from its first batch")
            mine = (self._delivered.split(given), self._seed_count)
        shares, counts = zip(*([mine] if solo else self.graph.world.all_gather(mine)), strict=True)
        delivered = sum(len(positions) for share in shares for positions in share[0])
        if drop_last and (None in counts or delivered != (sum(counts) if own else counts[0])):
            raise ValueError("gather needs every seed, so the loader must not have drop_last")
        if self.batch_sampler is not None and not has_each_seed_once(shares, counts, own):
            raise ValueError("gather needs a batch_sampler that lists every seed once")
        return merge(shares, own, given)

    def set_epoch(self, epoch: int) -> None:
        """Choose the next pass's epoch. If it is that of a loaded state, the state still holds."""
        if operator.index(epoch) < 0:
            raise ValueError(f"an epoch cannot be negative: {epoch}")
        if epoch != self.epoch:
            self.epoch, self._resume = epoch, None

    def state_dict(self) -> dict[str, int]:
        """The position after the last batch delivered, which is the same on every rank."""
        with self._handle:
            position = self._resume if self._pass is None else self._position()
        if position is None:
            return dict.fromkeys(_POSITION, 0) | {"epoch": self.epoch}
        return {name: getattr(position, name) for name in _POSITION}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Make the next pass continue from a state_dict()."""
        position = ffi.new("rh_position *", {name: state[name] for name in _POSITION})
        self.epoch, self._pass = position.epoch, None
        self._resume = position if position.batches else None

    def close(self) -> None:
        """Stop and free the loader, at any point of an epoch. Collective."""
        self._handle.close(lib.rh_loader_destroy)

    def __del__(self) -> None:
        # The collector may run in an allocator's call, on a thread that this would wait for. The
        # loader then lasts until its world ends.
        if hasattr(self, "_handle") and not (self._dealt[0] and _is_unsafe_to_join()):
            self._handle.close(lib.rh_loader_abandon)
