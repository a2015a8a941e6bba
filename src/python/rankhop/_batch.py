"""A sampled batch, as NumPy arrays over the library's own memory."""

import os
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._arrays import DTYPES, Array, view
from ._blocks import Block, Layout, by_layer, check_unedited, checksum, layers
from ._ffi import CData, address, c_text, check, ffi, lib, output
from ._plan import Plan
from ._schema import EDGE, GRAPH, NODE, TypeName, end_types, type_name

_INT64 = np.dtype(np.int64)
_GRAPH_TEXT, _NODE_TEXT = c_text(GRAPH), c_text(NODE)


class _Memory:
    """Gives the arrays of a C batch lives of their own, so that one that is kept keeps no other."""

    def __init__(self, pointer: CData) -> None:
        self._batch = pointer

    def take(self, data: CData, shape: Sequence[int], dtype: np.dtype[Any] = _INT64) -> Array:
        """An array with a row for each node or edge, which is not copied."""
        cell = ffi.new("rh_batch_array **")
        check(lib.rh_batch_detach(self._batch, data, cell))
        process, getpid, end = os.getpid(), os.getpid, lib.rh_batch_array_release
        is_finalizing = sys.is_finalizing

        def release(_data: CData) -> None:
            # A forked child may find the lock held for ever. At exit, an allocator may be gone.
            if getpid() == process and not is_finalizing():
                end(cell)

        return view(ffi.gc(ffi.cast("char *", data), release), shape, dtype)

    def copy(self, data: CData, shape: Sequence[int], dtype: np.dtype[Any] = _INT64) -> Array:
        """An array with a row for each seed."""
        return view(ffi.cast("char *", data), shape, dtype).copy()


