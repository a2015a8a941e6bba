"""Time training steps on rankhop under mpirun; prints a JSON line for each width of the model.

epoch     Layerwise on the batches of rankhop.pyg.NeighborLoader
products  only the matrix products of those steps, on batches of that size: the limit
"""

import argparse
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness as h
import torch
import training
from python_loader import OPTIONS

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader, blocks


def predict(model: Any, batch: Any) -> tuple[Any, Any]:
    return model(batch), batch.y[: batch.batch_size]


def products(targets: list[int], widths: list[int]) -> Iterator[None]:
    """Each layer has two weights. The input features need no gradient."""
    work = []
    for count, (inputs, outputs) in zip(targets, itertools.pairwise(widths), strict=True):
        x, weight = torch.randn(count, inputs), torch.randn(inputs, outputs)
        gradient = torch.randn(count, outputs)
        pairs = [(x, weight), (x.t(), gradient), *([(gradient, weight.t())] if work else [])]
        work += [(left, right, left @ right) for left, right in pairs] * 2
    while True:
        for left, right, out in work:
            torch.mm(left, right, out=out)
        yield


def work_of(args: h.Args, loader: NeighborLoader, hidden: int) -> Iterator[None]:
    if args.job == "epoch":
        model = Layerwise(training.graph_sage(args, hidden))
        return training.steps(model, h.epochs(loader), predict)
    with loader:  # Or it would go on sampling.
        targets = [block.num_targets for block in blocks(next(iter(loader)))]
    return products(targets, training.widths(args, hidden))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("job", choices=["epoch", "products"])
    parser.add_argument("folder", type=Path, help="written by make_graph.py")
    parser.add_argument("parts", type=Path, help="the same, partitioned")
    parser.add_argument("--seconds", type=float, default=5, help="timed window per figure")
    parser.add_argument("--hidden", type=int, nargs="+", default=h.HIDDEN)
    parser.add_argument("--draw", default="independent")
    args = parser.parse_args()
    os.environ.update(h.torch_settings(), MASTER_ADDR=h.address_of(0))
    torch.set_num_threads(1)

    with rankhop.World() as world:
        graph = rankhop.open(args.parts, world)
        world.init_torch_distributed()
        for hidden in args.hidden:
            with NeighborLoader(graph, h.FANOUT, "train", draw=args.draw, **OPTIONS) as loader:
                seconds = training.time_steps(work_of(args, loader, hidden), args.seconds)
            figure = {"peer": "rankhop", "job": args.job, "graph": args.folder.name}
            figure |= {"hidden": hidden, "draw": args.draw, "timed_batches": len(seconds)}
            figure["seeds_per_s"] = round(world.size * h.SEEDS_PER_BATCH / seconds[0])
            if world.rank == 0:
                print(json.dumps(figure), flush=True)


if __name__ == "__main__":
    main()
