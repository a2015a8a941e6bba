"""Time a whole training epoch on PyG's DistNeighborLoader, with 2 ranks; prints a JSON line.

python_loader.py trains the same model on rankhop's loader.
"""

import itertools
import time
from importlib.metadata import version
from typing import Any

import harness as h
import pyg_peer

HIDDEN = 64


def train_epoch(loader: Any, features: int, classes: int) -> tuple[float, int]:
    """The seconds and steps of one epoch of GraphSAGE under DDP, after a few steps to warm up."""
    import torch
    import torch.distributed as dist
    from torch_geometric.nn import GraphSAGE

    model = GraphSAGE(features, HIDDEN, len(h.FANOUT), classes)
    model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters())
    steps = torch.tensor(len(loader))
    dist.all_reduce(steps, dist.ReduceOp.MIN)  # PyG's ranks differ in their numbers of steps

    def train(count: int) -> float:
        dist.barrier()
        start = time.monotonic()
        for batch in itertools.islice(loader, count):
            optimizer.zero_grad()
            logits = model(
                batch.x,
                batch.edge_index,
                num_sampled_nodes_per_hop=batch.num_sampled_nodes,
                num_sampled_edges_per_hop=batch.num_sampled_edges,
            )
            seeds = batch.batch_size
            torch.nn.functional.cross_entropy(logits[:seeds], batch.y[:seeds]).backward()
            optimizer.step()
        dist.barrier()
        return time.monotonic() - start

    train(2)
    return train(int(steps)), int(steps)


def epoch(rank: h.Rank) -> None:
    import torch.distributed as dist

    args = rank.args
    address = f"tcp://{h.HOST}:{args.gradient_port}"
    dist.init_process_group("gloo", address, rank=rank.index, world_size=h.PARTS)
    features, classes = h.load(args, "x").shape[1], int(h.load(args, "y").max()) + 1
    seconds, steps = train_epoch(pyg_peer.dist_loader(rank), features, classes)
    rank.startup_s = time.monotonic() - rank.launched - seconds
    step_seconds = [seconds / steps] * steps
    rank.report(h.SEEDS_PER_BATCH, step_seconds, (0, 0), epoch_s=round(seconds, 2), steps=steps)


def main() -> None:
    args = h.parser(__doc__, ["epoch"]).parse_args()
    args.threads = args.threads or h.cores_per(h.PARTS)
    args.concurrency, args.async_sampling, args.rpc_threads, args.transport = 1, False, 2, "shm"
    h.prepare(args, "pyg-parts", pyg_peer.write_parts)
    args.port, args.gradient_port = h.free_port(), h.free_port()
    h.run(args, h.label("pyg", version("torch_geometric"), args, ()), [epoch] * h.PARTS)


if __name__ == "__main__":
    main()
