"""The inputs and tables of the sections that partition `large` on several ranks."""

from pathlib import Path

import numpy as np
from figures import Section, digits, markdown, spread

SHARDS = 16
SCALE_RANKS = (2, 4, 8, 16)


def as_csv(rows: np.ndarray) -> bytes:
    """Rows of whole numbers, much faster than np.savetxt."""
    powers = 10 ** np.arange(len(str(rows.max())) - 1, -1, -1, dtype=np.int32)
    leading = rows.astype(np.int32)[..., None] // powers
    text = np.full((*rows.shape, len(powers) + 1), ord(","), np.uint8)
    text[..., :-1] = leading % 10 + ord("0")
    text[:, -1, -1] = ord("\n")
    is_kept = np.ones(text.shape, bool)
    is_kept[..., :-2] = leading[..., :-1] > 0
    return text[is_kept].tobytes()


def inputs(arrays: Path) -> dict[str, list[object]]:
    """The options that read the graph from arrays, and with its edges in text."""
    shards = arrays.with_name(f"{arrays.name}-shards")
    if not shards.exists():
        (partial := shards.with_suffix(".partial")).mkdir(exist_ok=True)
        edges = np.load(arrays / "edge_index.npy", mmap_mode="r").T
        for number, rows in enumerate(np.array_split(edges, SHARDS)):
            (partial / f"{number:02}.csv").write_bytes(b"src,dst\n" + as_csv(rows))
        partial.rename(shards)
    nodes = ["node-attr", f"x={arrays}/x.npy", "node-attr", f"y={arrays}/y.npy"]
    nodes += ["node-set", f"train={arrays}/train_idx.npy"]
    return {
        "arrays": ["edges", arrays / "edge_index.npy", *nodes],
        "CSV shards": ["edges", shards, *nodes],
    }


def fine_map(arrays: Path) -> Path:
    """Whole communities, in a part for each of the most ranks."""
    path = arrays.with_name(f"{arrays.name}-map.npy")
    np.save(path, np.load(arrays / "y.npy") % SCALE_RANKS[-1])
    return path


def speed_table(section: Section) -> str:
    def cells(row: str) -> list[str]:
        times = (section.values(row, ranks, "median_ms") for ranks in ("1", "2"))
        seconds = [spread([ms / 1e3 for ms in runs], " s") for runs in times]
        ratios = (spread(section.ratios(row, name, "1"), "x") for name in ("2", "limit"))
        return [row, *seconds, *ratios]

    header = ["From", "One process", "2 ranks", "Speed-up", "Limit"]
    return markdown(header, map(cells, section.rows))


def scale_table(section: Section) -> str:
    def cells(row: str, field: str) -> list[str]:
        return [f"{digits(section.values(row, str(n), field)[0])} MiB" for n in SCALE_RANKS]

    fields = {"read": "read_mib", "peak memory": "peak_rss_mib"}
    return markdown(
        ["The most on a rank", *(f"{ranks} ranks" for ranks in SCALE_RANKS)],
        ([f"{row}: {name}", *cells(row, fields[name])] for row in section.rows for name in fields),
    )
