"""The benchmarks' graphs, made when first asked for, and their rankhop data sets.

small, large, wide   the presets of make_graph.py, as is bare
timed                small, with a weight and a time on each edge and a seed time on each node
typed                small, with its nodes split into papers and authors, and so four edge types
mesh                 2 million triangles of a square, in random order, joined across their sides
hubs                 the graph of hubs.py
molecules, sizes     the many small graphs of molecules.py
float8_e4m3fn, qint8 small, with its features stored in that type
"""

import itertools
import json
import subprocess
from pathlib import Path

import harness as h
import hubs
import make_graph
import molecules
import numpy as np

Arrays = dict[str, np.ndarray]
LAST_TIME = 10**9
PAPER_SHARE = 0.6
MESH_SIDE = 1000
#: How far a stored value may be from the true one, as a share of the table's greatest.
CASTS = {"float8_e4m3fn": 2**-4, "qint8": 0.501 / 127}
WHOLE_GRAPHS = {"molecules": molecules.make, "sizes": molecules.make_sizes}


def timed(graph: Arrays) -> Arrays:
    rng = np.random.default_rng(0)
    nodes, edges = len(graph["x"]), graph["edge_index"].shape[1]
    return graph | {
        "edge_weight": rng.uniform(0.1, 1, edges).astype(np.float32),
        "edge_time": rng.integers(0, LAST_TIME, edges),
        "seed_time": rng.integers(LAST_TIME // 2, LAST_TIME, nodes),
    }


def typed(graph: Arrays) -> Arrays:
    nodes, train = len(graph["x"]), graph["train_idx"]
    papers = int(nodes * PAPER_SHARE)
    spans = {"paper": (0, papers), "author": (papers, nodes)}
    arrays = {"paper.y": graph["y"][:papers], "paper.train_idx": train[train < papers]}
    for (kind, (first, end)), name in itertools.product(spans.items(), ("x", "node_part")):
        arrays[f"{kind}.{name}"] = graph[name][first:end]
    for source, target in itertools.product(spans, spans):
        first, end = np.array([spans[source], spans[target]]).T[:, :, None]
        inside = ((graph["edge_index"] >= first) & (graph["edge_index"] < end)).all(axis=0)
        edges = graph["edge_index"][:, inside] - first
        arrays[f"{source}__to__{target}.edge_index"] = np.ascontiguousarray(edges)
    return arrays


def mesh() -> Arrays:
    ids = np.random.default_rng(0).permutation(2 * MESH_SIDE**2)
    lower, upper = ids.reshape(2, MESH_SIDE, MESH_SIDE)
    sides = (lower, upper), (lower[1:], upper[:-1]), (lower[:, 1:], upper[:, :-1])
    ends = np.hstack([[one.ravel(), other.ravel()] for one, other in sides])
    return {"edge_index": np.hstack([ends, ends[::-1]])}


class Workloads:
    def __init__(self, folder: Path, program: Path) -> None:
        self.folder = folder
        self.program = program
        self.fresh: set[Path] = set()

    def arrays(self, name: str) -> Path:
        """The folder of .npy files that every contender starts from."""
        folder = self.folder / name
        if not folder.exists():
            derive = {"timed": timed, "typed": typed}.get(name)
            makers = {"hubs": hubs.make, "mesh": mesh, **WHOLE_GRAPHS}
            preset = make_graph.PRESETS.get("small" if derive else name)
            graph = make_graph.make(preset, h.PARTS, 0) if preset else makers[name]()
            partial = self.folder / f"{name}.partial"
            make_graph.save(partial, derive(graph) if derive else graph)
            partial.rename(folder)
        return folder

    def parts(self, name: str, random_parts: int = 0) -> Path:
        """A data set with the workload's own owners, or random ones, written by this build."""
        out = self.folder / f"rankhop-parts-{random_parts or h.PARTS}" / name
        if out in self.fresh:
            return out
        folder = self.arrays("small" if name in CASTS else name)
        options = ["--method", "random"] if random_parts else self.map_options(folder)
        options += ["--cast", f"x={name}"] if name in CASTS else []
        options += ["--graphs"] if name in WHOLE_GRAPHS else []
        out.parent.mkdir(exist_ok=True)
        count = random_parts or h.PARTS
        self.ask("partition", folder, "--out", out, "--force", "--parts", count, *options)
        for table in folder.glob("*x.npy"):
            if table.stem.split(".")[-1] == "x":
                self.check(out, table, CASTS.get(name, 0))
        self.fresh.add(out)
        return out

    @staticmethod
    def map_options(folder: Path) -> list[str]:
        options = []
        for path in sorted(folder.glob("*node_part.npy")):
            kind = path.stem.rpartition(".")[0]
            options += ["--map", f"{kind}={path}" if kind else str(path)]
        return options

    def check(self, parts: Path, table: Path, error: float) -> None:
        """rankhop-bench compares its rows with the data set; compare that with the arrays."""
        rows = np.load(table, mmap_mode="r")
        ids = np.linspace(0, len(rows) - 1, 64).astype(np.int64)
        listed = ",".join(map(str, ids))
        answer = self.ask("lookup", parts, "--attr", table.stem, "--ids", listed, "--json")
        slack = error * np.abs(rows).max() if error else 0
        if not np.allclose(json.loads(answer)["rows"], rows[ids], rtol=0, atol=slack):
            raise RuntimeError(f"{parts} does not hold the rows of {table}")

    def ask(self, *words: object) -> str:
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout
