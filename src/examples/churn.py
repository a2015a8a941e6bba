"""Predict which MovieLens users stop rating, from three Parquet tables: user, movie and rating.

python churn.py prepare ml-latest-small DIR
mpirun -n 2 python churn.py train DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import HeteroData
from torch_geometric.nn import SAGEConv

import rankhop
from rankhop import Table
from rankhop.pyg import NeighborLoader, blocks

HORIZON = pd.Timedelta(days=90)
# The relations that lead to a user within two hops.
WROTE = ("rating", "userId", "user")
RATED_IN = ("movie", "rev_movieId", "rating")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="command", required=True)
    prepare = commands.add_parser("prepare", help="write the tables, the seeds and the data set")
    prepare.add_argument("movielens", type=Path, help="where ratings.csv and movies.csv are")
    prepare.add_argument("folder", type=Path)
    train = commands.add_parser("train")
    train.add_argument("folder", type=Path)
    train.add_argument("--epochs", type=int, default=10)
    train.add_argument("--batch-size", type=int, default=64, help="seeds on each rank")
    train.add_argument("--hidden", type=int, default=32)
    return parser.parse_args(arguments)


def make_seeds(ratings: pd.DataFrame) -> pd.DataFrame:
    """At each date, a user who has lately rated churns if no rating follows as soon."""
    seeds, times = [], ratings.rated
    for date in pd.date_range(times.min() + HORIZON, times.max() - HORIZON, freq=HORIZON):
        active = ratings.userId[times.between(date - HORIZON, date, "right")].unique()
        staying = ratings.userId[times.between(date, date + HORIZON, "right")]
        seeds.append(
            pd.DataFrame({"key": active, "date": date, "label": ~np.isin(active, staying)})
        )
    return pd.concat(seeds, ignore_index=True)


def prepare(movielens: Path, folder: Path) -> None:
    ratings, movies = (pd.read_csv(movielens / f"{name}.csv") for name in ("ratings", "movies"))
    ratings["rated"] = pd.to_datetime(ratings.pop("timestamp"), unit="s")
    genres = movies.genres.str.get_dummies("|").to_numpy(np.float32)
    folder.mkdir(exist_ok=True)
    ratings.to_parquet(folder / "rating.parquet")
    movies[["movieId"]].assign(genres=list(genres)).to_parquet(folder / "movie.parquet")
    users = ratings.groupby("userId", as_index=False).agg(joined=("rated", "min"))
    users.to_parquet(folder / "user.parquet")
    make_seeds(ratings).to_parquet(folder / "seeds.parquet")

    foreign = {"userId": "user", "movieId": "movie"}
    tables = {
        "user": Table(folder / "user.parquet", key="userId", time="joined"),
        "movie": Table(folder / "movie.parquet", key="movieId"),
        "rating": Table(folder / "rating.parquet", time="rated", foreign=foreign),
    }
    rankhop.partition_tables(tables, folder / "graph", parts=2, force=True)


class ChurnModel(torch.nn.Module):
    """Movies inform ratings, and ratings their user. Each layer runs on its blocks alone."""

    def __init__(self, genres: int, hidden: int, ticks_per_day: float) -> None:
        super().__init__()
        self.ticks_per_day = ticks_per_day
        self.user = torch.nn.Linear(1, hidden)
        self.rating = torch.nn.Linear(2, hidden)
        self.movie = torch.nn.Linear(genres, hidden)
        self.convs = torch.nn.ModuleList(SAGEConv(hidden, hidden) for _ in range(2))
        self.score = torch.nn.Linear(hidden, 1)

    def age(self, batch: HeteroData, node_type: str) -> torch.Tensor:
        """How long before its seed's date each row was made, on a logarithmic scale."""
        ticks = batch["user"].seed_time[batch[node_type].batch] - batch[node_type].time
        return (ticks / self.ticks_per_day).log1p().unsqueeze(1) - 4

    def forward(self, batch: HeteroData) -> torch.Tensor:
        stars = batch["rating"].rating.float().unsqueeze(1) - 3.5
        rows = {
            "user": self.user(self.age(batch, "user")),
            "rating": self.rating(torch.cat([stars, self.age(batch, "rating")], dim=1)),
            "movie": self.movie(batch["movie"].genres),
        }
        for conv, layer, relation in zip(self.convs, blocks(batch), (RATED_IN, WROTE), strict=True):
            (source, _, target), block = relation, layer[relation]
            rows[target] = conv(
                (rows[source], rows[target][: block.num_targets]), block.adj_t
            ).relu()
        return self.score(rows["user"]).squeeze(1)


def make_loader(
    graph: rankhop.Graph, seeds: pd.DataFrame, batch_size: int, shuffle: bool
) -> NeighborLoader:
    return NeighborLoader(
        graph,
        num_neighbors={WROTE: [32, 0], RATED_IN: [0, 1], None: [0, 0]},
        input_nodes=("user", graph.keys_to_ids(seeds.key, "user")),
        input_time=seeds.date.to_numpy(),
        labels=seeds.label.to_numpy(np.float32),
        time_attr="time",
        temporal_strategy="last",
        batch_size=batch_size,
        shuffle=shuffle,
    )


def train(graph: rankhop.Graph, args: argparse.Namespace) -> float:
    """Train on the earlier dates, and return the area under the ROC curve on the latest fifth."""
    world = graph.world
    world.init_torch_distributed()
    torch.manual_seed(0)
    seeds = pd.read_parquet(args.folder / "seeds.parquet")
    cut = seeds.date.quantile(0.8)
    early, late = seeds[seeds.date + HORIZON <= cut], seeds[seeds.date > cut]
    tick = np.timedelta64(1, graph.attr("rating.time").time_unit)
    (genres,) = graph.attr("movie.genres").row_shape
    model = ChurnModel(genres, args.hidden, np.timedelta64(1, "D") / tick)
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    loader = make_loader(graph, early, args.batch_size, shuffle=True)
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            labels = batch["user"].seed_label
            loss = binary_cross_entropy_with_logits(parallel(batch), labels, reduction="sum")
            # DDP averages over ranks. This makes it the mean over seeds, however they are spread.
            (loss * world.size / batch.step_seed_count).backward()
            optimizer.step()

    loader = make_loader(graph, late, args.batch_size, shuffle=False)
    with torch.no_grad():
        scores = np.asarray(loader.gather([model(batch) for batch in loader]))
    churned = late.label.to_numpy()
    area = float((scores[churned, None] > scores[~churned]).mean())
    if world.rank == 0:
        print(f"test AUC {area:.4f}, on {len(late)} seeds")
    return area


def main(arguments: list[str] | None = None) -> None:
    args = parse(arguments)
    if args.command == "prepare":
        prepare(args.movielens, args.folder)
        return
    with rankhop.World() as world:
        train(rankhop.open(args.folder / "graph", world), args)


if __name__ == "__main__":
    main()
