"""Train GIN on one of OGB's sets of molecules, such as ogbg-molbace, and print its test ROC-AUC.

rankhop partition ogbg-molbace --graphs --undirected --out molecules --parts 4
mpirun -n 2 python graph_classification.py molecules --compare ogbg-molbace
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch_geometric.loader
from torch.nn.functional import binary_cross_entropy_with_logits, dropout
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DistributedSampler
from torch_geometric.data import Data
from torch_geometric.nn import MLP, GINEConv, global_mean_pool

import rankhop
from rankhop.pyg import DataLoader

SETS = ("train", "valid", "test")
CATEGORIES = 128  # More than any of OGB's features of an atom or a bond has.


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a data set, from rankhop partition --graphs")
    parser.add_argument("--compare", type=Path, help="OGB's folder, to train on PyG's loader too")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--batch-size", type=int, default=32, help="graphs on each rank")
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--runs", type=int, default=1, help="each with its own random seed")
    return parser.parse_args(arguments)


class Encoder(torch.nn.Module):
    """The sum of an embedding for each column of categories."""

    def __init__(self, columns: int, hidden: int) -> None:
        super().__init__()
        self.table = torch.nn.EmbeddingBag(columns * CATEGORIES, hidden, mode="sum")
        torch.nn.init.normal_(self.table.weight, std=0.1)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.table(rows + CATEGORIES * torch.arange(rows.size(1), device=rows.device))


class GIN(torch.nn.Module):
    def __init__(self, graph: rankhop.Graph, hidden: int, layers: int = 3) -> None:
        super().__init__()
        atom, bond, tasks = (graph.attr(name).row_shape[0] for name in ("x", "edge_attr", "y"))
        self.atoms = Encoder(atom, hidden)
        self.bonds = torch.nn.ModuleList(Encoder(bond, hidden) for _ in range(layers))
        self.convs = torch.nn.ModuleList(
            GINEConv(MLP([hidden] * 3, plain_last=False)) for _ in range(layers)
        )
        self.head = torch.nn.Linear(hidden, tasks)

    def forward(self, batch: Any) -> torch.Tensor:
        x = self.atoms(batch.x)
        for conv, bonds in zip(self.convs, self.bonds, strict=True):
            x = conv(x, batch.edge_index, bonds(batch.edge_attr))
        pooled = global_mean_pool(x, batch.batch, batch.num_graphs)
        return self.head(dropout(pooled, 0.3, self.training))


def rankhop_loaders(graph: rankhop.Graph, size: int, seed: int) -> dict[str, Any]:
    """Every rank takes its share of one shuffle, with nearly the same atoms as the others."""
    train = {"shuffle": True, "drop_last": True, "balance": True, "random_seed": seed}
    return {
        name: DataLoader(graph, size, input_graphs=name, **(train if name == "train" else {}))
        for name in SETS
    }


def read_ogb(folder: Path) -> dict[str, list[Data]]:
    """Every molecule in every process, with each bond both ways."""

    def table(name: str, dtype: Any = np.int64) -> torch.Tensor:
        return torch.from_numpy(
            np.loadtxt(folder / f"{name}.csv.gz", dtype, delimiter=",", ndmin=2)
        )

    nodes, edges = (table(f"raw/num-{each}-list").ravel().tolist() for each in ("node", "edge"))
    columns = zip(
        table("raw/node-feat").split(nodes),
        table("raw/edge").split(edges),
        table("raw/edge-feat").split(edges),
        table("raw/graph-label", np.float32).split(1),
        strict=True,
    )
    graphs = [
        Data(x, torch.cat([ends, ends.flip(1)], 1).view(-1, 2).t(), bond.repeat_interleave(2, 0), y)
        for x, ends, bond, y in columns
    ]
    return {name: [graphs[i] for i in table(f"split/scaffold/{name}").ravel()] for name in SETS}


def pyg_loaders(
    world: rankhop.World, sets: dict[str, list[Data]], size: int, seed: int
) -> dict[str, Any]:
    make = torch_geometric.loader.DataLoader
    sampler: Any = DistributedSampler(sets["train"], world.size, world.rank, seed=seed)
    loaders = {name: make(sets[name][world.rank :: world.size], size) for name in SETS[1:]}
    return loaders | {"train": make(sets["train"], size, sampler=sampler, drop_last=True)}


@torch.no_grad()
def roc_auc(world: rankhop.World, model: GIN, loader: Any) -> float:
    """The chance that a positive graph scores above a negative one, averaged over the tasks."""
    model.eval()
    mine = [torch.stack([model(batch), batch.y.float()]).numpy() for batch in loader]
    scores, labels = np.concatenate([each for share in world.all_gather(mine) for each in share], 1)
    areas = []
    for score, label in zip(scores.T, labels.T, strict=True):
        positive, negative = score[label == 1], np.sort(score[label == 0])
        below = sum(np.searchsorted(negative, positive, side) for side in ("left", "right"))
        areas += [np.mean(below) / 2 / len(negative)] if len(positive) and len(negative) else []
    return float(np.mean(areas))


def train(
    graph: rankhop.Graph, loaders: dict[str, Any], args: argparse.Namespace, seed: int
) -> float:
    """Returns the test score of the epoch that has the best validation score."""
    world = graph.world
    torch.manual_seed(seed * world.size + world.rank)
    model = GIN(graph, args.hidden)
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    scores = []
    for epoch in range(args.epochs):
        getattr(loaders["train"], "sampler", loaders["train"]).set_epoch(epoch)
        model.train()
        for batch in loaders["train"]:
            optimizer.zero_grad()
            labels = batch.y.float()
            known = ~labels.isnan()
            binary_cross_entropy_with_logits(parallel(batch)[known], labels[known]).backward()
            optimizer.step()
        scores.append([roc_auc(world, model, loaders[name]) for name in SETS[1:]])
    return max(scores, key=lambda pair: pair[0])[1]


def run(graph: rankhop.Graph, args: argparse.Namespace) -> dict[str, list[float]]:
    world, size = graph.world, args.batch_size
    world.init_torch_distributed()
    makers = {"rankhop": lambda seed: rankhop_loaders(graph, size, seed)}
    if args.compare:
        sets = read_ogb(args.compare)
        makers["PyG"] = lambda seed: pyg_loaders(world, sets, size, seed)
    results = {}
    for name, make in makers.items():
        scores = results[name] = [train(graph, make(seed), args, seed) for seed in range(args.runs)]
        if world.rank == 0:
            spread = f" ± {np.std(scores, ddof=1):.3f}" if args.runs > 1 else ""
            print(f"test ROC-AUC on {name}'s loader: {np.mean(scores):.3f}{spread}", flush=True)
    return results


def main(arguments: list[str] | None = None) -> dict[str, list[float]]:
    args = parse(arguments)
    with rankhop.World() as world:
        return run(rankhop.open(args.folder, world), args)


if __name__ == "__main__":
    main()
