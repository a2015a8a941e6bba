"""PyG's recipe reaches PyG's accuracy, which is 0.798; with wrong neighbours it is 0.436."""

import os
from pathlib import Path
from statistics import mean

import pytest
from programs import TRAIN, json_lines, partition

DATA = Path(os.environ["RANKHOP_TEST_DATA"])
LAUNCHES = [(2, 0)]
if os.environ.get("RANKHOP_TEST_ALL"):
    LAUNCHES = [(1, 0), (2, 0), (3, 0), (3, 1)]


def accuracy(*words, ranks):
    return json_lines(TRAIN, *words, ranks=ranks)[-1]["test_accuracy"]


@pytest.mark.parametrize(("ranks", "storage_ranks"), LAUNCHES)
def test_cora(ranks, storage_ranks, tmp_path):
    words = [partition(DATA / "cora", tmp_path / "cora", 3), "--storage-ranks", storage_ranks]
    found = [accuracy(*words, "--random-seed", seed, ranks=ranks) for seed in range(5)]
    print(f"{ranks} ranks, {storage_ranks} for storage: mean {mean(found):.4f} of {found}")
    assert mean(found) >= 0.77


def test_the_raw_files_train(tmp_path):
    raw = DATA / "cora-raw"
    flags = ["--source", 2, "--target", 1, "--keys", "--undirected"]
    parts = partition(
        raw / "cora.cites", tmp_path / "a", 2, "--nodes", raw / "cora.content.gz", *flags
    )
    assert accuracy(parts, "--epochs", 2, ranks=2) >= 0.77
