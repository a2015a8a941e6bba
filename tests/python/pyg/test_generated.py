"""Generated graphs through rankhop's loaders and PyG's, with every neighbour. Any difference that
is allowed for here is one that the manual lists."""

import os
import random
from collections import Counter

import generated
import pytest
import torch
import torch_geometric.loader
from torch_geometric.data import HeteroData

import rankhop
import rankhop.pyg

SEEDS = range(300 if os.environ.get("RANKHOP_TEST_ALL") == "1" else 24)
PER_SEED = ("input_id", "batch_size", "seed_time", "edge_label", "edge_label_time")


def described(value):
    """Element type, row shape and rows. As text, NaN equals itself and -0.0 is not 0.0."""
    if not hasattr(value, "dtype"):
        return None, None, [repr(value)]
    value = torch.as_tensor(value).detach()
    return value.dtype, tuple(value.shape[1:]), [repr(row) for row in value.tolist()]


def contents(batch, seed_type):
    """Every field, with each row tied to its node or edge, whatever the order of those."""
    hetero = isinstance(batch, HeteroData)

    def nodes(type):
        store = batch[type] if hetero else batch
        trees = store.batch.tolist() if "batch" in store else [None] * len(store.n_id)
        return list(zip(store.n_id.tolist(), trees, strict=True))

    def pairs(key, index):
        sources, targets = nodes(key and key[0]), nodes(key and key[-1])
        return [(sources[s], targets[t]) for s, t in index.t().tolist()]

    found = {}
    for store in batch.stores:
        key = store._key if hetero else None
        for name, value in store.items():
            dtype, shape, rows = described(value)
            if name in ("num_nodes", "step_seed_count"):
                continue
            if name == "edge_label_index":
                shape, rows = None, pairs(key, value)
            elif name == "edge_index":
                shape, rows = None, Counter(pairs(key, value))
            elif name in PER_SEED and key == seed_type and name in seed_fields(store):
                pass
            elif name in generated.EDGE_ATTRS:
                rows = Counter(zip(pairs(key, store.edge_index), rows, strict=True))
            elif name in (*generated.NODE_ATTRS, "batch"):
                rows = Counter(zip(nodes(key), rows, strict=True))
            found[key, name] = dtype, shape, rows
    return found


def seed_fields(store):
    if "edge_label_index" in store:
        return ("input_id", "edge_label", "edge_label_time")
    return ("input_id", "batch_size", "seed_time")


def assert_same(ours, theirs, seed_type):
    assert type(ours) is type(theirs)
    assert ours.num_nodes == theirs.num_nodes
    ours, theirs = (contents(batch, seed_type) for batch in (ours, theirs))
    assert {key: each for key, each in ours.items() if theirs.get(key) != each} == {
        key: each for key, each in theirs.items() if ours.get(key) != each
    }


@pytest.fixture(scope="module", params=SEEDS)
def case(request, world, write):
    data = generated.graph(request.param)
    with rankhop.open(write(f"generated {request.param}", data, 1 + request.param % 4), world) as g:
        yield data, g, random.Random(request.param)


def compare(world, case, loader, seed_type, **options):
    data, graph, draw = case
    options |= {"num_neighbors": [-1] * draw.randint(1, 2), "disjoint": draw.random() < 0.3}
    theirs = getattr(torch_geometric.loader, loader)(data, batch_size=3, **options)
    with getattr(rankhop.pyg, loader)(graph, batch_size=3, dealing="own", **options) as ours:
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, seed_type)
        index = [world.rank, 3, 0][: 1 + world.rank]
        assert_same(ours(index), theirs(index), seed_type)


def test_nodes(world, case):
    data, _, _ = case
    type = data.node_types[0] if isinstance(data, HeteroData) else None
    torch.manual_seed(world.rank)
    count = (data[type] if type else data).num_nodes
    seeds = torch.randperm(count).repeat(4)[:4] if count == 1 else torch.randperm(count)[:4]
    compare(world, case, "NeighborLoader", type, input_nodes=(type, seeds) if type else seeds)


def test_links(world, case):
    data, _, draw = case
    type = data.edge_types[0] if isinstance(data, HeteroData) else None
    torch.manual_seed(world.rank)
    links = torch.randint((data[type[0]] if type else data).num_nodes, (2, 4))
    if type:
        is_only = [each[::2] for each in data.edge_types].count(type[::2]) == 1
        links = (type[::2] if is_only else type, links)
    labels = draw.choice([None, torch.arange(4).to(draw.choice(generated.DTYPES))])
    compare(world, case, "LinkNeighborLoader", type, edge_label_index=links, edge_label=labels)


def test_pygs_loader_over_the_stores(world, case):
    data, graph, _ = case
    type = data.node_types[0] if isinstance(data, HeteroData) else None
    seeds = (type, torch.tensor([0])) if type else torch.tensor([0])
    stores = rankhop.pyg.FeatureStore(graph), rankhop.pyg.GraphStore(graph)
    ours, theirs = (
        torch_geometric.loader.NeighborLoader(each, [-1, -1], seeds)([0]) for each in (stores, data)
    )
    for store in (*ours.edge_stores, *theirs.edge_stores):  # PyG asks a store for none of these.
        for name in generated.EDGE_ATTRS:
            del store[name]
    assert_same(ours, theirs, type)
