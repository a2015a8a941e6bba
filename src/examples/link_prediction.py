"""Predict which movie a user rates next, from what came before. movielens.py makes the data set.

The model is heterogeneous, and computes each layer on its blocks.

mpirun -n 2 python link_prediction.py DIR
mpirun -n 3 python link_prediction.py DIR --storage-ranks 1
"""

import argparse
from collections.abc import Iterable

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import HeteroData
from torch_geometric.nn import HeteroConv, SAGEConv

import rankhop
from rankhop.pyg import LinkNeighborLoader, blocks

RATES = ("user", "rates", "movie")
RATED_BY = ("movie", "rev_rates", "user")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a data set, from movielens.py")
    parser.add_argument("--device", default="cpu", help="cpu, or cuda for a GPU on each rank")
    parser.add_argument("--storage-ranks", type=int, default=0, help="ranks that only serve")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=512, help="links on each rank")
    parser.add_argument("--fanout", type=int, nargs="+", default=[5, 3])
    parser.add_argument("--hidden", type=int, default=32)
    parser.add_argument("--random-seed", type=int, default=0)
    return parser.parse_args(arguments)


class LinkScorer(torch.nn.Module):
    def __init__(self, movies: int, genres: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.user = torch.nn.Linear(1, hidden)
        self.genres = torch.nn.Linear(genres, hidden)
        self.movie = torch.nn.Embedding(movies, hidden)
        torch.nn.init.normal_(self.movie.weight, std=0.1)
        self.convs = torch.nn.ModuleList(
            HeteroConv({each: SAGEConv(hidden, hidden) for each in (RATES, RATED_BY)})
            for _ in range(layers)
        )

    def encode(self, batch: HeteroData) -> dict[str, torch.Tensor]:
        return {
            "user": self.user(batch["user"].x),
            "movie": self.genres(batch["movie"].x) + self.movie(batch["movie"].n_id),
        }

    def forward(self, batch: HeteroData) -> torch.Tensor:
        rows = self.encode(batch)
        for conv, layer in zip(self.convs, blocks(batch), strict=True):
            rows = {name: each.relu() for name, each in rows.items()}
            pairs = {
                (source, relation, target): (rows[source], rows[target][: block.num_targets])
                for (source, relation, target), block in layer.items()
            }
            rows = conv(pairs, {edge_type: block.adj_t for edge_type, block in layer.items()})
        users, movies = batch[RATES].edge_label_index
        return (rows["user"][users] * rows["movie"][movies]).sum(dim=1)


def make_loader(graph: rankhop.Graph, args: argparse.Namespace, links: str) -> LinkNeighborLoader:
    return LinkNeighborLoader(
        graph,
        num_neighbors=args.fanout,
        edge_label_index=(RATES, f"{links}_mask"),
        edge_label_time="time",
        time_attr="time",
        temporal_strategy="last",
        strict_time=True,  # A link sees neither itself nor anything later.
        neg_sampling="binary",
        batch_size=args.batch_size,
        shuffle=links == "train",
        attrs=["x"],
        random_seed=args.random_seed,
    )


def train_epoch(
    model: torch.nn.Module,
    batches: Iterable[HeteroData],
    optimizer: torch.optim.Optimizer,
    device: torch.device,
    ranks: int,
) -> None:
    model.train()
    for batch in batches:
        batch = batch.to(device)
        optimizer.zero_grad()
        labels = batch[RATES].edge_label
        loss = binary_cross_entropy_with_logits(model(batch), labels, reduction="sum")
        # DDP averages over ranks. This makes it the mean over seeds, however they are spread.
        (loss * ranks / batch.step_seed_count).backward()
        optimizer.step()


@torch.no_grad()
def predict(
    model: torch.nn.Module, batches: Iterable[HeteroData], device: torch.device
) -> list[torch.Tensor]:
    """For each batch, its links' scores beside their labels."""
    model.eval()
    return [torch.stack([model(each.to(device)), each[RATES].edge_label], 1) for each in batches]


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a true link outscores a false one; ties count half."""
    true, false = scores[labels == 1], np.sort(scores[labels == 0])
    below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(below.mean() / (2 * len(false)))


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
    torch.manual_seed(args.random_seed)
    (genres,) = graph.attr("movie.x").row_shape
    model = LinkScorer(graph.num_nodes("movie"), genres, args.hidden, len(args.fanout)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    parallel = DistributedDataParallel(model)
    train, test = make_loader(graph, args, "train"), make_loader(graph, args, "test")
    score = float("nan")
    for epoch in range(args.epochs):
        train_epoch(parallel, train, optimizer, device, world.size)
        score = auc(*test.gather(predict(model, test, device)).numpy().T)
        if world.rank == 0:
            print(f"epoch {epoch + 1}: test AUC {score:.4f}", flush=True)
    return score


def main(arguments: list[str] | None = None) -> float | None:
    args = parse(arguments)
    with rankhop.World(storage_ranks=args.storage_ranks) as world:
        graph = rankhop.open(args.folder, world)
        return world.serve() if world.role == "storage" else run(graph, args)


if __name__ == "__main__":
    main()
