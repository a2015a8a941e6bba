"""Batches of chosen positions in a loader's seeds, for loader(index)."""

import inspect
from typing import Any

import numpy as np

from .._arrays import Array, ArrayLike, to_array, to_ids
from .._batch import Batch
from .._loader import Loader
from .._plan import Plan
from .._sampler import Sampler
from .._schema import is_edge_type
from .._splits import is_split, split_seeds


class IndexSampler:
    """A sampler with a loader's options, and its seeds as lists. Collective."""

    def __init__(
        self,
        loader: Loader,
        seeds: Any,
        times: Any,
        labels: Any = None,
        relations: Any = None,
        random_seed: int = 0,
        **options: Any,
    ) -> None:
        graph, self._type = loader.graph, loader._plan.seed_type
        sampling = options.keys() & inspect.signature(Plan).parameters.keys()
        options["seed_type"] = self._type
        self._sampler = Sampler(graph, **{name: options[name] for name in sampling})
        self._world = graph.world
        self._keys = np.random.PCG64([random_seed, graph.world.rank])

        plan = loader._plan
        if seeds is None and is_split(graph, self._type):
            stored = split_seeds(graph, self._type, plan.split)
            seeds = stored["seeds"]
            times = times or (stored["times"] if options.get("time_attr") else None)
            labels = labels or (None if plan.negatives == "triplet" else stored["labels"])
        if relations is None and plan.relation_attr is not None:
            relations = plan.relation_attr.removeprefix(f"{self._type}.")

        # The ids by which attributes give times and labels. Listed links have none.
        if is_edge_type(self._type) and isinstance(seeds, str):
            every_edge = np.arange(graph.num_edges(self._type))
            ids = np.flatnonzero(graph.lookup((self._type, seeds), every_edge))
            self._seeds, self._input_id = graph.edge_ends(ids, self._type), ids
        else:
            self._seeds = to_ids(loader._list(seeds), loader._plan.seed_type_count)
            self._input_id = np.arange(self._seeds.shape[-1])
            ids = self._input_id if is_edge_type(self._type) else self._seeds
        self._rows: dict[str, Array] = {
            name: graph.lookup((self._type, rows), ids) if isinstance(rows, str) else to_array(rows)
            for name, rows in {"times": times, "labels": labels, "relations": relations}.items()
            if rows is not None
        }

    def sample(self, index: ArrayLike) -> Batch:
        with self._world._together():
            places = np.atleast_1d(to_ids(index, len(self._input_id)))
            seeds = self._seeds[..., places]
        rows = {name: each[places] for name, each in self._rows.items()}
        batch = self._sampler.sample(seeds, int(self._keys.random_raw()), **rows)
        batch.fields[self._type]["input_id"] = self._input_id[places]
        return batch
