"""Train GraphSAGE on a data set with x, y and the node sets train and test, and save its logits.

mpirun -n 2 python node_classification.py DIR --checkpoint model.pt --out logits.npy
"""

import argparse
import os
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GraphSAGE

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader, infer


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a data set, from rankhop partition")
    parser.add_argument("--device", default="cpu", help="cpu, or cuda for a GPU on each rank")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=32, help="seeds on each rank")
    parser.add_argument("--fanout", type=int, nargs="+", default=[10, 10])
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--random-seed", type=int, default=0)
    parser.add_argument("--checkpoint", type=Path, help="written each epoch; resumed if it exists")
    parser.add_argument("--out", default="logits.npy", help="a .npy or .h5 file")
    return parser.parse_args(arguments)


def make_model(graph: rankhop.Graph, args: argparse.Namespace) -> GraphSAGE:
    world = graph.world
    labels = graph.lookup("y", np.arange(world.rank, graph.num_nodes(), world.size))
    classes = 1 + max(world.all_gather(int(labels.max(initial=0))))
    (features,) = graph.attr("x").row_shape
    return GraphSAGE(features, args.hidden, len(args.fanout), classes, dropout=0.5)


def train_epoch(
    model: DistributedDataParallel,
    loader: NeighborLoader,
    optimizer: torch.optim.Optimizer,
    device: torch.device,
) -> float:
    world, total, seeds = loader.graph.world, 0.0, 0
    model.train()
    for batch in loader:
        batch = batch.to(device)
        optimizer.zero_grad()
        logits = model(batch)
        loss = cross_entropy(logits, batch.y[: batch.batch_size].view(-1).long(), reduction="sum")
        # DDP averages over ranks. This makes it the mean over seeds, however they are spread.
        (loss * world.size / batch.step_seed_count).backward()
        optimizer.step()
        total, seeds = total + loss.item(), seeds + batch.step_seed_count
    return sum(world.all_gather(total)) / seeds


def accuracy(graph: rankhop.Graph, node_set: str) -> float:
    world, nodes = graph.world, graph.node_set(node_set)
    rows = graph.lookup_many(dict.fromkeys(["logits", "y"], nodes[world.rank :: world.size]))
    right = int((rows["logits"].argmax(axis=1) == rows["y"].ravel()).sum())
    return sum(world.all_gather(right)) / len(nodes)


def choose_device(name: str, world: rankhop.World) -> torch.device:
    """For cuda, a GPU for each rank, whether it sees all of its host's or only its own."""
    if name == "cuda":
        name = f"cuda:{world.local_rank % max(torch.cuda.device_count(), 1)}"
    device = torch.device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


def run(graph: rankhop.Graph, args: argparse.Namespace) -> float:
    world = graph.world
    device = choose_device(args.device, world)
    world.init_torch_distributed()
    torch.manual_seed(args.random_seed * world.size + world.rank)
    model = make_model(graph, args).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    loader = NeighborLoader(
        graph,
        num_neighbors=args.fanout,
        input_nodes="train",
        batch_size=args.batch_size,
        shuffle=True,
        attrs=["x", "y"],
        random_seed=args.random_seed,
    )

    saved = {"model": model, "optimizer": optimizer, "loader": loader}
    if args.checkpoint and args.checkpoint.exists():
        for name, state in torch.load(args.checkpoint, device, weights_only=True).items():
            saved[name].load_state_dict(state)
    parallel = DistributedDataParallel(Layerwise(model))
    for epoch in range(loader.epoch, args.epochs):
        loss = train_epoch(parallel, loader, optimizer, device)
        if world.rank == 0:
            print(f"epoch {epoch + 1}: loss {loss:.4f}", flush=True)
        if world.rank == 0 and args.checkpoint:
            unfinished = f"{args.checkpoint}.tmp"
            torch.save({name: each.state_dict() for name, each in saved.items()}, unfinished)
            os.replace(unfinished, args.checkpoint)

    infer(model, graph, out="logits")
    graph.save_attr("logits", args.out)
    score = accuracy(graph, "test")
    if world.rank == 0:
        print(f"test accuracy {score:.4f}; the logits are in {args.out}")
    return score


def main(arguments: list[str] | None = None) -> float:
    args = parse(arguments)
    with rankhop.World() as world:
        return run(rankhop.open(args.folder, world), args)


if __name__ == "__main__":
    main()
