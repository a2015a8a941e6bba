"""Measure rankhop.pyg.DataLoader under mpirun; prints a JSON line.

loader   the graphs a second of its second and third epochs, with their starts
balance  how far the fullest rank's nodes are above the mean rank's, averaged over an epoch's steps
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from molecules import BATCH

import rankhop
from rankhop.pyg import DataLoader

EPOCHS = 2


def check(folder: Path, batch: Any) -> None:
    """Compare a batch's last graph with the workload's own files."""
    names = ("ptr", "edge_ptr", "x", "edge_index", "edge_attr")
    ptr, edge_ptr, x, ends, bonds = (np.load(folder / f"{n}.npy", mmap_mode="r") for n in names)
    number, got = int(batch.graph_id[-1]), batch[len(batch) - 1]
    nodes, edges = slice(*ptr[number : number + 2]), slice(*edge_ptr[number : number + 2])
    pairs = [(got.x, x[nodes]), (got.edge_index, ends[:, edges]), (got.edge_attr, bonds[edges])]
    if not all(np.array_equal(*pair) for pair in pairs):
        raise RuntimeError(f"graph {number} was delivered wrong")


def rate(graph: rankhop.Graph, args: argparse.Namespace) -> dict[str, float]:
    with DataLoader(graph, BATCH, shuffle=True, balance=args.balance) as loader:
        for batch in loader:
            if batch.num_graphs == BATCH:
                full = batch
        check(args.folder, full)
        graph.world.barrier()
        began = time.perf_counter()
        graphs = sum(batch.num_graphs for _ in range(EPOCHS) for batch in loader)
        graphs = sum(graph.world.all_gather(graphs))
        return {"seeds_per_s": round(graphs / (time.perf_counter() - began))}


def excess(graph: rankhop.Graph, args: argparse.Namespace) -> dict[str, float]:
    with DataLoader(graph, 32, shuffle=True, drop_last=True, balance=args.balance) as loader:
        nodes = np.array(graph.world.all_gather([batch.num_nodes for batch in loader]))
    return {"excess_percent": 100 * float(np.mean(nodes.max(0) / nodes.mean(0) - 1))}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["loader", "balance"])
    parser.add_argument("folder", type=Path, help="the arrays of molecules.py")
    parser.add_argument("parts", type=Path, help="the same, partitioned")
    parser.add_argument("--balance", action="store_true")
    args = parser.parse_args()
    torch.set_num_threads(1)
    with rankhop.World() as world:
        figure = (rate if args.job == "loader" else excess)(rankhop.open(args.parts, world), args)
        if world.rank == 0:
            print(json.dumps({"peer": "rankhop", "job": args.job} | figure), flush=True)


if __name__ == "__main__":
    main()
