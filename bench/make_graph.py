"""Write a seeded synthetic node-classification workload as a folder of .npy files.

edge_index  int64   [2, E]  symmetric, no loops or duplicates, sorted by target
x           float32 [N, F]  class centre plus noise
y           int64   [N]     planted community
train_idx   int64   [T]     sorted
node_part   int32   [N]     owner of each node; a community lies within one part
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Preset:
    nodes: int
    edges: int
    features: int
    classes: int
    train_share: float


PRESETS = {
    "small": Preset(169_343, 2_315_598, 128, 40, 0.54),
    "large": Preset(1_000_000, 30_000_000, 100, 48, 0.20),
    "bare": Preset(1_000_000, 500_000, 1, 2, 0.5),  # nodes for embeddings, and little else
    "wide": Preset(512, 4096, 1024, 2, 0.5),  # the table of PyG's RPC lookup test
}
DEGREE_EXPONENT = 2.5
MIXING = 0.3  # share of edges that ignore communities; half of these cross 2 parts
CENTRE_SCALE = 0.15  # weak enough that neighbours tell more than a node's own features


def draw_edges(rng: np.random.Generator, y: np.ndarray, count: int) -> np.ndarray:
    """Return `count` distinct undirected edges as keys low * N + high (Chung-Lu)."""
    n = len(y)
    order = np.argsort(y, kind="stable")
    weight = (rng.permutation(n) + 10.0) ** (-1 / (DEGREE_EXPONENT - 1))
    cdf = np.cumsum(weight)
    bounds = np.concatenate([[0.0], cdf[np.cumsum(np.bincount(y)) - 1]])

    def node_at(mass: np.ndarray) -> np.ndarray:
        return order[np.minimum(np.searchsorted(cdf, mass), n - 1)]

    keys = np.empty(0, np.int64)
    while len(keys) < count:
        m = int((count - len(keys)) * 1.1) + 1000
        a = node_at(np.sort(rng.random(m)) * cdf[-1])
        free = rng.random(m) < MIXING
        low = np.where(free, 0.0, bounds[y[a]])
        high = np.where(free, cdf[-1], bounds[y[a] + 1])
        b = node_at(low + rng.random(m) * (high - low))
        new = (np.minimum(a, b) * n + np.maximum(a, b))[a != b]
        keys = np.sort(np.concatenate([keys, new]))
        keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])]
    return rng.permutation(keys)[:count]


def make(preset: Preset, parts: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    n = preset.nodes
    y = rng.permutation(np.arange(n, dtype=np.int64) % preset.classes)
    keys = draw_edges(rng, y, preset.edges // 2)
    keys = np.sort(np.concatenate([keys, keys % n * n + keys // n]))
    x = rng.standard_normal((n, preset.features), np.float32)
    x += CENTRE_SCALE * rng.standard_normal((preset.classes, preset.features), np.float32)[y]
    return {
        "edge_index": np.stack([keys % n, keys // n]),
        "x": x,
        "y": y,
        "train_idx": np.sort(rng.permutation(n)[: int(n * preset.train_share)]),
        "node_part": (y % parts).astype(np.int32),
    }


def save(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("preset", choices=PRESETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    preset = PRESETS[args.preset]
    if not 1 <= args.parts <= preset.classes:
        parser.error(f"--parts must be between 1 and {preset.classes}")

    arrays = make(preset, args.parts, args.seed)
    save(args.folder, arrays)

    src, dst = arrays["edge_index"]
    part, y = arrays["node_part"], arrays["y"]
    degree = np.bincount(dst, minlength=preset.nodes)
    summary = {
        "nodes": preset.nodes,
        "edges": len(src),
        "train": len(arrays["train_idx"]),
        "median_degree": int(np.median(degree)),
        "max_degree": int(degree.max()),
        "isolated": int((degree == 0).sum()),
        "edge_cut": round(float((part[src] != part[dst]).mean()), 3),
        "homophily": round(float((y[src] == y[dst]).mean()), 3),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
