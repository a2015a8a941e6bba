"""A graph with a hub of a million edges, and the batches that could cost visits times degree.

Both ends of its 4 million edges follow Zipf's law, so most draws reach the same few nodes, and
those are joined by many parallel edges. Each trial is paired with the same batch less one option.
"""

import numpy as np
from figures import Section, markdown, spread

NODES, EDGES, EXPONENT = 200_000, 4_000_000, 1.3

_LINKS = "--seed-type node__to__node --batches 256 --fanout 10,10"
_TIMED_LINKS = f"{_LINKS} --time-attr edge_time --seed-time-attr edge_time"
_TREES = "--batches 64 --disjoint"
_WEIGHTED = f"{_TREES} --weight-attr edge_weight"
_TIMED_WEIGHTS = f"{_WEIGHTED} --fanout 2,10 --time-attr edge_time --seed-time-attr seed_time"

# For each row: the options of the plain batch, and those that are added to it.
TRIALS = {
    "links, exclude_targets": (_LINKS, "--exclude-targets"),
    "temporal links, exclude_targets": (_TIMED_LINKS, "--exclude-targets"),
    "links, strict negatives": (
        f"{_LINKS} --negatives binary --negative-weight-attr degree",
        "--strict-negatives",
    ),
    "trees, LABOR": (f"{_TREES} --fanout 10,10", "--draw labor"),
    "weighted trees, time window": (_TIMED_WEIGHTS, f"--time-window {EDGES // 2}"),
    "weighted trees, fan-out 33 for 32": (f"{_WEIGHTED} --fanout 2,32", "--fanout 2,33"),
}


def make() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    ends = (rng.zipf(EXPONENT, (2, EDGES)) - 1) % NODES
    return {
        "edge_index": ends,
        "edge_time": rng.permutation(EDGES),
        "edge_weight": rng.uniform(0.1, 1, EDGES).astype(np.float32),
        "x": rng.standard_normal((NODES, 16), np.float32),
        "degree": np.bincount(ends[1], minlength=NODES),
        "seed_time": np.full(NODES, EDGES),
        "node_part": (np.arange(NODES) % 2).astype(np.int32),
    }


def table(section: Section) -> str:
    def cells(row: str, contender: str) -> list[str]:
        runs = section.runs(row, contender)
        return [
            spread([run["median_ms"] for run in runs], " ms"),
            spread([run["per_batch"]["scanned_edges"] for run in runs]),
        ]

    header = ["Batch and option", "Without", "Edges read", "With", "Edges read"]
    return markdown(
        header, ([row, *cells(row, "without"), *cells(row, "with")] for row in section.rows)
    )
