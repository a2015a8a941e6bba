"""Sampling options and seeds, as the C structs that samplers and loaders take."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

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
)
from ._batch_builder import BatchBuilder, SampleFn
from ._ffi import CData, c_text, choice, ffi, lib, options, output
from ._graph import Graph
from ._schema import EDGE, GRAPH, NODE, AttrName, TypeName, end_types, is_edge_type, type_name
from ._splits import is_reserved
from ._times import to_counts, to_times

#: Edges to draw for each node, hop by hop, with -1 for all; or such a list for each edge type,
#: where the key None stands for the types not named.
Fanout = Sequence[int] | Mapping[Any, Sequence[int]]
#: A count of what the time attribute counts, or a duration.
Window = float | timedelta | np.timedelta64

_COUNTS = ("num_sampled_nodes", "num_sampled_edges")
_LABELS = ("edge_label_index", "label_id")
_SCORES = ("ppr_index", "ppr_score")


def _not_zero(**fields: float | None) -> dict[str, Any]:
    """Fields in which C reads 0 as the default."""
    for name, value in fields.items():
        if value == 0:
            raise ValueError(f"{name} must be above 0, or None")
    return fields


def label_type(graph: Graph, option: str, given: Any) -> str | None:
    """The edge type that an option of anchors names, if any."""
    if given is None:
        return None
    is_split_name = isinstance(given, tuple | list) and all(
        isinstance(word, str) and not is_edge_type(word) for word in given
    )
    if not (isinstance(given, str) or is_split_name):
        raise TypeError(f"{option} must be one edge type, not {given!r}")
    return graph._type(lib.RH_EDGE, given)


class Plan:
    """An rh_sampler_options with all that it points to, and what its batches hold."""

    def __init__(
        self,
        graph: Graph,
        fanout: Fanout | None,
        *,
        seed_type: TypeName | None = None,
        attrs: Iterable[AttrName] | Mapping[AttrName, DTypeLike] | None = None,
        replace: bool = False,
        disjoint: bool = False,
        subgraph: str = "directional",
        weight_attr: str | None = None,
        mask_attr: str | None = None,
        time_attr: str | None = None,
        temporal: str = "uniform",
        strict_time: bool = False,
        time_window: Window | None = None,
        negatives: str | None = None,
        negative_ratio: float = 1,
        negative_weight_attr: str | None = None,
        strict_negatives: bool = False,
        exclude_targets: bool = False,
        reverse_type: TypeName | None = None,
        positive_type: TypeName | None = None,
        negative_type: TypeName | None = None,
        max_positives: int | None = None,
        max_negatives: int | None = None,
        direction: str = "in",
        draw: str = "independent",
        ppr_alpha: float | None = None,
        ppr_eps: float | None = None,
        degrees: bool = False,
        degree_weight_attr: str | None = None,
        sample_fn: Callable[[BatchBuilder], None] | None = None,
        sample_on: str = "compute",
        max_batch_bytes: int = 0,
        threads: int = 0,
        split: str | None = None,
        relation_attr: str | None = None,
        inverse_offset: int = 0,
        corrupt: str = "both",
        negative_source_weights: ArrayLike = None,
        negative_target_weights: ArrayLike = None,
        whole_graphs: bool = False,
    ) -> None:
        self.whole_graphs = whole_graphs
        if whole_graphs and graph.num_graphs is None:
            raise ValueError("this is no data set of whole graphs; partition_graphs() writes one")
        if whole_graphs and seed_type is None:
            seed_type = GRAPH
        #: The edge types of anchors' positives and negatives.
        self.label_types = [
            label_type(graph, "positive_type", positive_type),
            label_type(graph, "negative_type", negative_type),
        ]
        if seed_type is None and self.label_types[0] is not None:
            seed_type = end_types(self.label_types[0])[0]
        if fanout is None and sample_fn is None:
            raise TypeError("sampling needs a fanout, or a sample_fn")
        is_link = seed_type is not None and is_edge_type(type_name(seed_type))
        seed_kind = lib.RH_EDGE if is_link else lib.RH_NODE
        self.seed_type = graph._type(seed_kind, seed_type)
        self.seed_type_count = graph._counts[self.seed_type]
        self.node_types, self.edge_types = graph.node_types, graph.edge_types
        self.negatives = negatives
        self.split, self.relation_attr = split, relation_attr
        self.disjoint = disjoint or time_attr is not None
        self.directional, self.bidirectional = (
            subgraph == "directional",
            subgraph == "bidirectional",
        )
        self.out, self.ppr = direction == "out", draw == "ppr"
        self.degrees, self.degree_weight_attr = degrees, degree_weight_attr
        self._kept: list[Any] = []
        self._fields = {
            **self._fanouts([] if fanout is None else fanout),
            **self._attrs(graph, attrs),
            **self._window(time_window),
            **self._weights(graph, source=negative_source_weights, target=negative_target_weights),
            "seed_type": c_text(self.seed_type),
            "split": c_text(split),
            "relation_attr": c_text(relation_attr),
            "positive_type": c_text(self.label_types[0]),
            "negative_type": c_text(self.label_types[1]),
            "weight_attr": c_text(weight_attr),
            "mask_attr": c_text(mask_attr),
            "time_attr": c_text(time_attr),
            "negative_weight_attr": c_text(negative_weight_attr),
            "degree_weight_attr": c_text(degree_weight_attr),
            "reverse_type": c_text(None if reverse_type is None else self._name(reverse_type)),
        }
        self.sample_fn = None
        if sample_fn is not None:
            self.sample_fn = SampleFn(sample_fn, graph, self.seed_type, subgraph, self.attrs)
            self._fields |= self.sample_fn.fields
        #: The attributes that batches leave out, since each would pass for a field of the seeds.
        self.hidden = self._field_names() if attrs is None else set()
        self.hidden |= {(attr.type, "batch") for attr in self.attrs if self.disjoint}
        self.hidden |= {(name, "degrees") for name in self.edge_types if degrees}
        self.hidden |= self._count_names()
        self.hidden |= self._label_and_score_names()
        if whole_graphs:
            self.hidden = set()
        #: Whether a batch of whole graphs gets n_id and e_id. PyG's have no use for them.
        self.with_ids = True
        #: The attributes that batches have only some rows of, since a device holds the others.
        self.cached: set[tuple[str, str]] = set()
        self.options = options(
            "rh_sampler_options",
            **self._fields,
            seed_kind=seed_kind,
            subgraph=choice("rh_subgraph", subgraph),
            temporal=choice("rh_temporal", temporal),
            negatives=choice("rh_negatives", negatives or "none"),
            draw=choice("rh_draw", draw),
            corrupt=choice("rh_corrupt", corrupt),
            inverse_offset=inverse_offset,
            direction=choice("rh_direction", direction),
            **_not_zero(ppr_alpha=ppr_alpha, ppr_eps=ppr_eps),
            **_not_zero(max_positives=max_positives, max_negatives=max_negatives),
            sample_on=choice("rh_sample_on", sample_on),
            degrees=degrees,
            negative_ratio=negative_ratio,
            max_batch_bytes=max_batch_bytes,
            threads=threads,
            whole_graphs=whole_graphs,
            replace=replace,
            disjoint=disjoint,
            strict_time=strict_time,
            strict_negatives=strict_negatives,
            exclude_targets=exclude_targets,
        )

    def make_batch(self, function: Callable[..., int], *arguments: Any) -> CData:
        """Call a function that gives an rh_batch."""
        try:
            return output("rh_batch *", function, *arguments)
        except Exception as failure:
            if self.sample_fn is not None:
                self.sample_fn.explain(failure)
            raise

    def _field_names(self) -> set[tuple[str, str]]:
        """The fields that a batch has only if its seeds have labels or times."""
        if not is_edge_type(self.seed_type):
            return {(self.seed_type, "seed_time")}
        names = {(self.seed_type, f"edge_label{end}") for end in ("", "_index", "_time")}
        if self.negatives == "triplet":
            names |= {(end, "seed_time") for end in end_types(self.seed_type)}
        return names

    def _count_names(self) -> set[tuple[str, str]]:
        """In PyG's homogeneous batches, nodes and edges share their fields."""
        if (self.node_types, self.edge_types) == ((NODE,), (EDGE,)):
            return {(type, count) for type in (NODE, EDGE) for count in _COUNTS}
        return {(attr.type, _COUNTS[is_edge_type(attr.type)]) for attr in self.attrs}

    def _label_and_score_names(self) -> set[tuple[str, str]]:
        names = {(type, name) for type in self.label_types if type for name in _LABELS}
        if self.ppr:
            names |= {(type, name) for type in self.node_types for name in _SCORES}
        if self.ppr and self.directional:
            names |= {(attr.type, attr.name) for attr in self.attrs if is_edge_type(attr.type)}
        return names

    def _name(self, type: TypeName) -> str:
        return type_name(type, self.edge_types)

    def _fanouts(self, fanout: Fanout) -> dict[str, Any]:
        given = fanout if isinstance(fanout, Mapping) else {None: fanout}
        lists: dict[Any, Array] = {name: to_array(counts) for name, counts in given.items()}
        if any(
            each.ndim != 1 or (each.size and each.dtype.kind not in "iu") for each in lists.values()
        ):
            raise TypeError(f"a fan-out is a list of integers, one for each hop: {fanout!r}")
        counts = {name: ids_memory(to_ids(each)) for name, each in lists.items()}
        self.hops = max(map(len, counts.values()), default=0)
        default = counts.pop(None, None)
        typed = [(c_text(self._name(name)), each, len(each)) for name, each in counts.items()]
        self._kept.append(typed)
        return {
            "fanout": default,
            "hops": None if default is None else len(default),
            "type_fanouts": ffi.new("rh_fanout[]", typed),
            "type_fanout_count": len(typed),
        }

    def _attrs(self, graph: Graph, attrs: Any) -> dict[str, Any]:
        if attrs is None:
            attrs = [(attr.type, attr.name) for attr in graph.attrs]
            attrs = [each for each in attrs if not is_reserved(graph, *each)]
        if isinstance(attrs, str):
            raise TypeError("attrs must be a list, not one string")
        dtypes = attrs if isinstance(attrs, Mapping) else dict.fromkeys(attrs)
        # A bare name stands for the attribute of every type that stores one.
        stored: dict[AttrName, list[AttrName]] = {}
        for attr in graph.attrs:
            stored.setdefault(attr.name, []).append((attr.type, attr.name))
        bound = [
            graph._bind(each, dtype)
            for name, dtype in dtypes.items()
            for each in stored.get(name, [name])
        ]
        self.attrs = [each.attr for each in bound]
        self.pointers = ffi.new("rh_attr *[]", [each.pointer for each in bound])
        return {"attrs": self.pointers, "attr_count": len(bound)}

    def _weights(self, graph: Graph, **ends: ArrayLike) -> dict[str, Any]:
        fields = {}
        for end, given in ends.items():
            if given is None:
                continue
            option = f"negative_{end}_weights"
            if not is_edge_type(self.seed_type):
                raise ValueError(f"{option} needs seeds that are links")
            node_type = end_types(self.seed_type)[end == "target"]
            weights, count = to_array(given), graph._counts[node_type]
            if weights.shape != (count,):
                raise ValueError(
                    f"{option} needs one weight for each of the {count} nodes of {node_type}, not "
                    f"the shape {weights.shape}"
                )
            fields[option] = memory(convert(weights, np.dtype(np.float64)), "double")
        return fields

    def _window(self, time_window: Window | None) -> dict[str, Any]:
        if time_window is None:
            return {}
        window, unit = to_counts(time_window)
        if window.size != 1 or to_times(time_window).dtype.kind == "M":
            raise ValueError(f"time_window is one number or duration, not {time_window!r}")
        return {
            "time_window": memory(window),
            "window_dtype": dtype_code(window.dtype),
            "window_unit": unit,
        }


