"""Taking over a folder that torch_geometric.distributed.Partitioner wrote."""

import json
import pathlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _torch_file
from ._arrays import Array, ArrayLike
from ._ffi import Path, logger
from ._partition import partition
from ._schema import EDGE, NODE, type_name


def import_pyg(
    root: Path, out: Path, *, extra: Mapping[str, ArrayLike] | None = None, **options: Any
) -> None:
    """Write a Partitioner folder to out as a data set, with the same ids and the same owners.

    The whole graph passes through memory. extra adds or replaces arrays by name, such as the
    labels and splits that Partitioner leaves out. The options are those of partition().
    """
    try:
        folder = _Folder(pathlib.Path(root))
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{root} is not as PyG's Partitioner writes it: {error!r}") from error
    arrays = folder.arrays
    for name, values in (extra or {}).items():
        for replaced in (name, f"{NODE}.{name}", f"{EDGE}.{name}"):
            arrays.pop(replaced, None)
        arrays[name] = values
    if folder.is_hetero:
        _note_padding(arrays, extra or {})
    partition(arrays, out, folder.parts, owners=folder.owners, **options)


class _Folder:
    """The whole graph of a Partitioner folder, as named arrays in the order of their ids."""

    def __init__(self, root: pathlib.Path) -> None:
        self._root = root
        meta = json.loads((root / "META.json").read_text(encoding="utf-8"))
        self.parts: int = meta["num_parts"]
        self.is_hetero: bool = meta["is_hetero"]
        self.arrays: dict[str, ArrayLike] = {}
        self.owners: dict[str, Array] = {}

        nodes = self._load("node_feats.pt", NODE)
        for name in meta["node_types"] if self.is_hetero else [NODE]:
            self._add_nodes(name, [part.get(name, {}) for part in nodes])
        graphs, edges = self._load("graph.pt", EDGE), self._load("edge_feats.pt", EDGE)
        first_id = 0  # Edge ids run on from one type to the next.
        for name in map(type_name, map(tuple, meta["edge_types"])) if self.is_hetero else [EDGE]:
            rows = [part.get(name, {}) for part in edges]
            first_id += self._add_edges(name, [part[name] for part in graphs], rows, first_id)

    def _load(self, file: str, only_type: str) -> list[dict[str, Any]]:
        """Each part's file, by type."""
        paths = [self._root / f"part_{part}" / file for part in range(self.parts)]
        parts: list[Any] = [_torch_file.load(path) if path.exists() else {} for path in paths]
        missing = [path for path in paths if not path.exists()]
        if missing and (file == "graph.pt" or len(missing) < len(paths)):
            raise FileNotFoundError(f"{missing[0]} is missing")
        if not self.is_hetero:
            return [{only_type: part} for part in parts]
        return [{type_name(key): value for key, value in part.items()} for part in parts]

    def _add_nodes(self, name: str, parts: list[dict[str, Any]]) -> None:
        file = f"node_map/{name}.pt" if self.is_hetero else "node_map.pt"
        self.owners[name] = _torch_file.load(self._root / file)
        self.arrays[f"{name}.num_nodes"] = np.array(len(self.owners[name]))
        if not any(parts):
            return
        # global_id runs on from one type to the next, and id does not.
        ids = [part["id" if self.is_hetero else "global_id"] for part in parts]
        self._add_rows(name, ids, [part["feats"] for part in parts])
        if "time" in parts[0]:  # Every part has the whole of it.
            self.arrays[f"{name}.time"] = parts[0]["time"]

    def _add_edges(
        self, name: str, graphs: list[dict[str, Any]], parts: list[dict[str, Any]], first_id: int
    ) -> int:
        ids = [graph["edge_id"] - first_id for graph in graphs]
        ends = [np.stack((graph["row"], graph["col"]), axis=1) for graph in graphs]
        self.arrays[f"{name}.edge_index"] = self._in_id_order(name, ids, ends).T
        rows = [{**part.get("feats", {}), "edge_time": part.get("edge_time")} for part in parts]
        self._add_rows(name, ids, rows)
        return sum(map(len, ids))

    def _add_rows(self, name: str, ids: list[Array], parts: list[dict[str, Any]]) -> None:
        for attr, first in parts[0].items():
            if first is not None:
                rows = [part[attr] for part in parts]
                self.arrays[f"{name}.{attr}"] = self._in_id_order(f"{name}.{attr}", ids, rows)

    def _in_id_order(self, what: str, ids: list[Array], rows: list[Array]) -> Array:
        order = np.concatenate(ids)
        if not np.array_equal(np.sort(order), np.arange(len(order))):
            raise ValueError(f"the parts of {self._root} do not hold each id of {what} once")
        if list(map(len, ids)) != list(map(len, rows)):
            raise ValueError(f"the parts of {self._root} have not a row of {what} for each id")
        whole = np.empty((len(order), *rows[0].shape[1:]), rows[0].dtype)
        for part_ids, part_rows in zip(ids, rows, strict=True):
            whole[part_ids] = part_rows
        return whole


def _note_padding(arrays: dict[str, Any], replaced: Mapping[str, Any]) -> None:
    """The files do not say how wide an attribute was, so zeros can only be pointed out."""
    for name, array in arrays.items():
        padded = name.endswith((".x", ".edge_attr")) and name not in replaced
        if padded and array.ndim == 2 and array.size and not array[:, -1].tobytes().strip(b"\0"):
            logger.warning(
                f"{name} ends in a column of zeros: Partitioner pads every type to the widest. "
                f"It is kept; pass extra={{{name!r}: array}} to replace it"
            )
