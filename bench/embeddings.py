"""Time steps on a sharded embedding with Adagrad, under mpirun; prints a JSON line.

A step reads the rows of random ids on each rank, and applies a gradient to them. dgl_peer.py's job
"embedding" does the same.
"""

import argparse
import itertools
import json
import resource
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from figures import Section, markdown, spread

IDS, WIDTH = 100_000, 128
WARM_UP_STEPS, STEPS = 4, 10


def time_steps(table: Any, optimizer: Any, nodes: int, barrier: Callable[[], Any]) -> list[float]:
    import torch

    gradient, stamps = torch.rand(IDS, WIDTH), []
    for _ in range(WARM_UP_STEPS + STEPS + 1):
        barrier()
        stamps.append(time.monotonic())
        optimizer.zero_grad()
        table(torch.randint(nodes, (IDS,))).backward(gradient)
        optimizer.step()
    return [end - start for start, end in itertools.pairwise(stamps[WARM_UP_STEPS:])]


def speed_table(section: Section) -> str:
    times = [
        spread(section.values("step", name, "median_ms"), " ms") for name in ("DistDGL", "rankhop")
    ]
    ratio = spread(section.ratios("step", "rankhop", "DistDGL"), "x")
    return markdown(["Work", "DistDGL", "rankhop", "rankhop / DistDGL"], [["step", *times, ratio]])


def memory_table(section: Section) -> str:
    fields = {"Rows and state": "held_mib", "Peak while training": "training_mib"}
    rows = (
        [row, *(spread(section.values(row, "rankhop", each), " MiB") for each in fields.values())]
        for row in section.rows
    )
    return markdown(["Ranks", *fields], rows)


def peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    import torch

    import rankhop

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", type=Path, help="a data set with one type of nodes")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.optim.SGD([torch.zeros(1)])  # What this imports is not to be counted.

    with rankhop.World() as world:
        torch.manual_seed(world.rank)
        graph = rankhop.open(args.parts, world)
        before = peak_mib()
        table = rankhop.nn.Embedding(graph, None, WIDTH)
        optimizer = rankhop.optim.Adagrad(table, lr=0.1)
        held = max(world.all_gather(peak_mib() - before))
        seconds = time_steps(table, optimizer, graph.num_nodes(), world.barrier)
        figure = {"peer": "rankhop", "job": "embedding", "ranks": world.size}
        figure |= {"median_ms": round(1e3 * median(seconds), 3), "held_mib": round(held)}
        figure["training_mib"] = round(max(world.all_gather(peak_mib() - before)))
        if world.rank == 0:
            print(json.dumps(figure), flush=True)


if __name__ == "__main__":
    main()
