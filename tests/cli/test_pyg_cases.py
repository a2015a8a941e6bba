"""rankhop sample --json against the batches that PyG gave for the real graphs."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from programs import ask, partition

DATA = Path(os.environ["RANKHOP_TEST_DATA"])
CASES = ["cora-full-2hop", "homo-link", "hetero-fanout-per-edge-type", "hetero-link-edge-time-last"]
if os.environ.get("RANKHOP_TEST_ALL"):
    CASES = sorted(path.stem for path in (DATA / "pyg-expected").glob("*.json"))
LAUNCHES = [(None, []), (2, []), (3, ["--storage-ranks", 1]), (4, [])]


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    sources = {
        "cora": "cora",
        "homo": "pyg-partitions/homo.npz",
        "hetero": "pyg-partitions/hetero.npz",
    }
    return {name: partition(DATA / path, folder / name, 3) for name, path in sources.items()}


def listed(values):
    return ",".join(map(str, values))


def flags_of(case):
    settings, seeds = case["settings"], case["seeds"]
    if "edge_label_index" in case:
        seeds = [f"{source}:{target}" for source, target in zip(*seeds, strict=True)]
    flags = ["--seeds", listed(seeds)]
    if isinstance(fanout := settings["num_neighbors"], dict):
        flags += [f"--fanout={name}={listed(counts)}" for name, counts in fanout.items()]
    else:
        flags += ["--fanout", listed(fanout)]
    if case["seed_type"]:
        flags += ["--seed-type", case["seed_type"]]
    if settings["disjoint"]:
        flags += ["--disjoint"]
    if level := settings["time_level"]:
        flags += ["--time-attr", f"{level}_time", "--temporal", settings["temporal_strategy"]]
    if case["seed_time"]:
        flags += ["--seed-times", listed(case["seed_time"])]
    return flags


def by_type(value, only_type):
    return value if isinstance(value, dict) else {only_type: value}


def by_hop(items, counts):
    assert len(items) == sum(counts)
    ends = np.cumsum(counts)
    return [sorted(items[end - count : end]) for count, end in zip(counts, ends, strict=True)]


def essentials(batch, seed_type):
    """All of a batch that is not incidental order."""
    n_id = by_type(batch["n_id"], "node")
    trees = by_type(batch["batch"], "node")
    nodes = {
        name: list(zip(trees.get(name) or [None] * len(ids), ids, strict=True))
        for name, ids in n_id.items()
    }

    def pairs(edge_type, index):
        source, _, target = edge_type.split("__")
        return [(nodes[source][i], nodes[target][j]) for i, j in zip(*index, strict=True)]

    found = {}
    for name, counts in by_type(batch["num_sampled_nodes"], "node").items():
        found[name] = by_hop(nodes[name], counts)
    edge_fields = ("num_sampled_edges", "edge_index", "e_id")
    counts, index, e_id = (by_type(batch[field], "node__to__node") for field in edge_fields)
    for name in counts:
        edges = list(zip(e_id[name], pairs(name, index[name]), strict=True))
        found[name] = by_hop(edges, counts[name])
    if "edge_label_index" in batch:
        found["seeds"] = pairs(seed_type or "node__to__node", batch["edge_label_index"])
    else:
        name = seed_type or "node"
        found["seeds"] = nodes[name][: len(found[name][0])]
    return found


@pytest.mark.parametrize("name", CASES)
def test_a_batch_matches(name, graphs):
    case = json.loads((DATA / "pyg-expected" / f"{name}.json").read_text())
    ranks, roles = LAUNCHES[CASES.index(name) % len(LAUNCHES)]
    batch = ask("sample", graphs[name.split("-")[0]], *flags_of(case), *roles, ranks=ranks)
    assert type(batch["n_id"]) is type(case["n_id"]) and type(batch["batch"]) is type(case["batch"])
    assert essentials(batch, case["seed_type"]) == essentials(case, case["seed_type"])
