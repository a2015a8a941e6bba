"""Cutting a graph in memory, or in files, into a data set."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import chain
from typing import Any

import numpy as np

from ._arrays import ArrayLike, dtype_code, ids_memory, is_tensor, memory, to_ids
from ._ffi import (
    CData,
    Path,
    address,
    c_text,
    callback,
    check,
    ffi,
    lib,
    listed,
    logger,
    output,
    text,
)
from ._merge_splits import are_splits, merge_splits
from ._schema import EDGE, NODE, type_name
from ._times import to_counts
from ._world import World


@callback(on_error=False)
def on_partition_event(_user: CData, event: CData) -> bool:
    if event.notice:
        logger.warning(text(event.notice))
    return True


@callback(on_error=ffi.NULL)
def on_open_table(user: CData, path: CData, stream: CData) -> CData:
    from ._arrow import export_file

    borrowed = ffi.from_handle(user)
    borrowed.append(c_text(export_file(text(path), _number(stream))))
    return borrowed[-1]


def _number(pointer: CData) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def is_frame(value: Any) -> bool:
    return hasattr(value, "__arrow_c_stream__")


def partition(
    data: Any,
    out: Path,
    parts: int,
    *,
    owners: ArrayLike | Mapping[str, ArrayLike] | None = None,
    unsplit: Any = None,
    parallel: World | bool = False,
    **options: Any,
) -> None:
    """Write a graph to the folder out, in parts. Unless parallel, it needs no MPI.

    data is a PyG Data or HeteroData; a dict of arrays, named as the files in a folder of arrays
    are; a path; or None where the options name the files. owners gives each node's part, by type
    if there are several. The options are those of `rankhop partition`, such as method="stream"
    or force=True. A list repeats one, and so does a dict, as in cast={"x": "float16"}.
    Where an option takes a table, as in edges=frame or nodes={"user": "users/*.parquet"}, that may
    be Parquet, Arrow, or any object with __arrow_c_stream__; those take pyarrow.

    data may also be the three results of PyG's RandomLinkSplit, which become the splits "train",
    "val" and "test", or a dict of such graphs by name. unsplit, the graph that was split, gives
    the test links their edge attributes.

    With parallel, the call is collective: the ranks of that World, or for True all that were
    launched, share the work. All pass the same arguments, so an array is whole on each.
    """
    if parallel is True:
        with World() as everyone:
            partition(
                data, out, parts, owners=owners, unsplit=unsplit, parallel=everyone, **options
            )
        return
    if parallel is not False and not isinstance(parallel, World):
        raise TypeError(f"parallel is True, False or a World, not {parallel!r}")
    world = parallel or None
    with _together(world):
        if is_frame(data):
            raise TypeError("say what a data frame holds: partition(None, out, parts, edges=frame)")
        if are_splits(data):
            data = merge_splits(data, unsplit, options, _named_arrays)
            options["link_splits"] = True
        elif unsplit is not None:
            raise TypeError("unsplit goes with the results of RandomLinkSplit")
    run_job(data, out, {"parts": parts, **options}, owners, {}, [], world=world)


def update(
    path: Path,
    data: Any = None,
    *,
    owners: ArrayLike | Mapping[str, ArrayLike] | None = None,
    **options: Any,
) -> None:
    """Add nodes, edges, attributes or sets to a data set. One process calls it, with no MPI.

    data and the options are as for partition(), such as {"score": scores} or edges="today.csv".
    Ids, keys, owners and class numbers stay, and new ones follow them. An array has a row for each
    new node or edge, or for all. Only replace=True replaces what is stored, and drop_attr and
    drop_set remove it. owners gives the parts of new nodes, which otherwise join their neighbours.

    All changes appear at once, or none does. A graph that is open keeps what it opened. On any but
    the launcher's rank 0, such as a compute rank, it needs any_rank=True.
    """
    if is_frame(data):
        raise TypeError("say what a data frame holds: update(path, edges=frame)")
    if are_splits(data):
        raise TypeError("an update takes one graph; partition() stores splits")
    run_job(data, path, options, owners, {}, [], updates=True)


def _together(world: World | None) -> AbstractContextManager[None]:
    return world._together(always=True) if world else nullcontext()


def _new_job() -> CData:
    return ffi.gc(
        address(output("rh_partition *", lib.rh_partition_create)), lib.rh_partition_destroy
    )


def check_options(options: dict[str, Any]) -> None:
    """Raise what run_job() would at an unknown option or a malformed value."""
    with _new_job() as cell:
        for name, value in _settings(options, {}):
            check(lib.rh_partition_set(cell[0], c_text(name), c_text(value)))


def run_job(
    data: Any,
    out: Path,
    options: dict[str, Any],
    owners: ArrayLike | Mapping[str, ArrayLike] | None,
    streams: dict[str, Any],
    settings: list[tuple[str, str]],
    more_arrays: Mapping[str, ArrayLike] | None = None,
    world: World | None = None,
    updates: bool = False,
) -> None:
    """streams has a schema and batches for each table that the settings name."""
    borrowed: list[CData] = []
    user = ffi.new_handle(borrowed)
    with _new_job() as cell, ExitStack() as preparing:
        preparing.enter_context(_together(world))
        job = cell[0]
        for name, value in [*settings, *_settings(options, streams)]:
            check(lib.rh_partition_set(job, c_text(name), c_text(value)))
        check(lib.rh_partition_set_opener(job, lib.on_open_table, user))
        for name, stream in streams.items():
            _add_table(job, name, *stream)
        if isinstance(data, str | os.PathLike):
            check(lib.rh_partition_add_path(job, c_text(data)))
        for name, values in chain(_named_arrays(data), _named_arrays(more_arrays)):
            array, unit = to_counts(values)
            if unit != lib.RH_UNIT_NONE:
                borrowed.append(ids_memory(array))
                times = (unit, array.ndim, array.shape, borrowed[-1])
                check(lib.rh_partition_add_times(job, c_text(name), *times))
                continue
            try:
                layout = (dtype_code(array.dtype), array.ndim, array.shape)
            except TypeError as error:
                raise TypeError(f"{name}: {error}") from None
            borrowed.append(memory(array))
            check(lib.rh_partition_add_array(job, c_text(name), *layout, borrowed[-1]))
        maps = owners if isinstance(owners, Mapping) else {None: owners}
        for node_type, numbers in maps.items() if owners is not None else ():
            borrowed.append(ids_memory(to_ids(numbers)))
            check(lib.rh_partition_add_map(job, c_text(node_type), borrowed[-1], len(borrowed[-1])))
        rest = (c_text(out), lib.on_partition_event, ffi.NULL)
        preparing.close()
        if world is None:
            check((lib.rh_partition_update if updates else lib.rh_partition_run)(job, *rest))
            return
        with world._handle as pointer:
            check(lib.rh_partition_run_parallel(job, pointer, *rest))


def _add_table(job: CData, name: str, schema: Any, batches: Any) -> None:
    from ._arrow import export

    stream = ffi.new("void *[5]")  # The size of an ArrowArrayStream, which Arrow fixes.
    export(schema, batches, _number(stream))
    check(lib.rh_partition_add_table(job, c_text(name), ffi.cast("void *", stream)))


def _settings(options: dict[str, Any], streams: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Each data frame among the values is added to streams, and its name there takes its place."""

    def word(keyword: str, value: Any) -> str:
        if not is_frame(value):
            return ("yes" if value else "no") if isinstance(value, bool) else str(value)
        from ._arrow import read_frame

        label = f"<{keyword}, frame {len(streams) + 1}>"
        streams[label] = read_frame(value)
        return label

    known = chain(listed(lib.rh_partition_option_at), listed(lib.rh_partition_update_option_at))
    switches = {text(each.name) for each in known if not each.value}
    for keyword, given in options.items():
        name = keyword.replace("_", "-")
        if name in switches:
            if given not in (True, False, None):
                raise TypeError(f"{keyword} is True or False, not {given!r}")
            if given:
                yield name, None
        elif isinstance(given, Mapping):
            for key, each in given.items():
                yield name, f"{type_name(key)}={word(keyword, each)}"
        elif given is not None:
            for each in given if isinstance(given, list | tuple) else [given]:
                yield name, word(keyword, each)


