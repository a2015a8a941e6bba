"""Loaders with the arguments and batches of PyG's NeighborLoader and LinkNeighborLoader."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import BatchSampler
from torch_geometric.sampler import NegativeSampling, NumNeighbors

from .._arrays import Array, ArrayLike, bfloat16, convert, dtype_code, to_array, to_ids
from .._batch import Batch
from .._ffi import CData, lib, logger
from .._graph import Graph
from .._loader import Loader, creating
from .._splits import type_with_links
from ._convert import is_homogeneous, to_data
from ._device import Device
from ._feeder import Feeder
from ._index import IndexSampler
from ._sampler_output import check_transformable, transform_structure
from ._stores import GraphStore

# They tune worker processes or promise an order of edges, and change no batch.
_WITHOUT_EFFECT = (
    "collate_fn",
    "dataset",
    "filter_per_worker",
    "in_order",
    "is_sorted",
    "multiprocessing_context",
    "persistent_workers",
    "pin_memory_device",
    "timeout",
)
_UNSUPPORTED = ("custom_cls", "neighbor_sampler", "worker_init_fn")


def _graph_of(data: Any) -> Graph:
    if isinstance(data, tuple) and isinstance(data[-1], GraphStore):
        return data[-1].graph
    if not isinstance(data, Graph):
        raise TypeError(
            f"data must be a graph from rankhop.open(), not {type(data).__name__}; "
            "rankhop.partition() writes one"
        )
    return data


def _word(value: Any) -> str:
    """A string, or the value of one of PyG's enums."""
    return getattr(value, "value", value)


def _fanout(num_neighbors: Any) -> Any:
    if not isinstance(num_neighbors, NumNeighbors):
        return num_neighbors
    if num_neighbors.default is None:
        return num_neighbors.values
    return {**num_neighbors.values, None: num_neighbors.default}


def _loader_options(
    *,
    batch_size: int = 1,
    shuffle: bool | None = None,
    subgraph_type: Any = "directional",
    directed: bool = True,
    temporal_strategy: str = "uniform",
    num_workers: int = 0,
    prefetch_factor: int | None = None,
    generator: torch.Generator | None = None,
    sampler: Any = None,
    **rest: Any,
) -> dict[str, Any]:
    """PyG's arguments under the names of rankhop.Loader, which takes the rest as they are."""
    for name in _UNSUPPORTED:
        if rest.pop(name, None) is not None:
            raise NotImplementedError(f"rankhop's loaders cannot honour {name}")
    for name in _WITHOUT_EFFECT:
        rest.pop(name, None)
    if rest.get("batch_sampler") is not None and (batch_size != 1 or sampler is not None):
        raise ValueError("batch_sampler cannot be combined with batch_size or sampler")
    if sampler is not None:
        if shuffle:
            raise ValueError("sampler cannot be combined with shuffle")
        rest["batch_sampler"] = BatchSampler(sampler, batch_size, rest.pop("drop_last", False))
    if prefetch_factor is not None:
        rest["prefetch"] = prefetch_factor
    if generator is not None:
        rest["random_seed"] = generator.initial_seed()
    return {
        "batch_size": batch_size,
        "shuffle": bool(shuffle),
        "subgraph": _word(subgraph_type) if directed else "induced",
        "temporal": temporal_strategy,
        "threads": num_workers,
        **rest,
    }


def _check_input_id(input_id: Array, seeds: Any) -> Array:
    if seeds is None or isinstance(seeds, str) or input_id.shape != to_array(seeds).shape[-1:]:
        raise ValueError("input_id needs listed seeds, and one value for each")
    return input_id


class _Ahead(NamedTuple):
    """What the next step gives: a batch, None at the end, or an error."""

    outcome: Batch | Exception | None
    position_before: CData


