"""Time the import of edges with text keys from Parquet and from CSV, and compare the data sets.

python bench/parquet.py WORK

It needs the package, pyarrow and h5py. Each job is a process of its own, so its time includes
loading pyarrow, and its peak memory includes Python.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

# The input ends where the choice of owners begins, which a set that does not exist prevents.
JOB = """
import json, logging, re, sys, time
import rankhop
logging.disable()
file, out, memory, stage = sys.argv[1:]
options = {"balance": "absent"} if stage == "input" else {"method": "random"}
began = time.perf_counter()
try:
    rankhop.partition(None, out, 4, edges=file, memory=memory, force=True, **options)
except (KeyError, ValueError) as error:
    if "absent" not in str(error):
        raise
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.perf_counter() - began, int(peak) / 1024]))
"""


def write_edges(stem: Path, edges: int, nodes: int) -> None:
    random = np.random.default_rng(0)
    keys = pa.array([f"user-{number:012x}" for number in random.integers(1 << 48, size=nodes)])
    table = pa.table({end: keys.take(random.integers(nodes, size=edges)) for end in ("src", "dst")})
    pyarrow.csv.write_csv(table, f"{stem}.csv", pyarrow.csv.WriteOptions(quoting_style="none"))
    pyarrow.parquet.write_table(table, f"{stem}.parquet")


def contents(folder: Path) -> dict[tuple[str, str], bytes]:
    """Every array of a data set. Its files also hold an id, which differs from run to run."""
    found = {}
    for path in folder.iterdir():
        with h5py.File(path) as file:
            names: list[str] = []
            file.visit(names.append)
            for name in names:
                if isinstance(file[name], h5py.Dataset):
                    found[path.name, name] = file[name][()].tobytes()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="a folder for the files and data sets")
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--memory", default="512M")
    parser.add_argument("--repeats", type=int, default=3, help="0 only writes the files")
    parser.add_argument("--input-only", action="store_true", help="write no data set")
    args = parser.parse_args()
    args.work.mkdir(exist_ok=True)
    stem = args.work / f"edges-{args.edges}-{args.nodes}"
    if not stem.with_suffix(".parquet").exists():
        write_edges(stem, args.edges, args.nodes)
    if args.repeats == 0:
        return

    def run(kind: str, stage: str) -> list[float]:
        words = [f"{stem}.{kind}", str(args.work / kind), args.memory, stage]
        return json.loads(subprocess.check_output([sys.executable, "-c", JOB, *words]))

    for stage in ["input"] if args.input_only else ["input", "whole job"]:
        pairs = [(run("csv", stage), run("parquet", stage)) for _ in range(args.repeats)]
        for kind, runs in zip(("CSV", "Parquet"), zip(*pairs, strict=True), strict=True):
            seconds, peaks = zip(*runs, strict=True)
            print(f"{stage}, {kind}: {median(seconds):.2f} s, {max(peaks):.0f} MiB")
        ratios = sorted(csv[0] / parquet[0] for csv, parquet in pairs)
        print(f"{stage}, CSV / Parquet: {median(ratios):.2f} ({ratios[0]:.2f}-{ratios[-1]:.2f})")
    if args.input_only:
        return
    if contents(args.work / "csv") != contents(args.work / "parquet"):
        raise SystemExit("the data sets differ")
    print("the data sets are the same")


if __name__ == "__main__":
    main()
