"""Taking over a folder that dgl.distributed.partition_graph wrote."""

import json
import pathlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Array, ArrayLike, to_array, to_ids
from ._ffi import Path
from ._partition import partition
from ._schema import EDGE, NODE, is_edge_type

# DGL's names for what the user left unnamed. A node type's name here cannot begin with _.
_UNNAMED = {"_N": NODE, "_E": "to", "_U": "U", "_V": "V"}
# Names that partition() would take for something other than an attribute.
_RESERVED = ("edge_index", "num_nodes")


def import_dgl(
    config: Path,
    out: Path,
    *,
    mapping: tuple[Any, Any] | None = None,
    rename: Mapping[str, str | None] | None = None,
    extra: Mapping[str, ArrayLike] | None = None,
    **options: Any,
) -> None:
    """Write DistDGL's partitions to out as a data set, with the same ids and the same owners.

    config is their JSON file, or the folder that holds it. It needs DGL, and the whole graph passes
    through memory. The ids are those that DistGraph has for each type; with mapping, the result of
    partition_graph(return_mapping=True), they are those of the original graph. rename gives
    attributes other names, as in {"feat": "x"} or for one type {"user.feat": "x"}, or with None
    leaves them out. extra adds or replaces arrays by name. The options are those of partition().
    """
    try:
        import dgl.distributed
    except ImportError as error:
        raise ImportError(f"import_dgl reads DGL's files with DGL itself: {error}") from error

    path = _find_config(pathlib.Path(config))
    try:
        folder = _Folder(path, mapping, rename or {})
        for part in range(folder.parts):
            folder.check_files(part)
            folder.add_part(part, *dgl.distributed.load_partition(str(path), part)[:3])
    except (KeyError, IndexError, AssertionError, json.JSONDecodeError, dgl.DGLError) as error:
        raise ValueError(f"{path} is not as DGL's partition_graph writes it: {error!r}") from error
    arrays = folder.finish()
    for name, values in (extra or {}).items():
        arrays.pop(f"{EDGE if name.startswith('edge_') else NODE}.{name}", None)
        arrays[name] = values
    partition(arrays, out, folder.parts, owners=folder.owners, **options)


def _find_config(path: pathlib.Path) -> pathlib.Path:
    found = sorted(path.glob("*.json")) if path.is_dir() else [path]
    if len(found) != 1:
        names = ", ".join(each.name for each in found) or "no JSON file"
        raise ValueError(f"{path} holds {names}; name the one that partition_graph wrote")
    return found[0]


class _Type:
    """A node or edge type. DGL numbers all types together, in a range for each type and part."""

    def __init__(self, key: str, ranges: list[Any], original: Any) -> None:
        self.key = key
        self.name = "__".join(_UNNAMED.get(word, word) for word in key.split(":"))
        if not isinstance(ranges[0], list):  # Older files list only the ends.
            ranges = list(zip([0, *ranges[:-1]], ranges, strict=True))
        self.starts, self.ends = np.array(ranges, np.int64).T
        self.firsts = np.concatenate(([0], np.cumsum(self.ends - self.starts)))
        self.count = int(self.firsts[-1])
        #: The ids to give, in the order of DistGraph's.
        self.ids = np.arange(self.count) if original is None else to_ids(original)
        if original is not None and not np.array_equal(np.sort(self.ids), np.arange(self.count)):
            raise ValueError(f"mapping does not hold each of the {self.count} ids of {key} once")

    def ids_in(self, part: int) -> Array:
        return self.ids[self.firsts[part] : self.firsts[part + 1]]

    def ids_of(self, numbers: Array) -> Array:
        parts = np.minimum(np.searchsorted(self.ends, numbers, "right"), len(self.ends) - 1)
        if ((numbers < self.starts[parts]) | (numbers >= self.ends[parts])).any():
            raise ValueError(f"an edge has an end outside the ranges of {self.key} in node_map")
        return self.ids[numbers - self.starts[parts] + self.firsts[parts]]


def _types(ranges: dict[str, list[Any]], original: Any) -> dict[str, _Type]:
    given = original if isinstance(original, Mapping) else dict.fromkeys(ranges, original)
    given = {key if isinstance(key, str) else ":".join(key): ids for key, ids in given.items()}
    if missing := ranges.keys() - given.keys():
        raise ValueError(f"mapping lacks the ids of {', '.join(sorted(missing))}")
    types = {key: _Type(key, each, given[key]) for key, each in ranges.items()}
    if len({type.name for type in types.values()}) < len(types):
        raise ValueError(f"two of the types {', '.join(types)} would get the same name")
    return types