class _PyGLoader(Loader):
    def _create(
        self,
        graph: Graph,
        num_neighbors: Any,
        take_seeds: Callable[[], dict[str, Any]],
        *,
        transform: Callable[[Any], Any] | None = None,
        transform_sampler_output: Callable[[Any], Any] | None = None,
        input_id: ArrayLike = None,
        pin_memory: bool = False,
        device: Any = None,
        device_cache_bytes: int = 0,
        **arguments: Any,
    ) -> None:
        #: The graph, under PyG's name for it.
        self.data = graph
        #: A function that each batch goes through, or None.
        self.transform = transform
        self._transform_output = transform_sampler_output
        self._homogeneous = is_homogeneous(graph)
        self._input_id: Array | None = None
        self._by_index: IndexSampler | None = None
        self._pin_memory = pin_memory and device is None
        self._feeder: Feeder | None = None
        self._ahead: _Ahead | None = None
        if self._pin_memory and not torch.cuda.is_available():
            logger.warning("pin_memory has no effect, as there is no GPU")
            self._pin_memory = False
        with creating(graph, arguments.get("solo", False)):
            seeds = take_seeds()
            if input_id is not None:
                self._input_id = _check_input_id(to_ids(input_id), seeds["seeds"])
            options = _loader_options(**arguments)
            if transform_sampler_output is not None:
                check_transformable(options, device_cache_bytes)
            if device is not None:
                self._feeder = Feeder(Device(device), device_cache_bytes)
            elif device_cache_bytes:
                raise ValueError("device_cache_bytes needs device")
        if seeds.get("negatives") == "binary":
            is_split = options.get("dealing") == "own" and not options.get("solo")
            seeds["labels"] = _keep_zero_for_negatives(seeds["labels"], graph, is_split)
        super().__init__(graph, _fanout(num_neighbors), **seeds, **options)
        self._arguments = {"fanout": _fanout(num_neighbors), **seeds, **options}
        repeats = Counter(attr.name for attr in self._plan.attrs).most_common(1)
        if self._homogeneous and repeats and repeats[0][1] > 1:
            self.close()
            raise ValueError(f"nodes and edges both have {repeats[0][0]}; choose one with attrs")
        if self._feeder is not None:
            with self._handle as pointer:
                self._feeder.fill_cache(graph, self._plan, pointer)

    def _memory_fields(self) -> dict[str, Any]:
        return self._feeder.prepare(self.graph, self._plan) if self._feeder else {}

    @property
    def dataset(self) -> range:
        """The positions of the seeds, over all ranks unless each has its own."""
        if self._seed_count is None:
            raise AttributeError("seeds chosen by an edge attribute are not counted")
        return range(self._seed_count)

    def __iter__(self) -> Iterator[Any]:
        """Begin the next epoch, of Data or HeteroData batches."""
        self._ahead = None
        return map(self._finish, super().__iter__())

    def _take(self) -> Batch | None:
        """With a device, the batch after this one is taken too, and its copy begins."""
        if self._feeder is None or not self._feeder.may_run_ahead:
            return self._begin(super()._take())
        ahead, self._ahead = self._ahead, None
        batch = self._begin(super()._take()) if ahead is None else ahead.outcome
        if isinstance(batch, Exception):
            raise batch
        if batch is not None:
            position = super()._position()
            try:
                self._ahead = _Ahead(self._begin(super()._take()), position)
            except Exception as error:
                self._ahead = _Ahead(error, position)
        return batch

    def _position(self) -> CData:
        return super()._position() if self._ahead is None else self._ahead.position_before

    def close(self) -> None:
        """Stop and free the loader, at any point of an epoch. Collective."""
        super().close()
        self._ahead = self._feeder = None

    def __call__(self, index: ArrayLike) -> Any:
        """The batch of the seeds at some positions, which each rank chooses. Collective.

        Each call draws anew, and none changes the batches of an epoch.
        """
        if self._by_index is None:
            self._by_index = IndexSampler(self, **self._arguments)
        return self._finish(self._begin(self._by_index.sample(index)))

    def _begin(self, batch: Any) -> Any:
        """Give a batch its Data, which may still be on its way to the device."""
        if batch is None:
            return None
        view = copy.copy(batch)
        if self._input_id is not None:
            seeds = batch.fields[self._plan.seed_type]
            seeds = seeds | {"input_id": self._input_id[seeds["input_id"]]}
            view.fields = batch.fields | {self._plan.seed_type: seeds}
        if self._transform_output is not None:
            transform_structure(
                self._transform_output, view, self.graph, self._plan, solo=self._dealt[0]
            )
        if self._feeder is None:
            batch._data = partial(to_data, view, self._homogeneous)
        else:
            batch._data = self._feeder.begin(view, self._homogeneous)
        return batch

    def _finish(self, batch: Batch) -> Any:
        data = batch._data()
        if self.transform is not None:
            data = self.transform(data)
        # A copy, since the library would reuse its own buffer under the caller's non_blocking copy.
        return data.pin_memory() if self._pin_memory else data


