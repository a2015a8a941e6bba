"""The training step that every contender is timed on: GraphSAGE under DDP, with Adam."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import harness as h

WARM_UP_STEPS = 2
FEWEST_STEPS = 4

#: From the model and a batch, the seeds' logits and labels.
Predict = Callable[[Any, Any], tuple[Any, Any]]


def widths(args: h.Args, hidden: int) -> list[int]:
    """Of the features, of each hidden layer and of the logits."""
    features = h.load(args, "x", mapped=True).shape[1]
    return [features, *[hidden] * (len(h.FANOUT) - 1), int(h.load(args, "y").max()) + 1]


def graph_sage(args: h.Args, hidden: int) -> Any:
    from torch_geometric.nn import GraphSAGE

    features, *_, classes = widths(args, hidden)
    return GraphSAGE(features, hidden, len(h.FANOUT), classes)


def join_group(rank: h.Rank) -> None:
    import torch.distributed as dist

    address = f"tcp://{h.address_of(0)}:{rank.args.gradient_port}"
    dist.init_process_group("gloo", address, rank=rank.index, world_size=h.PARTS)


def steps(model: Any, batches: Iterator[Any], predict: Predict) -> Iterator[None]:
    import torch

    model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters())
    for batch in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(*predict(model, batch)).backward()
        optimizer.step()
        yield


def time_steps(work: Iterator[None], seconds: float) -> list[float]:
    """The mean time of a step, once for each step taken in about so many seconds.

    The ranks must take equally many, so they work out a number while they warm up.
    """
    import torch
    import torch.distributed as dist

    def take(count: int) -> float:
        start = time.monotonic()
        for _ in itertools.islice(work, count):
            pass
        slowest = torch.tensor(time.monotonic() - start)
        dist.all_reduce(slowest, dist.ReduceOp.MAX)
        return float(slowest) / count

    take(WARM_UP_STEPS)
    count = max(math.ceil(seconds / take(1)), FEWEST_STEPS)
    take(count // 2)  # The heap grows, a page fault at a time, until it has held a large batch.
    return [take(count)] * count


def report(rank: h.Rank, hidden: int, work: Iterator[None]) -> None:
    rank.startup_s = rank.startup_s or time.monotonic() - rank.launched
    rank.report(h.SEEDS_PER_BATCH, time_steps(work, rank.args.seconds), (0, 0), hidden=hidden)
