"""Time the Python package under mpirun, on the work of `rankhop-bench loader`; prints a JSON line.

numpy   rankhop.Loader
pyg     rankhop.pyg.NeighborLoader
"""

import argparse
import itertools
import json
import time
from pathlib import Path
from typing import Any

import harness as h
import numpy as np

import rankhop

OPTIONS: dict[str, Any] = {
    "batch_size": h.SEEDS_PER_BATCH,
    "shuffle": True,
    "drop_last": True,
    "attrs": ["x", "y"],
}


def time_steps(loader: rankhop.Loader, seconds: float) -> tuple[float, int]:
    """The ranks must take equally many steps, so they work out a number while they warm up."""
    world, batches = loader.graph.world, h.epochs(loader)

    def take(count: int) -> float:
        world.barrier()
        start = time.monotonic()
        for batch in itertools.islice(batches, count):
            assert len(batch.x) == len(batch.n_id)
        return max(world.all_gather(time.monotonic() - start))

    first = next(batches)
    assert np.array_equal(first.x[:64], loader.graph.lookup("x", first.n_id[:64]))
    del first
    steps = max(round(20 * seconds / take(20)), 1)
    return take(steps), steps


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["numpy", "pyg"])
    parser.add_argument("folder", type=Path, help="a partitioned workload")
    parser.add_argument("--seconds", type=float, default=5)
    args = parser.parse_args()
    if args.job == "numpy":
        make_loader = rankhop.Loader
    else:
        from rankhop.pyg import NeighborLoader as make_loader

    with rankhop.World() as world:
        graph = rankhop.open(args.folder, world)
        loader = make_loader(graph, h.FANOUT, "train", **OPTIONS)
        seconds, steps = time_steps(loader, args.seconds)
    if world.rank == 0:
        figure = {"peer": "rankhop", "job": args.job, "graph": args.folder.name, "steps": steps}
        figure["seeds_per_s"] = round(steps * world.size * h.SEEDS_PER_BATCH / seconds)
        print(json.dumps(figure))


if __name__ == "__main__":
    main()