class _Folder:
    """The whole graph, filled in part by part, as named arrays in the order of their ids."""

    def __init__(self, config: pathlib.Path, mapping: Any, rename: Mapping[str, Any]) -> None:
        self._config, self._rename = config, rename
        self._meta = json.loads(config.read_text(encoding="utf-8"))
        if mapping is not None and not (isinstance(mapping, tuple | list) and len(mapping) == 2):
            raise TypeError("mapping must be the pair that partition_graph returns: nodes, edges")
        self.parts: int = self._meta["num_parts"]
        self._nodes = _types(self._meta["node_map"], mapping[0] if mapping else None)
        self._edges = _types(self._meta["edge_map"], mapping[1] if mapping else None)
        self._arrays: dict[str, Array] = {}
        self._rows_missing: dict[str, int] = {}
        self._old_names: dict[str, str] = {}
        self._unused_renames = set(rename)
        self.owners: dict[str, Array] = {}
        for type in self._nodes.values():
            if is_edge_type(type.name):
                raise ValueError(f"the node type {type.name!r} has __, which parts an edge type")
            self.owners[type.name] = np.empty(type.count, np.int64)
            self.owners[type.name][type.ids] = np.repeat(range(self.parts), np.diff(type.firsts))
        for key, type in self._edges.items():
            if key.count(":") != 2:
                raise ValueError(
                    f"{config} names the edge type {key!r} without its ends; bring it up to date "
                    "with DGL's tools/change_etype_to_canonical_etype.py"
                )
            self._arrays[f"{type.name}.edge_index"] = np.empty((2, type.count), np.int64)

    def check_files(self, part: int) -> None:
        for field in ("part_graph", "node_feats", "edge_feats"):
            path = self._config.parent / self._meta[f"part-{part}"][field]
            if not path.exists():
                raise FileNotFoundError(f"{path} is missing; gather all parts in one folder")

    def add_part(self, part: int, graph: Any, node_rows: Any, edge_rows: Any) -> None:
        self._add_edges(part, graph)
        for types, rows in ((self._nodes, node_rows), (self._edges, edge_rows)):
            for key, values in rows.items():
                # Both TYPE and NAME may have a slash of their own.
                owners = [each for each in types if key.startswith(f"{each}/")]
                type = max(owners, key=len, default=key)
                self._add_rows(part, types[type], key[len(type) + 1 :], to_array(values))

    def _add_edges(self, part: int, graph: Any) -> None:
        """A part also holds copies of other parts' edges, whose numbers are outside its ranges."""
        nodes, edges = to_ids(graph.ndata["_ID"]), to_ids(graph.edata["_ID"])
        ends = graph.formats(["coo", "csr", "csc"]).edges(order="eid")
        for key, type in self._edges.items():
            own = np.flatnonzero((edges >= type.starts[part]) & (edges < type.ends[part]))
            places, ids = edges[own] - type.starts[part], type.ids_in(part)
            if len(own) != len(ids) or not np.bincount(places, minlength=len(ids)).all():
                raise ValueError(f"part {part} of {self._config} lacks edges of {key} that it owns")
            edge_index = self._arrays[f"{type.name}.edge_index"]
            for row, end, name in zip(edge_index, ends, key.split(":")[::2], strict=True):
                row[ids[places]] = self._nodes[name].ids_of(nodes[to_ids(end)[own]])

    def _add_rows(self, part: int, type: _Type, attr: str, rows: Array) -> None:
        typed = f"{type.name}.{attr}"
        new = self._rename.get(typed, self._rename.get(attr, attr))
        self._unused_renames -= {typed, attr}
        if new is None:
            return
        name, ids = f"{type.name}.{new}", type.ids_in(part)
        if "." in new or new in _RESERVED or new.endswith("_idx"):
            raise ValueError(f"{new!r} cannot name an attribute; pass rename={{{attr!r}: ...}}")
        if self._old_names.setdefault(name, attr) != attr:
            raise ValueError(f"rename gives {self._old_names[name]} and {attr} the same name")
        if name not in self._arrays:
            self._arrays[name] = np.empty((type.count, *rows.shape[1:]), rows.dtype)
            self._rows_missing[name] = type.count
        whole = self._arrays[name]
        if rows.shape != (len(ids), *whole.shape[1:]) or rows.dtype != whole.dtype:
            raise ValueError(
                f"part {part} of {self._config} has {type.key}/{attr} as {rows.dtype}{rows.shape}, "
                f"and should have {whole.dtype}{(len(ids), *whole.shape[1:])}"
            )
        whole[ids] = rows
        self._rows_missing[name] -= len(ids)

    def finish(self) -> dict[str, ArrayLike]:
        if unknown := self._unused_renames:
            raise ValueError(f"rename: {self._config} has no attribute {min(unknown)!r}")
        arrays: dict[str, ArrayLike] = dict(self._arrays)
        for name, missing in self._rows_missing.items():
            if missing:
                raise ValueError(f"some parts of {self._config} lack {name}")
            # DGL saves booleans as bytes.
            rows = self._arrays[name]
            if name.endswith("_mask") and rows.dtype == np.uint8 and rows.max(initial=0) <= 1:
                arrays[name] = rows.view(np.bool_)
        for type in self._nodes.values():
            arrays[f"{type.name}.num_nodes"] = np.array(type.count)
        return arrays
