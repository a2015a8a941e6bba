"""Turn MovieLens's ratings.csv and movies.csv into a data set for link_prediction.py.

python movielens.py ml-latest-small DIR --parts 2
"""

import argparse
import csv
from pathlib import Path

import numpy as np

import rankhop

RATES = "user__rates__movie"
RATED_BY = "movie__rev_rates__user"


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read(folder: Path) -> dict[str, np.ndarray]:
    """The graph as named arrays. The latest fifth of the ratings are for testing."""
    movies, ratings = read_table(folder / "movies.csv"), read_table(folder / "ratings.csv")
    genres_of = [movie["genres"].split("|") for movie in movies]
    genres = sorted(set().union(*genres_of))
    movie_ids = {movie["movieId"]: row for row, movie in enumerate(movies)}
    users, sources = np.unique([int(each["userId"]) for each in ratings], return_inverse=True)
    targets = np.array([movie_ids[each["movieId"]] for each in ratings])
    times = np.array([int(each["timestamp"]) for each in ratings])
    is_late = times > np.quantile(times, 0.8)
    return {
        "user.x": np.ones((len(users), 1), np.float32),
        "movie.x": np.array([[name in own for name in genres] for own in genres_of], np.float32),
        f"{RATES}.edge_index": np.stack([sources, targets]),
        f"{RATES}.time": times,
        f"{RATES}.train_mask": ~is_late,
        f"{RATES}.test_mask": is_late,
        f"{RATED_BY}.edge_index": np.stack([targets, sources]),
        f"{RATED_BY}.time": times,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the two tables are")
    parser.add_argument("out", help="the data set to write")
    parser.add_argument("--parts", type=int, default=2)
    args = parser.parse_args()
    rankhop.partition(read(args.folder), args.out, args.parts)
