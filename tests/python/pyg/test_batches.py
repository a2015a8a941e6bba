"""rankhop's batches beside those of PyG's own loaders. Each rank has seeds of its own."""

from collections import Counter

import pytest
import torch
import torch_geometric.loader
from torch.testing import assert_close
from torch_geometric.data import HeteroData
from torch_geometric.nn import GAT, GraphSAGE, to_hetero
from torch_geometric.sampler import NegativeSampling, NumNeighbors
from torch_geometric.utils import trim_to_layer

import rankhop
import rankhop.pyg

BUYS = ("user", "buys", "item")
COUNTS = ("num_sampled_nodes", "num_sampled_edges")
POSITIONS = ("edge_index", "edge_label_index")


def both(pair, loader, **options):
    """The first batch of our loader, and of PyG's."""
    data, graph = pair
    options = {"num_neighbors": [-1, -1], "batch_size": 100, **options}
    ours = getattr(rankhop.pyg, loader)(graph, dealing="own", **options)
    return next(iter(ours)), next(iter(getattr(torch_geometric.loader, loader)(data, **options)))


def typed(data, type, value):
    return (type, value) if isinstance(data, HeteroData) else value


def own_seeds(world):
    return torch.tensor([9, 2, 17, 5]) + world.rank


def rows(*columns):
    return Counter(map(repr, zip(*(column.tolist() for column in columns), strict=True)))


def contents(batch):
    """Every field, free of the order of nodes and edges."""

    def identities(type):
        store = batch[type] if isinstance(batch, HeteroData) else batch
        return torch.stack([store.n_id, store.get("batch", store.n_id)], dim=1)

    found = {}
    for store in batch.stores:
        key = store._key if hasattr(store, "_key") else None
        source, target = (key[0], key[-1]) if isinstance(key, tuple) else (key, key)
        for name, value in store.items():
            if name in POSITIONS:
                ends = identities(source)[value[0]], identities(target)[value[1]]
                order = store.e_id if name == "edge_index" else torch.arange(value.size(1))
                value = rows(order, *ends)
            elif name in ("n_id", "batch", "x", "y", "half", "time", "train_mask"):
                value = value.dtype, rows(identities(key), value)
            elif name in ("e_id", "edge_attr", "edge_time", "weight"):
                value = value.dtype, rows(store.e_id, value)
            elif torch.is_tensor(value):
                value = value.dtype, value.tolist()
            found[key, name] = value
    return found


def assert_same(ours, theirs, ignoring=()):
    assert type(ours) is type(theirs)
    # PyG counts the nodes of a type only if the input did; rankhop always has n_id to tell.
    ignored = {"step_seed_count", "num_nodes", *ignoring}
    ours, theirs = (
        {key: value for key, value in contents(batch).items() if key[1] not in ignored}
        for batch in (ours, theirs)
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_neighbors": [-1, 0, -1]},
        {"disjoint": True},
        {"num_neighbors": [50, 50], "weight_attr": "weight"},
        {"time_attr": "time"},
        {"time_attr": "time", "num_neighbors": [2, 1], "temporal_strategy": "last"},
        {"time_attr": "edge_time", "input_time": torch.tensor([10, 70, 40, 199])},
        {"input_id": torch.tensor([7, 6, 5, 4])},
    ],
    ids=str,
)
def test_node_batches_equal_pygs(world, either, options):
    seeds = typed(either[0], "user", own_seeds(world))
    # PyG reports seed times only if they were given.
    ignoring = [] if "input_time" in options else ["seed_time"]
    assert_same(*both(either, "NeighborLoader", input_nodes=seeds, **options), ignoring)


def test_a_mask_reports_ids_as_input_id(either):
    data = either[0]
    mask = (data["user"] if isinstance(data, HeteroData) else data).train_mask
    assert_same(*both(either, "NeighborLoader", input_nodes=typed(data, "user", mask)))


def test_fanouts_by_type_equal_pygs(world, heterogeneous):
    seeds = ("item", own_seeds(world))
    values = {("user", "knows", "user"): [0, 0]}
    for fanout in (
        NumNeighbors(values, default=[-1, -1]),
        dict.fromkeys(heterogeneous[0].edge_types, (0, -1)) | {BUYS: [-1, 0]},
    ):
        assert_same(*both(heterogeneous, "NeighborLoader", input_nodes=seeds, num_neighbors=fanout))