class Batch:
    """Seeds, their sampled neighbourhood and its rows, under the names of PyG's fields.

    batch["user"].x is a field of one type, and batch.x the field of the only type that has it.
    The arrays stay valid as long as they are referred to, even past the world's end.
    """

    def __init__(
        self, plan: Plan, pointer: CData, label_ndim: int, node_labels: Array | None = None
    ) -> None:
        try:
            self._read(plan, pointer, label_ndim, node_labels)
        finally:
            lib.rh_batch_release(address(pointer))

    def _read(self, plan: Plan, pointer: CData, label_ndim: int, node_labels: Array | None) -> None:
        memory = _Memory(pointer)
        info = lib.rh_batch_describe(pointer)
        #: Sampling the same seeds with this key gives the same batch.
        self.key: int = info.key
        #: Its place in this rank's epoch.
        self.step: int = info.step
        #: Its seeds, which are none on a rank that has run out.
        self.seed_count: int = info.seed_count
        #: The seeds of this step over all ranks, to scale a summed loss by.
        self.step_seed_count: int = info.step_seed_count
        self._edge_types = plan.edge_types
        self._whole_graphs = plan.whole_graphs
        if plan.whole_graphs:
            self._read_graphs(memory, pointer, plan, node_labels)
            return
        #: The fields of each node and edge type.
        self.fields = {name: _nodes(memory, pointer, name, plan) for name in plan.node_types}
        self.fields |= {name: _edges(memory, pointer, name, plan) for name in plan.edge_types}
        self._degrees = (plan.degrees, plan.degree_weight_attr)
        self._layouts, self._no_blocks = _layouts(memory, pointer, self.fields, plan)

        counts = {name: len(f.get("n_id", f.get("e_id", ()))) for name, f in self.fields.items()}
        self._rows: dict[tuple[str, str], Array] = {}  # A field of the seeds may replace one.
        self._fetched = _fetched(memory, pointer, self.fields, plan)
        for index, attr in enumerate(plan.attrs):
            if (attr.type, attr.name) not in plan.hidden:
                is_partial = (attr.type, attr.name) in plan.cached
                count = len(self._fetched[attr.type][1]) if is_partial else counts[attr.type]
                shape = (count, *attr.row_shape)
                rows = memory.take(lib.rh_batch_rows(pointer, index), shape, attr.dtype)
                self.fields[attr.type][attr.name] = self._rows[attr.type, attr.name] = rows

        if plan.sample_fn is not None:
            for (type, name), values in plan.sample_fn.attached.pop(info.key, {}).items():
                self.fields[type][name] = values

        seeds = self.fields[plan.seed_type]
        seeds["input_id"] = memory.copy(info.input_id, [info.seed_count])
        if not info.links:
            seeds["batch_size"] = info.seed_count
            seeds |= _times(memory, info, "seed_time", info.seed_count)
            if node_labels is not None:
                seeds["seed_label"] = node_labels[seeds["input_id"]]
        elif plan.negatives == "triplet":
            _add_triplets(memory, info, *(self.fields[end] for end in end_types(plan.seed_type)))
        else:
            seeds["edge_label_index"] = memory.copy(
                info.links.edge_label_index, (2, info.links.count)
            )
            seeds |= _times(memory, info, "edge_label_time", info.links.count)
        if info.links and info.links.label_dtype and (label_ndim or plan.negatives == "binary"):
            seeds["edge_label"] = _labels(memory, info, label_ndim)
        if plan.relation_attr is not None:
            count = max(info.links.count, info.seed_count)
            seeds["edge_label_type"] = memory.copy(info.links.edge_label_type, [count])

    def _read_graphs(
        self, memory: _Memory, pointer: CData, plan: Plan, labels: Array | None
    ) -> None:
        self._degrees, self._fetched, self._rows = (False, None), {}, {}
        self._layouts, self._no_blocks = {}, "a batch of whole graphs has no blocks"
        counts, own = _graphs(memory, pointer, plan, self.seed_count)
        self.fields = {name: {} for name in own}
        for index, attr in enumerate(plan.attrs):
            shape = (counts[attr.type], *attr.row_shape)
            rows = memory.take(lib.rh_batch_rows(pointer, index), shape, attr.dtype)
            self.fields[attr.type][attr.name] = self._rows[attr.type, attr.name] = rows
        for name, fields in own.items():
            self.fields[name] |= fields
        if labels is not None:
            self.fields[GRAPH]["seed_label"] = labels[own[GRAPH]["input_id"]]

    def __copy__(self) -> "Batch":
        """The default probes for methods through __getattr__, which shows in small batches."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getitem__(self, type: TypeName) -> SimpleNamespace:
        return SimpleNamespace(**self.fields[type_name(type, self._edge_types)])

    def __getattr__(self, name: str) -> Any:
        owners = [type for type, fields in vars(self).get("fields", {}).items() if name in fields]
        if not owners:
            raise AttributeError(f"the batch has no field {name!r}")
        if len(owners) > 1:
            raise AttributeError(f"several types have {name}: write batch[{owners[0]!r}].{name}")
        return self.fields[owners[0]][name]

    def __repr__(self) -> str:
        types = "; ".join(f"{name}: {', '.join(fields)}" for name, fields in self.fields.items())
        return f"<rankhop.Batch of {self.seed_count} seeds; {types}>"


def blocks(batch: Batch) -> list[Any]:
    """A Block of arrays for each layer of a model, input layer first.

    Unless the graph has just one node type and one edge type, each layer has a dict of Blocks by
    edge type.
    """
    if not isinstance(batch, Batch):
        raise TypeError(f"expected a rankhop.Batch, not {type(batch).__name__}; see rankhop.pyg")
    if batch._no_blocks:
        raise ValueError(batch._no_blocks)
    typed = {}
    for name, layout in batch._layouts.items():
        edge_index = batch.fields[name].get("edge_index")
        check_unedited(edge_index, layout, name)
        typed[name] = [Block(*fields) for fields in layers(edge_index, layout[0], layout)]
    return typed.popitem()[1] if len(batch.fields) == 2 else by_layer(typed)


def _layouts(
    memory: _Memory, batch: CData, fields: dict[str, dict[str, Any]], plan: Plan
) -> tuple[dict[str, Layout], str | None]:
    """The layout of each edge type, or else why the batch has no blocks."""
    if plan.sample_fn is not None:
        return {}, "the batch has no blocks, as a sample_fn made it"
    if not plan.hops or not plan.edge_types:
        return {}, "the batch has no blocks, as it was sampled with no hops or no edge types"
    layouts, block = {}, ffi.new("rh_block *")
    for name in plan.edge_types:
        try:
            check(lib.rh_batch_get_block(batch, c_text(name), 0, block))
        except ValueError as error:
            return {}, str(error)
        sources, targets = (list(fields[end]["num_sampled_nodes"]) for end in end_types(name))
        row_ptr = memory.take(block.row_ptr, [block.num_targets + 1])
        edge_index, edges = fields[name]["edge_index"], list(fields[name]["num_sampled_edges"])
        layouts[name] = (row_ptr, checksum(edge_index), sources, targets, edges)
    return layouts, None


def _fetched(
    memory: _Memory, batch: CData, fields: dict[str, dict[str, Any]], plan: Plan
) -> dict[str, tuple[Array, Array]]:
    """For each type with rows on a device, its nodes and the positions of those that are not."""
    found = {}
    for name in {type for type, _ in plan.cached}:
        nodes = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, c_text(name))
        found[name] = fields[name]["n_id"], memory.take(nodes.fetched, [nodes.fetched_count])
    return found


def _nodes(memory: _Memory, batch: CData, name: str, plan: Plan) -> dict[str, Any]:
    nodes = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, c_text(name))
    fields = {
        "n_id": memory.take(nodes.n_id, [nodes.count]),
        "num_sampled_nodes": ffi.unpack(nodes.num_sampled, plan.hops + 1),
    }
    if plan.disjoint:
        fields["batch"] = memory.take(nodes.batch, [nodes.count])
    if plan.ppr:
        fields["ppr_index"] = memory.copy(nodes.ppr_index, (2, nodes.ppr_count))
        fields["ppr_score"] = memory.copy(nodes.ppr_score, [nodes.ppr_count], np.dtype(np.float32))
    return fields


def _edges(memory: _Memory, batch: CData, name: str, plan: Plan) -> dict[str, Any]:
    edges = output("rh_batch_edges *", lib.rh_batch_get_edges, batch, c_text(name))
    fields: dict[str, Any] = {}
    # PageRank draws no edges, and an empty edge_index would let a model run without any.
    if not (plan.ppr and plan.directional):
        fields["edge_index"] = memory.take(edges.edge_index, (2, edges.count))
        fields["e_id"] = memory.take(edges.e_id, [edges.count])
    if plan.directional and not plan.ppr:
        fields["num_sampled_edges"] = [edges.num_sampled[hop] for hop in range(plan.hops)]
    if name in plan.label_types:
        fields["edge_label_index"] = memory.copy(edges.edge_label_index, (2, edges.label_count))
        fields["label_id"] = memory.copy(edges.label_id, [edges.label_count])
    if plan.degrees:
        expanded = c_text(end_types(name)[0 if plan.out else 1])
        targets = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, expanded)
        fields["degrees"] = memory.take(edges.degrees, (targets.count, 3), np.dtype(np.float64))
    return fields


def _graphs(
    memory: _Memory, batch: CData, plan: Plan, count: int
) -> tuple[dict[str, int], dict[str, dict[str, Any]]]:
    """For each type in a batch of whole graphs, its rows and the fields that are no attributes."""
    graphs = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, _GRAPH_TEXT)
    nodes = output("rh_batch_nodes *", lib.rh_batch_get_nodes, batch, _NODE_TEXT)
    counts = {GRAPH: count, NODE: nodes.count}
    fields = {
        GRAPH: {
            "graph_id": memory.copy(graphs.n_id, [count]),
            "input_id": memory.copy(lib.rh_batch_describe(batch).input_id, [count]),
        },
        NODE: {
            "batch": memory.take(nodes.batch, [nodes.count]),
            "ptr": memory.copy(nodes.ptr, [count + 1]),
        },
    }
    if plan.with_ids:
        fields[NODE]["n_id"] = memory.take(nodes.n_id, [nodes.count])
    if plan.edge_types:
        edges = output("rh_batch_edges *", lib.rh_batch_get_edges, batch, ffi.NULL)
        counts[EDGE] = edges.count
        fields[EDGE] = {
            "edge_index": memory.take(edges.edge_index, (2, edges.count)),
            "edge_ptr": memory.copy(edges.ptr, [count + 1]),
        }
        if plan.with_ids:
            fields[EDGE]["e_id"] = memory.take(edges.e_id, [edges.count])
    return counts, fields


def _times(memory: _Memory, info: CData, field: str, count: int) -> dict[str, Any]:
    if not info.seed_time:
        return {}
    return {field: memory.copy(info.seed_time, [count], DTYPES[info.time_dtype])}


def _labels(memory: _Memory, info: CData, ndim: int) -> Array:
    links = info.links
    count = max(links.count, info.seed_count)
    shape = (count, links.label_width) if ndim > 1 else (count,)
    return memory.copy(links.edge_label, shape, DTYPES[links.label_dtype])


def _add_triplets(
    memory: _Memory, info: CData, sources: dict[str, Any], targets: dict[str, Any]
) -> None:
    count, each = info.seed_count, info.links.negatives_per_seed
    sources["src_index"] = memory.copy(info.links.src_index, [count])
    targets["dst_pos_index"] = memory.copy(info.links.dst_pos_index, [count])
    shape = (count,) if each == 1 else (count, each)
    targets["dst_neg_index"] = memory.copy(info.links.dst_neg_index, shape)
    for fields in (sources, targets):
        fields |= _times(memory, info, "seed_time", count)
