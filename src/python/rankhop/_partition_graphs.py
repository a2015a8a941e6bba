"""Writing many small graphs as one data set, each whole in its part."""

import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from ._arrays import Array, ArrayLike, bfloat16, convert, dtype_code, is_tensor, to_array, to_ids
from ._ffi import Path, logger
from ._partition import check_options, run_job
from ._schema import CONCATENATED, EDGE, GRAPH, HAS_NUM_NODES, NODE, RESERVED

_HEADER_BYTES = 512
_USUAL_TYPES = {"x": NODE, "pos": NODE, "edge_attr": EDGE, "edge_weight": EDGE}
_BATCH_FIELDS = ("batch", "ptr", "edge_ptr", "graph_id")


def partition_graphs(
    graphs: Any,
    out: Path,
    parts: int,
    *,
    sets: Mapping[str, ArrayLike] | None = None,
    exclude_keys: Collection[str] = (),
    **options: Any,
) -> None:
    """Write many graphs to the folder out, each whole in one part. One process calls it.

    graphs is any iterable of PyG Data, which is read once and never held in memory; a dict of
    arrays with the offsets ptr and edge_ptr; or the path of an OGB or TUDataset folder. sets names
    lists or masks of graphs, such as {"train": ids}. exclude_keys are the attributes of a Data to
    leave out. The options are those of `rankhop partition`, spelled as for partition().
    """
    if isinstance(exclude_keys, str):
        raise TypeError(f"exclude_keys is a list of names, such as [{exclude_keys!r}]")
    options = {"parts": parts, **options, "graphs": True}
    arrays = {_set_array(name): _members(each) for name, each in (sets or {}).items()}
    if isinstance(graphs, str | os.PathLike | Mapping):
        if exclude_keys:
            raise ValueError("exclude_keys is for an iterable of Data")
        run_job(graphs, out, options, None, {}, [], arrays)
        return

    check_options(options)  # Before the graphs are read, which may take hours.
    if not options.get("force") and os.path.isfile(os.path.join(out, "meta.h5")):
        raise FileExistsError(f"{out} exists; pass force=True to replace it")
    parent, name = os.path.split(os.path.abspath(out))
    os.makedirs(parent, exist_ok=True)
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory("", f".{name}.graphs-", parent))
        stream = _Stream(stack, folder, set(exclude_keys))
        stream.read(graphs)
        settings, markers = stream.finish()
        arrays |= {f"{GRAPH}.{marker}_idx": np.empty(0, np.int64) for marker in markers}
        run_job(None, out, options, None, {}, settings, arrays)


def _set_array(name: str) -> str:
    if "." in name:
        raise ValueError(f"rename the set {name!r}: a dot parts a type from a name")
    if name.startswith(RESERVED):
        raise ValueError(f"rename the set {name!r}: names that begin with {RESERVED} are reserved")
    return f"{GRAPH}.{name}_idx"


def _members(given: ArrayLike) -> Array:
    array = to_array(given)
    return array if array.dtype == np.bool_ else to_ids(array)


class _File:
    """A .npy file that grows, and gets its header last."""

    def __init__(self, stack: ExitStack, path: str) -> None:
        self.path = path
        self.file: IO[bytes] = stack.enter_context(open(path, "w+b"))  # noqa: SIM115
        self.file.write(bytes(_HEADER_BYTES))

    def finish(self, dtype: np.dtype[Any], shape: tuple[int, ...]) -> str:
        text = repr({"descr": dtype.str, "fortran_order": False, "shape": shape})
        size = _HEADER_BYTES - 10
        self.file.seek(0)
        self.file.write(b"\x93NUMPY\1\0" + size.to_bytes(2, "little"))
        self.file.write(text.ljust(size - 1).encode() + b"\n")
        self.file.close()
        return self.path


