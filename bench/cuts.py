"""Partition a graph once, and print its cut, balance, time and peak memory as JSON.

python cuts.py RANKHOP OUT ARGUMENT...

This imports no NumPy, since a child's peak memory starts at its parent's.
"""

import json
import os
import resource
import shutil
import subprocess
import sys

from figures import Figure, Section, digits, markdown

METHODS = ("metis", "multilevel", "stream")


def imbalance(parts: list[Figure]) -> float:
    """The farthest that a part's nodes, edges or seeds lie from their mean, as a share of it."""
    loads = [[part.get(kind, 0) for part in parts] for kind in ("nodes", "edges", "seeds")]
    return max(abs(one * len(of) / sum(of) - 1) for of in loads if any(of) for one in of)


def main(program: str, out: str, *arguments: str) -> None:
    usual = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    job = [program, "partition", *arguments, "--out", out, "--force", "--quiet"]
    subprocess.run(job, env=usual, stdout=subprocess.DEVNULL, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    info = json.loads(subprocess.check_output([program, "info", out, "--json"]))
    shutil.rmtree(out)
    figure = {name: info[name] for name in ("method", "edge_cut")} | {
        "imbalance": imbalance(info["per_part"]),
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_rss_mib": usage.ru_maxrss / 1024,
    }
    print(json.dumps(figure))


def table(section: Section) -> str:
    def cell(row: str, method: str) -> str:
        (run,) = section.runs(row, method)
        if run["method"] != method:
            return f"gave way to {run['method']}"
        cost = f"{run['cpu_s']:.1f} s, {run['peak_rss_mib']:,.0f} MiB"
        return f"{digits(100 * run['edge_cut'])}% ({cost})"

    def line(row: str) -> list[str]:
        worst = max(section.values(row, "multilevel", "imbalance"))
        return [row, *(cell(row, method) for method in METHODS), f"{worst:.1%}"]

    header = ["Graph", *(f"`{method}`" for method in METHODS), "Imbalance of `multilevel`"]
    return markdown(header, map(line, section.rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
