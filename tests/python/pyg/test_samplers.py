"""Out-edges, anchors and personalised PageRank, held to PyG on the whole graph."""

import pytest
import torch
import torch_geometric.loader
from torch.testing import assert_close
from torch_geometric.data import HeteroData
from torch_geometric.nn import APPNP, GraphSAGE, HeteroConv, SAGEConv

import rankhop
from rankhop.pyg import AnchorLoader, Layerwise, LinkNeighborLoader, NeighborLoader, blocks

BUYS, SOLD = ("user", "buys", "item"), ("item", "sold", "user")
LIKES, SKIPS = ("user", "likes", "item"), ("user", "skips", "item")
LIKED = ("item", "rev_likes", "user")
SEEDS = torch.tensor([3, 17, 0, 8, 21, 5, 11])


def assert_same(ours, theirs):
    fields = [{store._key: dict(store) for store in each.stores} for each in (ours, theirs)]
    assert_close(*fields, rtol=0, atol=0, equal_nan=True)


def reverse(data):
    if not isinstance(data, HeteroData):
        return data.clone().update({"edge_index": data.edge_index.flip(0)})
    made = HeteroData({type: data[type].to_dict() for type in data.node_types})
    for type, store in data.edge_items():
        made[type[::-1]].update(store.to_dict() | {"edge_index": store.edge_index.flip(0)})
    return made


@pytest.fixture(scope="module", params=["homogeneous", "heterogeneous"])
def both_ways(request, world, write):
    data, graph = request.getfixturevalue(request.param)
    return data, graph, rankhop.open(write(f"reversed {request.param}", reverse(data), 2), world)


@pytest.mark.parametrize(
    "options",
    [
        {"degrees": True},
        {"weight_attr": "weight", "replace": True},
        {"draw": "labor", "subgraph_type": "induced"},
        {"time_attr": "time"},
        {"time_attr": "edge_time", "input_time": 10 * SEEDS, "temporal_strategy": "last"},
    ],
)
def test_out_edges_are_the_in_edges_of_the_reversed_graph(both_ways, options):
    data, *graphs = both_ways
    seeds = ("user", SEEDS) if isinstance(data, HeteroData) else SEEDS
    loaders = [
        NeighborLoader(graph, [2, 2], seeds, dealing="global", direction=way, **options)
        for graph, way in zip(graphs, ("out", "in"), strict=True)
    ]
    for ours, theirs in zip(*loaders, strict=True):
        del ours.step_seed_count, theirs.step_seed_count
        assert_same(ours, reverse(theirs))


def test_out_edges_have_degrees_and_exclusion_but_no_blocks(homogeneous):
    data, graph = homogeneous
    sources, targets = data.edge_index
    assert graph.out_degrees(SEEDS).tolist() == sources.bincount(minlength=60)[SEEDS].tolist()
    offsets, found, ids = graph.out_neighbors(sources[:1])
    assert ids.tolist() == (sources == sources[0]).nonzero()[:, 0].tolist()
    assert (offsets.tolist(), found.tolist()) == ([0, len(ids)], targets[ids].tolist())

    options = {"direction": "out", "exclude_targets": True, "dealing": "own"}
    (batch,) = LinkNeighborLoader(graph, [-1], data.edge_index[:, :1], **options)
    assert set(ids.tolist()) - set(batch.e_id.tolist()) == {0}
    for use in (blocks, Layerwise(GraphSAGE(6, 4, 1))):
        with pytest.raises(ValueError, match="direction out has no blocks"):
            use(batch)


def test_messages_reach_the_seeds_along_out_edges_as_the_manual_passes_them(both_ways):
    """With every edge, a seed's row is that of the whole reversed graph."""
    data, graph, _ = both_ways
    torch.manual_seed(0)
    whole, options = reverse(data), {"direction": "out", "dealing": "own", "batch_size": 7}
    if isinstance(data, HeteroData):
        (batch,) = NeighborLoader(graph, [-1], ("user", SEEDS), **options)
        model = HeteroConv({type: SAGEConv(6, 4) for type in whole.edge_types})
        edges = {type[::-1]: index.flip(0) for type, index in batch.edge_index_dict.items()}
        ours = model(batch.x_dict, edges)["user"]
        wanted = model(whole.x_dict, whole.edge_index_dict)["user"]
    else:
        (batch,) = NeighborLoader(graph, [-1], SEEDS, **options)
        model = SAGEConv(6, 4, flow="target_to_source")
        ours, wanted = model(batch.x, batch.edge_index), model(data.x, data.edge_index)
    assert_close(ours[: len(SEEDS)], wanted[SEEDS])


@pytest.fixture(scope="module")
def labelled(heterogeneous, world, write):
    data = heterogeneous[0].clone()
    torch.manual_seed(3)
    for type, count in ((LIKES, 70), (SKIPS, 50)):
        data[type].edge_index = torch.stack([torch.randint(n, (count,)) for n in (40, 25)])
    data[LIKED].edge_index = data[LIKES].edge_index.flip(0)
    return data, rankhop.open(write("labelled", data), world)


def labels_of(batch, type):
    anchors, targets = batch[type].edge_label_index
    return torch.stack([batch["user"].n_id[anchors], batch["item"].n_id[targets]])