def _named_arrays(data: Any) -> Iterator[tuple[str, ArrayLike]]:
    pyg = sys.modules.get("torch_geometric.data")
    if pyg and isinstance(data, pyg.HeteroData):
        for name in data._global_store:
            _leave_out(name)
        for key, store in data.node_items():
            yield from _store_arrays(store, key, None)
        for key, store in data.edge_items():
            yield from _store_arrays(store, None, type_name(key))
    elif pyg and isinstance(data, pyg.Data):
        yield from _store_arrays(data.stores[0], NODE, EDGE)
    elif isinstance(data, Mapping):
        yield from data.items()
    elif data is not None and not isinstance(data, str | os.PathLike):
        raise TypeError(f"data must be a Data, a HeteroData, a dict or a path, not {type(data)}")


def _store_arrays(
    store: Any, node_type: str | None, edge_type: str | None
) -> Iterator[tuple[str, ArrayLike]]:
    """The arrays of a PyG storage, which holds nodes, edges or both, by their full names."""
    if "adj_t" in store and "edge_index" not in store:
        raise ValueError("the graph needs an edge_index, and has only an adj_t")
    if node_type and store.num_nodes is not None:
        yield f"{node_type}.num_nodes", np.array(store.num_nodes, np.int64)
    for name, value in store.items():
        is_array = is_tensor(value) or (
            isinstance(value, np.ndarray) and value.dtype.kind in "biufMm"
        )
        if name == "num_nodes":
            continue
        if is_array and "." in name:
            raise ValueError(f"rename the attribute {name!r}: a dot parts a type from a name")
        if name.endswith("_idx") and f"{name.removesuffix('_idx')}_mask" in store:
            logger.warning(f"{name} is left out: the mask of the same name gives that node set")
        elif is_array and node_type and name.endswith("_idx"):
            if edge_type and _is_by_edge(store, name):
                logger.warning(f"{name} is taken for a node set; rename it if it is an attribute")
            yield f"{node_type}.{name}", value
        elif is_array and edge_type and (name == "edge_index" or _is_by_edge(store, name)):
            yield f"{edge_type}.{name}", value
        elif is_array and node_type and store.is_node_attr(name) and len(value) == store.num_nodes:
            yield f"{node_type}.{name}", value
        else:
            _leave_out(name)


def _is_by_edge(store: Any, name: str) -> bool:
    """To PyG, an edge_label_index that has a column for each edge is an edge attribute too."""
    return store.is_edge_attr(name) and len(store[name]) == store.num_edges


def _leave_out(name: str) -> None:
    logger.warning(f"{name} is left out: it is not an array with a row for each node or edge")
