"""The results of PyG's RandomLinkSplit as one graph, which holds each edge once."""

import copy
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, to_array, to_ids
from ._ffi import logger
from ._schema import EDGE, end_types, type_name
from ._splits import BLANK, LABEL, TIME, edges_mask, links_mask

#: Arrays by type and then by name.
Stores = dict[str, dict[str, Array]]
#: Lists a Data's arrays under their full names.
Lister = Callable[[Any], Iterable[tuple[str, ArrayLike]]]

# They add or merge edges after the masks are made.
_CHANGE_EDGES = ("undirected", "merge_edges")


@dataclass
class _Links:
    """One split's links of one type."""

    ends: Array
    labels: Array
    times: Array | None


def are_splits(data: Any) -> bool:
    pyg = sys.modules.get("torch_geometric.data")
    graphs = list(data.values()) if isinstance(data, dict) else data
    if not (pyg and isinstance(graphs, tuple | list) and graphs):
        return False
    return all(isinstance(each, pyg.Data | pyg.HeteroData) for each in graphs)


def merge_splits(
    data: Any, unsplit: Any, options: Mapping[str, Any], list_arrays: Lister
) -> dict[str, Array]:
    """The named arrays of a data set that holds every split."""
    for option in _CHANGE_EDGES:
        if options.get(option):
            raise ValueError(f"{option} would change the splits' edges; do that before splitting")
    graphs = _by_name(data)
    stores, links = {}, {}
    for split, graph in graphs.items():
        graph, links[split] = _take_links(graph, split)
        stores[split] = _stores(graph, list_arrays)
    if not any(links.values()):
        raise ValueError(
            "none of the graphs has an edge_label_index, so they are no results of "
            "RandomLinkSplit; for a data set of whole graphs, use partition_graphs"
        )
    for one, other in permutations(stores, 2):
        _check_has(stores[one], stores[other], f"{one} has", other)
    _warn_of_leaks(stores, links)
    whole = {} if unsplit is None else _stores(unsplit, list_arrays)
    arrays: dict[str, Any] = {}
    for type in next(iter(stores.values())):
        typed = {split: each[type] for split, each in stores.items()}
        labelled = {split: each[type] for split, each in links.items() if type in each}
        first = next(iter(typed.values()))
        if "edge_index" not in first:
            merged = _merge_nodes(type, typed, links)
        elif labelled or not all(_are_equal(first, each) for each in typed.values()):
            if labelled and unsplit is not None:
                _check_has({type: first}, whole, "the splits have", "unsplit")
            merged = _merge_edges(type, typed, labelled, whole.get(type) if labelled else None)
        else:
            merged = first
        arrays |= {f"{type}.{name}": array for name, array in merged.items()}
    return arrays


def _by_name(data: Any) -> dict[str, Any]:
    if not isinstance(data, Mapping):
        if len(data) != 3:
            raise ValueError(
                f"RandomLinkSplit gives 3 graphs, not {len(data)}; name other splits in a dict"
            )
        return dict(zip(("train", "val", "test"), data, strict=True))
    for name in data:
        if not isinstance(name, str) or not name or "." in name:
            raise ValueError(f"a split's name is a string without a dot, not {name!r}")
    return dict(data)


def _take_links(graph: Any, split: str) -> tuple[Any, dict[str, _Links]]:
    """A graph without its links, and those by type."""
    graph, found = copy.copy(graph), {}
    for store in graph.edge_stores:
        type = EDGE if store._key is None else type_name(store._key)
        fields = [name.removesuffix("_index") for name in store if _holds_links(store, name)]
        keys = {name.removeprefix("pos_").removeprefix("neg_") for name in fields}
        if len(keys) > 1:
            raise ValueError(f"{type} has several kinds of links in {split}: {', '.join(fields)}")
        fields.sort(key=lambda name: name.startswith("neg_"))
        if parts := [_pop_links(store, name, f"{name} of {type} in {split}") for name in fields]:
            found[type] = _join(parts, f"{type} in {split}")
            if "edge_index" not in store and "adj_t" not in store:
                store["edge_index"] = found[type].ends[:, :0]
    return graph, found


