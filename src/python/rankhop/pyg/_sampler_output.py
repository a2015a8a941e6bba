"""Passing a batch's structure through transform_sampler_output, as PyG's SamplerOutput."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch_geometric.sampler import HeteroSamplerOutput, SamplerOutput

from .._arrays import Array, ids_memory, memory, to_array, to_ids
from .._batch import Batch
from .._ffi import check, ffi, lib
from .._graph import Graph
from .._loader import creating
from .._plan import Plan
from .._schema import EDGE, NODE, end_types, is_edge_type, type_name
from ._convert import is_homogeneous, pyg_type, to_tensor

Fields = dict[str, dict[str, Any]]

# The members of a SamplerOutput that are fields of a batch as they are.
_OF_NODES = {"node": "n_id", "batch": "batch", "num_sampled_nodes": "num_sampled_nodes"}
_OF_EDGES = {"edge": "e_id", "num_sampled_edges": "num_sampled_edges"}


def check_transformable(options: dict[str, Any], device_cache_bytes: int) -> None:
    """Refuse batches whose rows cannot be fetched again, or that a SamplerOutput cannot hold."""
    others = {
        "device_cache_bytes": device_cache_bytes,
        "the draw ppr": options.get("draw") == "ppr",
        "sample_fn, which can make the change itself": options.get("sample_fn"),
    }
    for name, is_set in others.items():
        if is_set:
            raise ValueError(f"transform_sampler_output cannot be combined with {name}")


def transform_structure(
    function: Callable[[Any], Any], batch: Batch, graph: Graph, plan: Plan, solo: bool
) -> None:
    """Replace a batch's fields. Collective, unless solo."""
    carried = [i for i, attr in enumerate(plan.attrs) if (attr.type, attr.name) in batch._rows]
    with creating(graph, solo):
        changed = _replace_structure(function, batch, plan, is_homogeneous(graph))
        fetches = [_renew_rows(batch, graph, plan, index, changed) for index in carried]
    if not solo:
        graph.world.barrier()  # Where the others learn of an exception above.
    if fetches:
        with graph._handle:
            check(lib.rh_lookup_many(fetches, len(fetches)))


def _renew_rows(
    batch: Batch, graph: Graph, plan: Plan, index: int, changed: set[str]
) -> tuple[Any, ...]:
    """An rh_fetch for an attribute, which is empty unless the ids of its type have changed."""
    attr = plan.attrs[index]
    fields, key = batch.fields[attr.type], (attr.type, attr.name)
    ids = None
    if attr.type in changed and fields.get(attr.name) is batch._rows[key]:
        ids = fields.get("e_id" if is_edge_type(attr.type) else "n_id")
        del fields[attr.name]
    if ids is None:
        return plan.pointers[index], ffi.NULL, 0, ffi.NULL
    if plan.bidirectional and is_edge_type(attr.type) and len(plan.edge_types) > 1:
        raise ValueError(
            f"transform_sampler_output cannot change the edges of {attr.type} in a bidirectional "
            f"subgraph, where some may have the ids of another type; leave {attr.name} out of attrs"
        )
    count = graph._counts[attr.type]
    if (outside := ids[(ids < 0) | (ids >= count)]).size:
        raise IndexError(
            f"transform_sampler_output gave the id {outside[0]}, but {attr.type} has {count} ids"
        )
    fields[attr.name] = batch._rows[key] = np.empty((len(ids), *attr.row_shape), attr.dtype)
    return plan.pointers[index], ids_memory(ids), len(ids), memory(fields[attr.name])


def _metadata_places(plan: Plan) -> list[list[tuple[str, str]]]:
    """Where a batch keeps each item of PyG's metadata."""
    seeds = plan.seed_type
    if not is_edge_type(seeds):
        return [[(seeds, "input_id")], [(seeds, "seed_time")]]
    if plan.negatives != "triplet":
        names = ("input_id", "edge_label_index", "edge_label", "edge_label_time")
        return [[(seeds, name)] for name in names]
    source, target = end_types(seeds)
    indices = [(source, "src_index"), (target, "dst_pos_index"), (target, "dst_neg_index")]
    times = [(source, "seed_time"), (target, "seed_time")]
    return [[(seeds, "input_id")], *([place] for place in indices), times]


def _lend(value: Any) -> Any:
    """A copy, since the function may change it in place."""
    if value is None:
        return None
    return to_tensor(value.copy()) if isinstance(value, np.ndarray) else list(value)