class _Column:
    """One attribute of every graph, joined along the first dimension as in a batch.

    One graph may not show whether its rows are the nodes', the edges' or its own. So it keeps the
    types that every graph so far allows. Any that remain give the same batches.
    """

    def __init__(self, name: str, first: Array, file: _File) -> None:
        self.name, self.file = name, file
        self.dtype, self.shape = first.dtype, first.shape
        self.rows = 0
        by_name = [EDGE, NODE] if "edge" in name else [NODE, EDGE]
        self.types = [GRAPH, *by_name] if first.shape[:1] == (1,) else [*by_name, GRAPH]
        if first.ndim == 0:
            self.types = [GRAPH]
        elif name in _USUAL_TYPES:
            self.types = [_USUAL_TYPES[name]]

    def add(self, array: Array, nodes: int, edges: int | None) -> None:
        name, shape = self.name, array.shape
        if array.dtype != self.dtype:
            raise TypeError(f"its {name} is {array.dtype}, but graph 0's is {self.dtype}")
        # Like torch.cat(), take the tensor of an empty list for no rows of any shape.
        if shape == (0,) and self.shape:
            shape = (0, *self.shape[1:])
        elif shape and self.shape == (0,) and self.rows == 0:
            self.shape = (0, *shape[1:])
        if shape[1:] != self.shape[1:] or len(shape) != len(self.shape):
            raise ValueError(f"its {name} has the shape {shape}, but graph 0's has {self.shape}")
        rows = shape[0] if shape else 1
        allowed = {NODE: nodes, EDGE: edges, GRAPH: self.shape[0] if shape else 1}
        types = [each for each in self.types if allowed[each] == rows]
        if not types:
            wanted = {
                NODE: f"one for each of its {nodes} nodes",
                EDGE: f"one for each of its {edges or 0} edges",
                GRAPH: f"{allowed[GRAPH]}, as every graph before it has",
            }
            choices = ", or ".join(wanted[each] for each in self.types)
            raise ValueError(f"its {name} has {rows} rows, but needs {choices}")
        self.types = types
        self.rows += rows
        # A .npy file has no bfloat16, so that is cast back.
        wide = convert(array, np.dtype(np.float32)) if array.dtype == bfloat16 else array
        self.file.file.write(wide.tobytes())

    @property
    def is_concatenated(self) -> bool:
        """Whether a graph has a row of several, which a batch joins where it would stack them."""
        return self.types[0] == GRAPH and self.shape[:1] not in ((), (1,))

    def settings(self, graphs: int) -> list[tuple[str, str]]:
        shape = (graphs, *self.shape) if self.is_concatenated else (self.rows, *self.shape[1:])
        is_cast = self.dtype == bfloat16
        path = self.file.finish(np.dtype(np.float32) if is_cast else self.dtype, shape)
        option = "edge-attr" if self.types[0] == EDGE else "node-attr"
        casts = [("cast", f"{self.name}=bfloat16")] if is_cast else []
        return [(option, f"{self.types[0]}.{self.name}={path}"), *casts]


class _Stream:
    """Data objects on their way into files of arrays with offsets."""

    def __init__(self, stack: ExitStack, folder: str, excluded: set[str]) -> None:
        self._stack, self._folder, self._excluded = stack, folder, excluded
        self._count = self._nodes = self._edges = 0
        self._names: set[str] = set()
        self._columns: list[_Column] = []
        self._has_num_nodes = False
        self._ptr, self._edge_ptr = self._file("ptr"), self._file("edge_ptr")
        self._sources, self._targets = self._file("edge_index"), self._file("targets")
        self._note_offsets()

    def _file(self, name: str) -> _File:
        return _File(self._stack, os.path.join(self._folder, f"{name}.npy"))

    def _note_offsets(self) -> None:
        self._ptr.file.write(self._nodes.to_bytes(8, sys.byteorder))
        self._edge_ptr.file.write(self._edges.to_bytes(8, sys.byteorder))

    def read(self, graphs: Iterable[Any]) -> None:
        pyg = sys.modules.get("torch_geometric.data")
        if pyg and isinstance(graphs, pyg.Batch):
            graphs = graphs.to_data_list()
        elif pyg and isinstance(graphs, pyg.Data | pyg.HeteroData):
            raise TypeError("graphs must be an iterable of Data; partition() takes one graph")
        for data in graphs:
            try:
                self._add(data)
            except (TypeError, ValueError, IndexError) as error:
                raise type(error)(f"graph {self._count}: {error}") from None
            self._count += 1
        if self._count == 0:
            raise ValueError("there are no graphs")

    def _add(self, data: Any) -> None:
        pyg = sys.modules.get("torch_geometric.data")
        if not pyg or not isinstance(data, pyg.Data):
            raise TypeError(f"it must be a PyG Data, not {type(data).__name__}")
        values = {name: each for name, each in data.items() if name not in self._excluded}
        self._has_num_nodes |= values.pop("num_nodes", None) is not None
        if self._count == 0:
            self._begin(data, values)
        if values.keys() != self._names:
            name = min(values.keys() ^ self._names)
            has = "has {}, unlike" if name in values else "lacks {}, unlike"
            raise ValueError(f"it {has.format(name)} graph 0")
        if (nodes := data.num_nodes) is None or nodes < 0:
            raise ValueError("its number of nodes is unknown; set num_nodes")
        nodes = int(nodes)
        edges = self._add_edges(values["edge_index"], nodes) if "edge_index" in values else None
        for column in self._columns:
            array = _as_array(values[column.name])
            if array is None:
                raise TypeError(f"its {column.name} is no array of numbers, unlike graph 0's")
            column.add(array, nodes, edges)
            if type(data) is not pyg.Data:  # It may have rules of its own, which vary by graph.
                _check_joining(data, column.name, array.ndim)
        if edges is not None and type(data) is not pyg.Data:
            _check_edge_joining(data, nodes)
        self._nodes += nodes
        self._edges += edges or 0
        self._note_offsets()

    def _begin(self, data: Any, values: dict[str, Any]) -> None:
        self._names = set(values)
        if "adj_t" in values and "edge_index" not in values:
            raise ValueError("it needs an edge_index, and has only an adj_t")
        for name, value in values.items():
            array = None if name == "edge_index" else _as_array(value)
            if array is not None:
                _check_attr(name, array)
                file = self._file(f"{len(self._columns)}-{re.sub(r'[^A-Za-z0-9]', '_', name)[:40]}")
                self._columns.append(_Column(name, array, file))
            elif name != "edge_index":
                logger.warning(f"{name} is left out: it is not a number or a dense array of them")

    def _add_edges(self, edge_index: Any, nodes: int) -> int:
        ends = to_ids(edge_index)
        if ends.shape == (0,):
            return 0
        if ends.ndim != 2 or len(ends) != 2:
            raise ValueError(f"its edge_index must have the shape (2, edges), not {ends.shape}")
        if ends.size and int(ends.view(np.uint64).max()) >= nodes:
            edge = np.flatnonzero((ends.view(np.uint64) >= nodes).any(axis=0))[0]
            source, target = ends[:, edge]
            raise IndexError(
                f"its edge {edge}, from {source} to {target}, leaves its {nodes} nodes"
            )
        self._sources.file.write(ends[0].tobytes())
        self._targets.file.write(ends[1].tobytes())
        return int(ends.shape[1])

    def finish(self) -> tuple[list[tuple[str, str]], list[str]]:
        """The options that name the files, and the empty sets that say how PyG joins them."""
        int64, offsets = np.dtype(np.int64), (self._count + 1,)
        settings = [("node-attr", f"{NODE}.ptr={self._ptr.finish(int64, offsets)}")]
        if "edge_index" in self._names:
            self._targets.file.seek(_HEADER_BYTES)
            while block := self._targets.file.read(1 << 20):
                self._sources.file.write(block)
            self._targets.file.truncate(0)
            settings += [
                ("edges", f"{EDGE}={self._sources.finish(int64, (2, self._edges))}"),
                ("edge-attr", f"{EDGE}.edge_ptr={self._edge_ptr.finish(int64, offsets)}"),
            ]
        settings += [each for column in self._columns for each in column.settings(self._count)]
        markers = [CONCATENATED + each.name for each in self._columns if each.is_concatenated]
        return settings, markers + [HAS_NUM_NODES] * self._has_num_nodes