def _holds_links(store: Any, name: str) -> bool:
    """RandomLinkSplit writes KEY_index beside KEY, whose name the user may choose."""
    if name.endswith("edge_label_index"):
        return True
    has_labels = name.endswith("_index") and name.removesuffix("_index") in store
    return has_labels and tuple(getattr(store[name], "shape", ()))[:-1] == (2,)


def _pop_links(store: Any, name: str, what: str) -> _Links:
    ends = to_ids(store.pop(f"{name}_index"))
    if ends.ndim != 2 or len(ends) != 2:
        raise ValueError(f"the links for {what} must have the shape (2, count), not {ends.shape}")
    default = np.full(ends.shape[1], not name.startswith("neg_"), np.float32)
    labels, times = to_array(store.pop(name, default)), store.pop(f"{name}_time", None)
    links = _Links(ends, labels, None if times is None else to_array(times))
    for rows in (links.labels, links.times):
        if rows is not None and rows.shape[:1] != ends.shape[1:]:
            raise ValueError(f"{what} has {ends.shape[1]} links, but values of shape {rows.shape}")
    return links


def _join(parts: list[_Links], what: str) -> _Links:
    times = [each.times for each in parts if each.times is not None]
    if 0 < len(times) < len(parts):
        raise ValueError(f"some links of {what} have times, and others have none")
    for rows in ([each.labels for each in parts], times):
        if len(forms := set(map(_form, rows))) > 1:
            raise ValueError(f"the links of {what} have values of {' and '.join(sorted(forms))}")
    return _Links(
        np.concatenate([each.ends for each in parts], axis=1),
        np.concatenate([each.labels for each in parts]),
        np.concatenate(times) if times else None,
    )


def _stores(graph: Any, list_arrays: Lister) -> Stores:
    stores: Stores = {}
    for full_name, values in list_arrays(graph):
        type, _, name = full_name.rpartition(".")
        stores.setdefault(type, {})[name] = (to_ids if name == "edge_index" else to_array)(values)
    return stores


def _check_has(graph: Stores, other: Stores, has: str, lacks: str) -> None:
    """other must have each array of graph, with rows of the same form."""
    for type, store in graph.items():
        for name, array in store.items():
            twin = other.get(type, {}).get(name)
            if twin is None:
                raise ValueError(f"{has} {type}.{name}, but {lacks} does not")
            if name != "edge_index" and _form(twin) != _form(array):
                raise ValueError(
                    f"{has} {type}.{name} as {_form(array)}, but {lacks} as {_form(twin)}"
                )


def _form(array: Array) -> str:
    return f"{array.dtype}{list(array.shape[1:])}"


def _row_bytes(array: Array) -> Array:
    """Compared as bytes, NaN equals itself."""
    rows = np.ascontiguousarray(array).reshape(len(array), int(np.prod(array.shape[1:])))
    return rows.view(np.uint8)


def _are_equal(one: Mapping[str, Array], other: Mapping[str, Array]) -> bool:
    return all(
        one[name].__array_interface__ == other[name].__array_interface__
        or np.array_equal(_row_bytes(one[name]), _row_bytes(other[name]))
        for name in one
    )


def _merge_nodes(
    type: str, stores: dict[str, dict[str, Array]], links: dict[str, dict[str, _Links]]
) -> dict[str, Array]:
    (first, store), *others = stores.items()
    rows = {name: array for name, array in store.items() if name != "num_nodes"}
    for split, other in others:
        for name in rows:
            if not _are_equal({name: rows[name]}, other):
                raise ValueError(f"{type}.{name} differs between {first} and {split}")
    if rows or "num_nodes" not in store:
        return store
    # With no attributes, PyG may have counted the nodes that each split's edges mention.
    counts = [int(each["num_nodes"]) for each in stores.values()]
    for typed in links.values():
        for edge_type, each in typed.items():
            ends = each.ends[[end == type for end in end_types(edge_type)]]
            counts.append(int(ends.max(initial=-1)) + 1)
    return {"num_nodes": np.array(max(counts), np.int64)}


