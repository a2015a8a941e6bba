"""Data sets of many small graphs, as arrays with offsets.

molecules  a million, of 8 to 40 atoms, with the attributes of OGB's: 9 integers for an atom, 3 for
           a bond, and a label. Bonds form a tree and up to 3 rings, and are listed both ways
sizes      20,000 graphs without edges, whose nodes are spread from 10 to 1,000, evenly in logarithm
"""

import numpy as np
from figures import Section, markdown, spread

COUNT, BATCH = 1_000_000, 256


def offsets(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts)])


def make() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    atoms = rng.integers(8, 41, COUNT)
    bonds = atoms - 1 + rng.integers(0, 4, COUNT)
    place = np.arange(bonds.sum()) - np.repeat(offsets(bonds)[:-1], bonds)
    later = np.minimum(place + 1, np.repeat(atoms, bonds) - 1)
    edge_index = np.empty((2, 2 * len(later)), np.int64)
    edge_index[0, 1::2] = edge_index[1, ::2] = later
    edge_index[0, ::2] = edge_index[1, 1::2] = rng.integers(0, later)
    return {
        "ptr": offsets(atoms),
        "edge_ptr": 2 * offsets(bonds),
        "edge_index": edge_index,
        "x": rng.integers(0, 100, (atoms.sum(), 9)),
        "edge_attr": rng.integers(0, 5, (len(later), 3)).repeat(2, 0),
        "graph.y": rng.random((COUNT, 1), np.float32),
    }


def make_sizes() -> dict[str, np.ndarray]:
    sizes = np.geomspace(10, 1000, 20_000).round().astype(np.int64)
    return {"ptr": offsets(np.random.default_rng(0).permutation(sizes))}


def table(section: Section) -> str:
    def cells(contender: str) -> list[str]:
        rates = section.values("loader", contender, "seeds_per_s")
        memory = section.values("loader", contender, "peak_pss_mib")
        theirs = section.values("loader", "PyG", "peak_pss_mib")
        return [
            spread([rate / 1e3 for rate in rates], "k"),
            spread(section.ratios("loader", contender, "PyG"), "x"),
            spread(memory, " MiB"),
            spread([mine / other for mine, other in zip(memory, theirs, strict=True)]),
        ]

    contenders = dict.fromkeys(f["contender"] for f in section.figures if f["row"] == "loader")
    header = ["Loader", "Graphs a second", "Times PyG", "Peak memory", "Share of PyG's"]
    return markdown(header, ([name, *cells(name)] for name in contenders))


def balance_table(section: Section) -> str:
    rows = (
        [name, spread(section.values("balance", name, "excess_percent")[:1], "%")]
        for name in ("without `balance`", "with `balance`")
    )
    return markdown(["4 ranks, 32 graphs each", "Fullest rank's nodes over the mean"], rows)