class NeighborLoader(_PyGLoader):
    """torch_geometric.loader.NeighborLoader over a rankhop graph. Collective.

    Every rank passes the same input_nodes and gets its share of them. They may also be the name of
    a node set, and input_time that of an attribute. It takes rankhop.Loader's options too.

    With device, batches are delivered there, and device_cache_bytes of the likeliest rows stay
    there. num_workers counts sampling threads, and prefetch_factor the batches made ahead.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        input_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(replace=replace, subgraph_type=subgraph_type, disjoint=disjoint)
        kwargs.update(temporal_strategy=temporal_strategy, time_attr=time_attr)
        kwargs.update(weight_attr=weight_attr, transform=transform)
        graph = _graph_of(data)

        def take_seeds() -> dict[str, Any]:
            if input_time is not None and time_attr is None:
                raise ValueError("input_time needs time_attr")
            return self._nodes(graph, input_nodes, input_time)

        self._create(graph, num_neighbors, take_seeds, **kwargs)

    def _nodes(self, graph: Graph, nodes: Any, times: Any, node_type: Any = None) -> dict[str, Any]:
        if isinstance(nodes, str) and nodes in graph.node_types:
            node_type, nodes = nodes, None
        elif isinstance(nodes, tuple | list) and len(nodes) == 2 and isinstance(nodes[0], str):
            node_type, nodes = nodes
        if nodes is not None and not isinstance(nodes, str) and to_array(nodes).dtype == np.bool_:
            # PyG reports the nodes of a mask by their ids, not by their positions.
            nodes = self._input_id = to_ids(nodes, graph.num_nodes(node_type))
        return {"seeds": nodes, "seed_type": node_type, "times": times}


class LinkNeighborLoader(_PyGLoader):
    """torch_geometric.loader.LinkNeighborLoader over a rankhop graph. Collective.

    Every rank passes the same links and gets its share of them. They may also be the name of a
    boolean edge attribute, and edge_label and edge_label_time those of edge attributes. With split,
    they are by default that split's. With relation_attr, edge_label_type has the relations of
    listed links. The other options are those of NeighborLoader.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs.update(replace=replace, subgraph_type=subgraph_type, disjoint=disjoint)
        kwargs.update(temporal_strategy=temporal_strategy, time_attr=time_attr)
        kwargs.update(weight_attr=weight_attr, transform=transform)
        graph, relations = _graph_of(data), kwargs.pop("edge_label_type", None)

        def take_seeds() -> dict[str, Any]:
            negatives = NegativeSampling.cast(
                ("binary", neg_sampling_ratio) if neg_sampling_ratio else neg_sampling
            )
            split = kwargs.get("split")
            links = _links(graph, edge_label_index, edge_label, edge_label_time, split)
            has_times = edge_label_time is not None
            if has_times != (time_attr is not None) and (has_times or split is None):
                raise ValueError("edge_label_time and time_attr need each other")
            if relations is not None:
                links["relations"] = relations
            return links | _negatives(negatives, links["labels"])

        self._create(graph, num_neighbors, take_seeds, **kwargs)


def _links(graph: Graph, links: Any, labels: Any, times: Any, split: str | None) -> dict[str, Any]:
    edge_type: Any = None
    if isinstance(links, str) and links in graph.edge_types:
        edge_type, links = links, None
    elif isinstance(links, tuple | list) and _are_names(links, graph):
        edge_type, links = tuple(links), None
    elif isinstance(links, tuple | list) and len(links) == 2 and _is_edge_type(links[0]):
        edge_type, links = links
    if edge_type is None and split is not None:
        edge_type = type_with_links(graph, split)
    edge_type = graph._type(lib.RH_EDGE, edge_type)
    return {"seeds": links, "seed_type": edge_type, "times": times, "labels": labels}


def _are_names(words: Any, graph: Graph) -> bool:
    """Whether they make up an edge type, and are not one followed by an attribute."""
    if not words or not all(isinstance(word, str) for word in words):
        return False
    return len(words) != 2 or words[0] in graph.node_types


def _is_edge_type(value: Any) -> bool:
    is_sequence = isinstance(value, tuple | list) and len(value) > 0
    return isinstance(value[0] if is_sequence else value, str)


def _negatives(negatives: Any, labels: Any) -> dict[str, Any]:
    if negatives is None:
        return {}
    options = {"negatives": _word(negatives.mode), "negative_ratio": negatives.amount}
    if negatives.src_weight is not None and negatives.is_binary():  # PyG's triplets ignore it too.
        options["negative_source_weights"] = negatives.src_weight
    if negatives.dst_weight is not None:
        options["negative_target_weights"] = negatives.dst_weight
    if labels is not None and negatives.is_triplet():
        raise ValueError("edge_label cannot be used with triplet negatives")
    if labels is not None and not isinstance(labels, str):
        dtype_code(to_array(labels).dtype)
    return options


def _keep_zero_for_negatives(labels: Any, graph: Graph, is_split: bool) -> Any:
    """As PyG does, add 1 to listed labels if the least is 0. Ranks that split them agree."""
    is_listed = labels is not None and not isinstance(labels, str)
    values = to_array(labels if is_listed else [])
    numbers = convert(values, np.dtype(np.float32)) if values.dtype == bfloat16 else values
    least = [float(numbers.min())] if numbers.size else []
    if is_split:
        least = [value for each in graph.world.all_gather(least) for value in each]
    if not is_listed or not least or np.min(least) != 0:
        return labels
    return convert(numbers + 1, bfloat16) if values.dtype == bfloat16 else values + 1