def _pair_numbers(*lists: Array) -> list[Array]:
    """For each of some edge indexes, numbers that are equal where the pairs are."""
    sources, targets = np.concatenate(lists, axis=1)
    numbers = _combine(np.unique(sources, return_inverse=True)[1], targets)
    return np.split(numbers, np.cumsum([each.shape[1] for each in lists])[:-1])


def _combine(numbers: Array, values: Array) -> Array:
    """Numbers from 0 that are equal where both a number and a value are."""
    order = np.lexsort((values, numbers))
    changes = (np.diff(numbers[order]) != 0) | (np.diff(values[order]) != 0)
    combined = np.zeros(len(order), np.int64)
    combined[order[1:]] = np.cumsum(changes)
    return combined


def _firsts(numbers: Array) -> Array:
    """For each number, the place where it first occurs."""
    _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
    return firsts[inverse]


def _repeats(numbers: Array) -> Array:
    """How often each number has occurred before."""
    order = np.argsort(numbers, kind="stable")
    repeats = np.empty_like(order)
    repeats[order] = np.arange(len(order)) - np.searchsorted(numbers[order], numbers[order])
    return repeats


def _tell_apart(numbers: Array, values: Array) -> Array:
    """As _combine, for rows of any size. Only those that differ from their number's are sorted."""
    rows = _row_bytes(values)
    differs = (rows != rows[_firsts(numbers)]).any(axis=1)
    if not differs.any():
        return numbers
    kinds = np.zeros(len(rows), np.int64)
    kinds[differs] = 1 + np.unique(rows[differs], axis=0, return_inverse=True)[1].ravel()
    return _combine(numbers, kinds)


def _match(wanted: Array, offered: Array) -> Array:
    """For each pair wanted, the place of one that is offered, or -1. Repeats go in order."""
    pairs = _pair_numbers(offered, wanted)
    firsts = _firsts(_combine(np.concatenate(pairs), np.concatenate([_repeats(p) for p in pairs])))
    places = firsts[offered.shape[1] :]
    return np.where(places < offered.shape[1], places, -1)


def _unite(stores: list[dict[str, Array]]) -> tuple[Array, dict[str, Array], list[Array]]:
    """The ends and attributes of the edges that any store has, and each store's places there."""
    lists = [each["edge_index"] for each in stores]
    names = [name for name in stores[0] if name != "edge_index"]
    attrs = {name: np.concatenate([each[name] for each in stores]) for name in names}
    cuts = np.cumsum([each.shape[1] for each in lists])[:-1]
    numbers = np.concatenate(_pair_numbers(*lists))
    for values in attrs.values():
        numbers = _tell_apart(numbers, values)
    listed = np.split(numbers, cuts)
    repeats = np.concatenate([_repeats(each) for each in listed])
    if len(listed) > 1:  # Of edges that are alike, disjoint_train_ratio takes out the first.
        own, later = (np.bincount(each, minlength=len(numbers)) for each in listed[:2])
        repeats[: cuts[0]] += np.maximum(later - own, 0)[listed[0]]
    kept, places = np.unique(_firsts(_combine(numbers, repeats)), return_inverse=True)
    ends = np.concatenate(lists, axis=1)[:, kept]
    return ends, {name: values[kept] for name, values in attrs.items()}, np.split(places, cuts)