class Seeds:
    """An rh_seeds with all that it points to."""

    def __init__(
        self,
        plan: Plan,
        seeds: ArrayLike,
        times: ArrayLike,
        labels: ArrayLike,
        relations: ArrayLike = None,
    ) -> None:
        self._fields: dict[str, Any] = {}
        if is_edge_type(plan.seed_type):
            ids = to_ids(seeds)
            if ids.shape != (0,) and (ids.ndim != 2 or len(ids) != 2):
                raise ValueError(f"seed links must have the shape (2, count), not {ids.shape}")
            ids, targets = ids.reshape(2, -1)
            self._fields["targets"] = ids_memory(targets)
        else:
            ids = to_ids(seeds, plan.seed_type_count)
            if ids.ndim != 1:
                raise ValueError(f"seed nodes must have one dimension, not the shape {ids.shape}")
        self.count = ids.size
        self.label_ndim = 0
        #: The labels of seed nodes. Those of links go to C, which adds the negatives'.
        self.node_labels: Array | None = None
        if times is not None:
            times, self._fields["time_unit"] = to_counts(times)
            self._add_rows("time", times, most_dimensions=1)
        if labels is not None and not is_edge_type(plan.seed_type):
            self.node_labels = self._rows("label", labels, most_dimensions=64).copy()
        elif labels is not None:
            shape = self._add_rows("label", labels, most_dimensions=2)
            self.label_ndim = len(shape)
            self._fields["label_width"] = int(np.prod(shape[1:]))
        if relations is not None:
            numbers = self._rows("relation", relations, most_dimensions=1)
            if numbers.size and numbers.dtype.kind not in "biu":
                raise TypeError(f"relations must be integers, not {numbers.dtype}")
            self._fields["relations"] = ids_memory(convert(numbers, np.dtype(np.int64)))
        self._fields["ids"] = ids_memory(ids)
        self.struct = options("rh_seeds", count=self.count, **self._fields)

    def _rows(self, what: str, values: ArrayLike, most_dimensions: int) -> Array:
        array = to_array(values)
        if array.shape[:1] != (self.count,) or array.ndim > most_dimensions:
            raise ValueError(f"{self.count} seeds cannot have {what}s of the shape {array.shape}")
        dtype_code(array.dtype)
        return array

    def _add_rows(self, what: str, values: ArrayLike, most_dimensions: int) -> tuple[int, ...]:
        array = self._rows(what, values, most_dimensions)
        self._fields |= {f"{what}s": memory(array), f"{what}_dtype": dtype_code(array.dtype)}
        return array.shape
