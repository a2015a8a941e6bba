"""PyG's sampler, batch_sampler and transform_sampler_output, beside PyG's own; and GraphSAINT."""

import graph_saint
import pytest
import torch
import torch_geometric.loader
from test_batches import BUYS, both, contents, own_seeds, typed
from test_training import on_two_ranks
from torch_geometric.data import HeteroData
from torch_geometric.sampler import SamplerOutput

import rankhop.pyg


@pytest.mark.parametrize(
    "options",
    [
        {"batch_sampler": [[4, 1], [0], [2, 5, 3]]},
        {"sampler": [5, 0, 3, 1, 2], "batch_size": 2},
        {"sampler": [5, 0, 3, 1, 2], "batch_size": 2, "drop_last": True},
    ],
)
def test_samplers_choose_the_seeds_as_in_pyg(world, either, options):
    data, graph = either
    options = {"input_nodes": typed(data, "user", torch.arange(6) * 3 + world.rank), **options}
    ours = rankhop.pyg.NeighborLoader(graph, [-1], dealing="own", **options)
    theirs = torch_geometric.loader.NeighborLoader(data, [-1], **options)
    assert len(ours) == len(theirs)
    for batch, expected in zip(ours, theirs, strict=True):
        store, other = (
            each["user"] if isinstance(data, HeteroData) else each for each in (batch, expected)
        )
        assert store.input_id.tolist() == other.input_id.tolist()
        assert set(store.n_id.tolist()) == set(other.n_id.tolist())


def keep_even_edges(out):
    if isinstance(out, SamplerOutput):
        kept = out.edge % 2 == 0
        out.row, out.col, out.edge = out.row[kept], out.col[kept], out.edge[kept]
    else:
        for type, ids in list(out.edge.items()):
            for member in (out.row, out.col, out.edge):
                member[type] = member[type][ids % 2 == 0]
    out.num_sampled_edges = None
    return out


def keep_the_seeds(out):
    count = len(out.metadata[0])
    kept = (out.row < count) & (out.col < count)
    ends = out.row[kept], out.col[kept]
    return SamplerOutput(out.node[:count], *ends, out.edge[kept], metadata=out.metadata)


def test_rows_follow_a_changed_structure(world, either):
    data, graph = either
    loader = rankhop.pyg.NeighborLoader(
        graph,
        [-1, -1],
        typed(data, "user", own_seeds(world)),
        batch_size=4,
        dealing="own",
        transform_sampler_output=keep_even_edges,
    )
    (batch,) = loader
    for store in batch.edge_stores:
        stored = data[store._key] if isinstance(data, HeteroData) else data
        assert len(store.e_id) > 0 and not (store.e_id % 2).any()
        assert store.weight.equal(stored.weight[store.e_id])
        assert store.edge_index.size(1) == len(store.e_id)
    with pytest.raises(ValueError, match="transform_sampler_output"):
        rankhop.pyg.blocks(batch)


def test_a_transform_gives_the_batch_that_it_gives_in_pyg(world, homogeneous):
    options = {"input_nodes": torch.arange(20) + world.rank}
    ours, theirs = both(
        homogeneous, "NeighborLoader", transform_sampler_output=keep_the_seeds, **options
    )
    assert ours.num_nodes == 20 and ours.num_edges > 0
    del ours.step_seed_count
    assert contents(ours) == contents(theirs)


@pytest.mark.parametrize("negatives", [None, "binary", "triplet"])
def test_a_transform_that_changes_nothing(either, negatives):
    data, graph = either
    links = typed(data, BUYS, torch.tensor([[1, 2, 3], [4, 5, 6]]))
    options = {"edge_label_index": links, "neg_sampling": negatives, "batch_size": 2}
    plain = list(rankhop.pyg.LinkNeighborLoader(graph, [2, 2], **options))
    options["transform_sampler_output"] = lambda out: out
    for batch, expected in zip(
        rankhop.pyg.LinkNeighborLoader(graph, [2, 2], **options), plain, strict=True
    ):
        assert contents(batch) == contents(expected)
        assert len(rankhop.pyg.blocks(batch)) == 2


def past_the_last_node(out):
    out.node[-1] = 60
    return out


@pytest.mark.parametrize("serving_threads", [0, 1])
def test_a_transform_that_fails_on_one_rank_fails_on_all(homogeneous, shared, serving_threads):
    mistakes = [
        (lambda out: None, [], TypeError, "must return a SamplerOutput"),
        (past_the_last_node, ["x"], IndexError, "the id 60"),
    ]
    with rankhop.World(serving_threads=serving_threads) as world:
        graph = rankhop.open(shared / "homogeneous", world)
        for mistake, attrs, kind, text in mistakes:
            transform = mistake if world.rank == 1 else lambda out: out
            options = {"attrs": attrs, "transform_sampler_output": transform}
            with rankhop.pyg.NeighborLoader(graph, [1], **options) as loader:
                batches = iter(loader)
                with pytest.raises(kind, match=text):
                    next(batches)


def reverse_the_nodes(out):
    out.node = {type: ids.flip(0) for type, ids in out.node.items()}
    return out


def test_a_transform_is_refused_where_it_would_leave_fields_stale(heterogeneous):
    graph = heterogeneous[1]

    def first(transform, loader=rankhop.pyg.NeighborLoader, fanout=(-1,), **options):
        options |= {"batch_size": 10, "transform_sampler_output": transform}
        return next(iter(loader(graph, fanout, "user", **options)))

    anchors = {"loader": rankhop.pyg.AnchorLoader, "positive_type": BUYS}
    assert first(keep_even_edges, **anchors)[BUYS].edge_label_index.numel() > 0
    assert first(keep_even_edges, subgraph_type="bidirectional", attrs=["x"]).num_edges > 0
    for text, transform, options in [
        ("with anchors", reverse_the_nodes, anchors),
        ("with degrees", reverse_the_nodes, {"degrees": True}),
        ("ids of another type", keep_even_edges, {"subgraph_type": "bidirectional"}),
        ("draw ppr", keep_even_edges, {"draw": "ppr"}),
        ("sample_fn", keep_even_edges, {"fanout": [], "sample_fn": print}),
    ]:
        with pytest.raises(ValueError, match=text):
            first(transform, **options)


def test_the_graph_saint_example_learns(world, write, real_data):
    folder = write("cora for saint", real_data / "cora", 2)
    losses = on_two_ranks(world, folder, lambda graph: graph_saint.train(graph, epochs=3))
    assert losses[-1] < losses[0] / 2