def _to_output(fields: Fields, plan: Plan, homogeneous: bool) -> Any:
    members: dict[str, dict[str, Any]] = {
        member: {name: fields[name][field] for name in types if field in fields[name]}
        for types, listed in ((plan.node_types, _OF_NODES), (plan.edge_types, _OF_EDGES))
        for member, field in listed.items()
    }
    for end, member in enumerate(("row", "col")):
        members[member] = {name: fields[name]["edge_index"][end] for name in plan.edge_types}
    metadata = tuple(_lend(fields[t].get(name)) for (t, name), *_ in _metadata_places(plan))
    if homogeneous:
        only = {key: _lend(next(iter(each.values()), None)) for key, each in members.items()}
        return SamplerOutput(**only, metadata=metadata)
    typed = {
        key: {pyg_type(name): _lend(value) for name, value in each.items()}
        for key, each in members.items()
        if each or key in ("node", "row", "col", "edge")
    }
    return HeteroSamplerOutput(**typed, metadata=metadata)


def _member(out: Any, member: str, type: str) -> Any:
    value = getattr(out, member)
    if isinstance(out, SamplerOutput) or value is None:
        return value if type in (NODE, EDGE) else None
    return {type_name(key): each for key, each in value.items()}.get(type)


def _put(fields: dict[str, Any], name: str, value: Any) -> None:
    if value is None:
        fields.pop(name, None)
    else:
        fields[name] = list(value) if name.startswith("num_sampled") else to_array(value)


def _ends(out: Any, type: str, members: tuple[str, str]) -> Array | None:
    ends = [_member(out, member, type) for member in members]
    return None if ends[0] is None else np.stack([to_ids(each) for each in ends])


def _from_output(out: Any, fields: Fields, plan: Plan) -> None:
    for name, own in fields.items():
        for member, field in (_OF_EDGES if is_edge_type(name) else _OF_NODES).items():
            # Without trees, a field named batch is an attribute.
            if field != "batch" or plan.disjoint or _member(out, member, name) is not None:
                _put(own, field, _member(out, member, name))
        if not is_edge_type(name):
            own["n_id"] = to_ids(own.get("n_id", []))
            continue
        ends = _ends(out, name, ("row", "col"))
        own["edge_index"] = np.empty((2, 0), np.int64) if ends is None else ends
        _put(own, "_orig_edge_index", _ends(out, name, ("orig_row", "orig_col")))
        if "e_id" in own:
            own["e_id"] = to_ids(own["e_id"])
            if own["e_id"].shape != own["edge_index"].shape[1:]:
                raise ValueError(
                    f"transform_sampler_output left {name} without an id for each edge"
                )
    for places, value in zip(_metadata_places(plan), out.metadata, strict=False):
        for type, name in places:
            _put(fields[type], name, value)
    if "batch_size" in fields[plan.seed_type]:
        fields[plan.seed_type]["batch_size"] = len(fields[plan.seed_type]["input_id"])


def _replace_structure(
    function: Callable[[Any], Any], batch: Batch, plan: Plan, homogeneous: bool
) -> set[str]:
    """Returns the types whose ids have changed."""
    before = batch.fields
    given = _to_output(before, plan, homogeneous)
    out = function(given)
    if not isinstance(out, type(given)):
        kinds = f"a {type(given).__name__}, not {type(out).__name__}"
        raise TypeError(f"transform_sampler_output must return {kinds}")
    batch.fields, batch._rows = {name: dict(f) for name, f in before.items()}, dict(batch._rows)
    _from_output(out, batch.fields, plan)

    def differ(name: str, *fields: str) -> bool:
        old, new = before[name], batch.fields[name]
        return any(f in old and not np.array_equal(old[f], new.get(f, [-2])) for f in fields)

    changed = {name for name in before if differ(name, "n_id", "e_id")}
    # These go by the nodes' positions, and the function does not see them.
    for option, is_set in {"degrees": plan.degrees, "anchors": plan.label_types[0]}.items():
        if is_set and changed & set(plan.node_types):
            raise ValueError(f"with {option}, transform_sampler_output cannot change the nodes")
    if any(differ(name, "n_id", "edge_index") for name in before):
        batch._layouts = {}
        batch._no_blocks = "the batch has no blocks, as transform_sampler_output changed it"
    return changed