def test_subgraph_types_equal_pygs(world, homogeneous):
    seeds = own_seeds(world)
    pair = both(homogeneous, "NeighborLoader", input_nodes=seeds, subgraph_type="induced")
    assert_same(*pair, ignoring=COUNTS)
    ours, theirs = both(
        homogeneous, "NeighborLoader", input_nodes=seeds, subgraph_type="bidirectional"
    )
    assert rows(*ours.n_id[ours.edge_index]) == rows(*theirs.n_id[theirs.edge_index])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"edge_label": torch.tensor([[0.5, 1], [2, 3], [4, 5], [6, 7]])},
        {"disjoint": True, "edge_label": torch.arange(4)},
        {"time_attr": "edge_time", "edge_label_time": torch.tensor([10, 70, 40, 199])},
    ],
    ids=str,
)
def test_link_batches_equal_pygs(world, either, options):
    links = typed(either[0], BUYS, torch.stack([own_seeds(world), torch.tensor([3, 3, 20, 9])]))
    assert_same(*both(either, "LinkNeighborLoader", edge_label_index=links, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"neg_sampling_ratio": 1.5},
        {"neg_sampling": "binary", "edge_label": torch.tensor([0, 1, 2, 0])},
        {"neg_sampling": "triplet"},
        {"neg_sampling": {"mode": "triplet", "amount": 3}},
        {"neg_sampling": NegativeSampling("binary", 2), "time_attr": "edge_time"},
        {"neg_sampling": NegativeSampling("triplet", 2), "time_attr": "edge_time"},
    ],
    ids=str,
)
def test_negatives_have_pygs_layout(world, either, options):
    """The draws differ, so compare only the shapes of the fields that depend on them."""

    def layout(batch):
        return {
            (getattr(store, "_key", None), name): value.shape
            if "_index" in name
            else value.tolist()
            for store in batch.stores
            for name, value in store.items()
            if name.startswith(("edge_label", "src_", "dst_", "seed_time", "input_id"))
        }

    links = typed(either[0], BUYS, torch.stack([own_seeds(world), torch.tensor([3, 3, 20, 9])]))
    if "time_attr" in options:
        options = {**options, "edge_label_time": torch.tensor([10, 70, 40, 199])}
    ours, theirs = both(either, "LinkNeighborLoader", edge_label_index=links, **options)
    assert layout(ours) == layout(theirs)


@pytest.mark.parametrize("make_model", [GraphSAGE, GAT])
def test_models_give_the_same_outputs(world, homogeneous, make_model):
    ours, theirs = both(homogeneous, "NeighborLoader", input_nodes=own_seeds(world))
    model = make_model(6, 8, num_layers=2)
    expected = model(theirs.x, theirs.edge_index)[:4]
    assert_close(model(ours.x, ours.edge_index)[:4], expected)
    trimmed = model(
        ours.x,
        ours.edge_index,
        num_sampled_nodes_per_hop=ours.num_sampled_nodes,
        num_sampled_edges_per_hop=ours.num_sampled_edges,
    )
    assert len(trimmed) < len(ours.x)
    assert_close(trimmed[:4], expected)


def test_to_hetero_and_trim_to_layer_give_the_same_outputs(world, heterogeneous, monkeypatch):
    # PyG 2.6's tracer reads List from a module of torch that, in 2.7, lacks it.
    monkeypatch.setattr(torch.fx._symbolic_trace, "List", list, raising=False)
    batches = both(heterogeneous, "NeighborLoader", input_nodes=("user", own_seeds(world)))
    model = to_hetero(GraphSAGE(6, 8, 2), (["user", "item"], heterogeneous[0].edge_types))
    assert_close(*(model(each.x_dict, each.edge_index_dict)["user"][:4] for each in batches))
    one_layer = to_hetero(GraphSAGE(6, 8, 1), (["user", "item"], heterogeneous[0].edge_types))
    counts = [(each.num_sampled_nodes_dict, each.num_sampled_edges_dict) for each in batches]
    trimmed = [
        trim_to_layer(1, *count, each.x_dict, each.edge_index_dict)[:2]
        for count, each in zip(counts, batches, strict=True)
    ]
    assert_close(*(one_layer(*each)["user"][:4] for each in trimmed))