def _as_array(value: Any) -> Array | None:
    """A value as PyG would put it in a batch, or None if that is no dense tensor."""
    torch = sys.modules["torch"]
    if is_tensor(value):
        return to_array(value) if value.layout == torch.strided else None
    if isinstance(value, np.ndarray | np.generic):
        return to_array(value) if value.dtype.kind in "biuf" else None
    return to_array(torch.tensor(value)) if isinstance(value, int | float) else None


def _check_attr(name: str, array: Array) -> None:
    cure = "rename it, or list it in exclude_keys"
    if name in _BATCH_FIELDS or name.startswith(RESERVED) or "." in name or "=" in name:
        raise ValueError(f"an attribute cannot be named {name!r}; {cure}")
    if "index" in name or "batch" in name or name == "face":
        raise ValueError(
            f"PyG's batches shift {name}, which rankhop does only for edge_index; {cure}"
        )
    try:
        dtype_code(array.dtype)
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def _check_joining(data: Any, name: str, ndim: int) -> None:
    """Refuse a subclass of Data that does more to an attribute than join its rows."""
    asked, kind = (name, data[name], data.stores[0]), type(data).__name__
    if np.any(to_array(data.__inc__(*asked))):
        raise ValueError(
            f"{kind}.__inc__ shifts {name}, which rankhop does only for edge_index; write plain "
            "Data, and shift it in the loader's transform"
        )
    if ndim and data.__cat_dim__(*asked) not in (0, -ndim):
        raise ValueError(
            f"{kind}.__cat_dim__ does not join {name} along its first dimension; write plain Data, "
            "with a first dimension to join, such as by unsqueeze(0)"
        )


def _check_edge_joining(data: Any, nodes: int) -> None:
    asked = ("edge_index", data.edge_index, data.stores[0])
    if np.any(to_array(data.__inc__(*asked)) != nodes) or data.__cat_dim__(*asked) not in (1, -1):
        raise ValueError(
            f"{type(data).__name__} has its own rule for joining edge_index, where rankhop shifts "
            "both ends by the number of nodes"
        )