def _find_links(ends: Array, places: list[Array], links: list[_Links | None]) -> list[Array]:
    """For each split, the edge that each link is, or -1.

    RandomLinkSplit's links are the edges that the next graph adds, in their order; or, for the
    first split, its own edges.
    """
    free, found = np.ones(ends.shape[1], bool), []
    for number, each in enumerate(links):
        wanted = ends[:, :0] if each is None else each.ends
        edges = np.full(wanted.shape[1], -1)
        pools = [pool[~np.isin(pool, places[number])] for pool in places[number + 1 : number + 2]]
        for pool in pools + ([places[0]] if number == 0 else []):
            pool, missing = pool[free[pool]], np.flatnonzero(edges < 0)
            matches = _match(wanted[:, missing], ends[:, pool])
            edges[missing[matches >= 0]] = pool[matches[matches >= 0]]
            free[edges[edges >= 0]] = False
        found.append(edges)
    return found


def _is_ambiguous(links: _Links) -> Array:
    """Whether each link shares its pair with one of another label."""
    (pairs,) = _pair_numbers(links.ends)
    return np.isin(pairs, pairs[_firsts(pairs) != _firsts(_tell_apart(pairs, links.labels))])


def _merge_edges(
    type: str,
    stores: dict[str, dict[str, Array]],
    links: dict[str, _Links],
    whole: dict[str, Array] | None,
) -> dict[str, Array]:
    """The links come first, in their order, so that ids follow each split's edge_label_index."""
    listed = list(stores.values())
    ends, attrs, places = _unite(listed + ([whole] if whole else []))
    found = dict(zip(stores, _find_links(ends, places, [*map(links.get, stores)]), strict=True))
    last = next(reversed(stores))
    if last in links and len(stores) > 1:  # unsplit has them in another order.
        found[last][_is_ambiguous(links[last])] = -1

    edges = np.concatenate(list(found.values()))
    others = np.setdiff1d(np.concatenate(places[: len(stores)]), edges)
    order = np.concatenate([edges, others])
    merged = {name: _rows_or_zeros(values, order) for name, values in attrs.items()}
    for split, own in zip(stores, places, strict=False):
        merged[edges_mask(split)] = np.isin(order, own)
    if not links:
        return {"edge_index": ends[:, order], **merged}

    joined, start = _join(list(links.values()), type), 0
    for split, each in links.items():
        merged[links_mask(split)] = mask = np.zeros(len(order), bool)
        mask[start : start + len(each.labels)] = True
        start += len(each.labels)
    own_rows = np.concatenate([np.arange(len(edges)), np.full(len(others), -1)])
    merged[LABEL] = _rows_or_zeros(joined.labels, own_rows)
    if joined.times is not None:
        merged[TIME] = _rows_or_zeros(joined.times, own_rows)
    if attrs and (order < 0).any():
        merged[BLANK] = order < 0
    return {"edge_index": np.concatenate([joined.ends, ends[:, others]], axis=1), **merged}


def _rows_or_zeros(values: Array, places: Array) -> Array:
    rows = np.zeros((len(places), *values.shape[1:]), values.dtype)
    rows[places >= 0] = values[places[places >= 0]]
    return rows


def _warn_of_leaks(stores: dict[str, Stores], links: dict[str, dict[str, _Links]]) -> None:
    """A split of one direction of an undirected graph leaves the other, here as in PyG."""
    split = next(reversed(stores))
    for type, each in links[split].items() if len(stores) > 1 else ():
        true = each.ends[:, _row_bytes(each.labels).any(axis=1)]
        for other, store in stores[split].items():
            if "edge_index" not in store or end_types(other) != end_types(type)[::-1]:
                continue
            reverses, edges = _pair_numbers(true[::-1], store["edge_index"])
            seen = np.isin(reverses, edges)
            if 2 * seen.sum() > len(seen):
                logger.warning(
                    f"{seen.sum()} of the {len(seen)} true links of {type} in {split} have their "
                    f"reverses among its edges of {other}, where a model can read them; see "
                    "RandomLinkSplit's is_undirected and rev_edge_types"
                )