def test_anchors_and_their_labels_have_pygs_neighbourhoods(heterogeneous, labelled, world):
    data, graph = labelled
    types = {"positive_type": LIKES, "negative_type": SKIPS}
    seen = []
    for batch in AnchorLoader(graph, [-1], SEEDS, batch_size=2, **types):
        anchors = batch["user"].n_id[: batch["user"].batch_size]
        seen += anchors.tolist()
        for type in (LIKES, SKIPS):
            stored, ids = data[type].edge_index, batch[type].label_id
            assert ids.tolist() == [e for a in anchors for e in (stored[0] == a).nonzero()[:, 0]]
            assert_close(labels_of(batch, type), stored[:, ids])
        assert [batch[type].num_edges for type in (LIKES, SKIPS, LIKED)] == [0, 0, 0]
        assert_close(batch["item"].x, data["item"].x[batch["item"].n_id])
        (block,) = blocks(batch)
        assert block[BUYS].num_targets == batch["item"].num_sampled_nodes[0]

        items = torch.cat([labels_of(batch, type)[1] for type in (LIKES, SKIPS)]).unique()
        for type, roots in ((SOLD, anchors), (BUYS, items)):
            loader = torch_geometric.loader.NeighborLoader(
                heterogeneous[0], [-1], (type[2], roots), batch_size=99
            )
            wanted = [id for each in loader for id in each[type].e_id.tolist()]
            assert sorted(batch[type].e_id.tolist()) == sorted(wanted)
    assert sorted(id for each in world.all_gather(seen) for id in each) == sorted(SEEDS.tolist())


def test_an_anchor_gets_other_labels_in_each_epoch(labelled):
    data, graph = labelled
    sources = data[LIKES].edge_index[0]
    anchor = sources.mode().values
    loader = AnchorLoader(graph, [1], [anchor], positive_type=LIKES, max_positives=2, dealing="own")
    drawn = [batch[LIKES].label_id for _ in range(20) for batch in loader]
    assert {len(ids.unique()) for ids in drawn} == {2}
    assert_close(torch.cat(drawn).unique(), (sources == anchor).nonzero()[:, 0])
    assert len(loader([0])[LIKES].label_id) == 2


@pytest.mark.parametrize("direction", ["in", "out"])
def test_pagerank_weighs_rows_as_appnp_does(homogeneous, direction):
    data, graph = homogeneous
    edges = data.edge_index if direction == "in" else data.edge_index.flip(0)
    shares = 1 / edges[1].bincount()[edges[1]].double()
    exact = APPNP(100, 0.3, normalize=False)(torch.eye(60).double(), edges, shares).float()
    options = {"draw": "ppr", "ppr_alpha": 0.3, "ppr_eps": 1e-8, "direction": direction}
    for batch in NeighborLoader(graph, [6], SEEDS, batch_size=2, **options):
        assert "edge_index" not in batch and "edge_attr" not in batch
        assert_close(batch.x, data.x[batch.n_id])
        nodes, seeds = batch.n_id[batch.ppr_index]
        assert_close(batch.ppr_score, exact[seeds, nodes])
        best = exact[batch.n_id[: batch.batch_size]].topk(6).values
        assert_close(batch.ppr_score, best[best > 0])
        with pytest.raises(ValueError, match="ppr has no blocks"):
            blocks(batch)


@pytest.mark.parametrize(
    "options",
    [{}, {"direction": "out"}, {"draw": "ppr", "ppr_eps": 0.01, "subgraph_type": "induced"}],
)
def test_epochs_resume_whatever_the_prefetching_and_the_device(labelled, options):
    def make(**more):
        settings = {"positive_type": LIKES, "max_positives": 1, "batch_size": 4, "shuffle": True}
        return AnchorLoader(labelled[1], [3], **settings | options | more)

    wanted = list(make(prefetch_factor=0))
    first, second = make(prefetch_factor=3), make(device="cpu", device_cache_bytes=400)
    batches = [next(iter(first))]
    second.load_state_dict(first.state_dict())
    for ours, theirs in zip([*batches, *second], wanted, strict=True):
        assert_same(ours, theirs)
    other = make(max_positives=2)
    other.load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="other options"):
        next(iter(other))


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"positive_type": None}, TypeError, "positive_type"),
        ({"positive_type": [LIKES, SKIPS]}, TypeError, "positive_type must be one edge type"),
        ({"negative_type": ["user__skips__item"]}, TypeError, "negative_type must be one edge"),
        ({"negative_type": "absent"}, KeyError, "absent"),
        ({"max_positives": 0}, ValueError, "max_positives"),
        ({"max_positives": -1}, ValueError, "max_positives"),
        ({"max_negatives": 1}, ValueError, "max_negatives needs negative_type"),
        ({"input_nodes": ("item", [0])}, ValueError, "must start at the anchors"),
        ({"direction": "both"}, ValueError, "direction"),
        ({"draw": "ppr", "ppr_eps": 0}, ValueError, "ppr_eps"),
        ({"draw": "ppr", "ppr_alpha": "0.5"}, TypeError, "ppr_alpha"),
        ({"draw": "ppr", "weight_attr": "weight"}, ValueError, "weight_attr"),
    ],
)
def test_one_ranks_bad_option_is_refused_on_all(labelled, world, options, error, text):
    options = options if world.rank == world.size - 1 else {}
    with pytest.raises(error, match=text):
        AnchorLoader(labelled[1], [2], **{"positive_type": LIKES} | options)
