"""Recommend movies with sharded embeddings and one layer of LightGCN, and report recall@20.

python recommendation.py DIR --prepare ml-latest-small
mpirun -n 2 python recommendation.py DIR --save model
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import softplus
from torch_geometric import seed_everything
from torch_geometric.data import HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToUndirected
from torch_geometric.utils import scatter

import rankhop
from rankhop.pyg import LinkNeighborLoader, NeighborLoader

RATES = ("user", "rates", "movie")
RATED_BY = ("movie", "rev_rates", "user")
K = 20

Embeddings = dict[str, Callable[[torch.Tensor], torch.Tensor]]


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="the data set")
    parser.add_argument("--prepare", type=Path, help="write it, from the ratings.csv in a folder")
    parser.add_argument("--parts", type=int, default=2)
    parser.add_argument("--save", help="a folder for the trained embeddings")
    parser.add_argument("--storage-ranks", type=int, default=0, help="ranks that only serve")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=1024, help="links on each rank")
    parser.add_argument("--fanout", type=int, default=10)
    parser.add_argument("--hidden", type=int, default=32)
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--random-seed", type=int, default=0)
    return parser.parse_args(arguments)


def read_splits(folder: Path) -> tuple[HeteroData, HeteroData, HeteroData]:
    """Who rated what, with a tenth held out for validation and a tenth for testing."""
    ratings = np.loadtxt(
        folder / "ratings.csv", np.int64, delimiter=",", skiprows=1, usecols=(0, 1)
    )
    data, ends = HeteroData(), []
    for name, keys in zip(("user", "movie"), ratings.T, strict=True):
        distinct, ids = np.unique(keys, return_inverse=True)
        data[name].num_nodes = len(distinct)
        data[name].key = torch.from_numpy(distinct)  # Each node's number in the file.
        ends.append(torch.from_numpy(ids))
    data[RATES].edge_index = torch.stack(ends)
    seed_everything(0)
    split = RandomLinkSplit(
        0.1, 0.1, neg_sampling_ratio=0, edge_types=RATES, rev_edge_types=RATED_BY
    )
    return split(ToUndirected()(data))


def encode(embeddings: Embeddings, batch: HeteroData) -> dict[str, torch.Tensor]:
    """Each node's own row, plus the mean of its neighbours'."""
    rows = {name: embedding(batch[name].n_id) for name, embedding in embeddings.items()}
    encoded = {}
    for source, relation, target in (RATES, RATED_BY):
        sources, targets = batch[source, relation, target].edge_index
        messages = rows[source].index_select(0, sources)
        encoded[target] = rows[target] + scatter(messages, targets, 0, len(rows[target]), "mean")
    return encoded


def summed_loss(embeddings: Embeddings, batch: HeteroData) -> torch.Tensor:
    """BPR: a user should score a rated movie above a random one."""
    z, movies = encode(embeddings, batch), batch["movie"]
    gaps = z["movie"][movies.dst_neg_index] - z["movie"][movies.dst_pos_index]
    return softplus((z["user"][batch["user"].src_index] * gaps).sum(dim=1)).sum()


def mean_recall(users: torch.Tensor, hits: torch.Tensor) -> float:
    """The share of a user's held-out links that were hit, averaged over the users with any."""
    return scatter(hits.double(), users.unique(return_inverse=True)[1], reduce="mean").mean().item()


@torch.no_grad()
def evaluate(graph: rankhop.Graph, embeddings: Embeddings, split: str, hidden: int) -> float:
    """Rank all movies for every user, but for those that the split's edges show as rated."""
    graph.create_attr("z", hidden, node_type="movie")
    graph.create_attr("best", K, "int64", node_type="user")
    for name in ("movie", "user"):
        with NeighborLoader(graph, [-1], name, split=split, batch_size=1024) as loader:
            for batch in loader:
                count = batch[name].batch_size
                ids, z = batch[name].n_id[:count], encode(embeddings, batch)[name][:count]
                if name == "movie":
                    graph.put("movie.z", ids, z)
                else:
                    movies, users = batch[RATED_BY].edge_index
                    seen = torch.stack([users, batch["movie"].n_id[movies]])
                    _, best = rankhop.nn.topk(graph, z, "movie.z", K, exclude=seen)
                    graph.put("user.best", ids, best)
        graph.world.barrier()  # With storage ranks, the others' rows are not written until now.

    with LinkNeighborLoader(graph, [], split=split, batch_size=4096) as links:
        rows = []
        for batch in links:
            sources, targets = batch[RATES].edge_label_index
            users, movies = batch["user"].n_id[sources], batch["movie"].n_id[targets]
            best = torch.from_numpy(graph.lookup("user.best", users))
            rows.append(torch.stack([users, (best == movies[:, None]).any(dim=1)], dim=1))
        recall = mean_recall(*links.gather(rows).t())
    graph.drop_attr("movie.z")
    graph.drop_attr("user.best")
    return recall


def train(graph: rankhop.Graph, args: argparse.Namespace) -> Embeddings:
    world = graph.world
    embeddings = {
        name: rankhop.nn.Embedding(graph, name, args.hidden, std=0.1, random_seed=args.random_seed)
        for name in ("user", "movie")
    }
    optimizer = rankhop.optim.Adagrad(list(embeddings.values()), lr=args.lr)
    loader = LinkNeighborLoader(
        graph,
        [args.fanout],
        split="train",
        neg_sampling="triplet",
        exclude_targets=True,  # A link must not be among its own messages.
        attrs=[],
        batch_size=args.batch_size,
        shuffle=True,
        dealing="global",
        random_seed=args.random_seed,
    )
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            # Gradients are averaged over ranks. This makes it the mean over the step's links.
            (summed_loss(embeddings, batch) * world.size / batch.step_seed_count).backward()
            optimizer.step()
    if args.save:
        optimizer.save(args.save)
    return embeddings


def run(graph: rankhop.Graph, args: argparse.Namespace) -> float:
    embeddings = train(graph, args)
    val, test = (evaluate(graph, embeddings, split, args.hidden) for split in ("val", "test"))
    if graph.world.rank == 0:
        print(f"recall@{K}: validation {val:.4f}, test {test:.4f}", flush=True)
    return test


def main(arguments: list[str] | None = None) -> float | None:
    args = parse(arguments)
    if args.prepare:
        return rankhop.partition(read_splits(args.prepare), args.folder, args.parts)
    with rankhop.World(storage_ranks=args.storage_ranks) as world:
        graph = rankhop.open(args.folder, world)
        return world.serve() if world.role == "storage" else run(graph, args)


if __name__ == "__main__":
    main()
