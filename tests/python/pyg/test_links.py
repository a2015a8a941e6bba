"""Link splits, relations and weights of negatives, against PyG."""

import copy
import logging
from collections import Counter

import pytest
import torch
import torch_geometric.loader
from torch.testing import assert_close
from torch_geometric import seed_everything
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE
from torch_geometric.sampler import NegativeSampling
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

import rankhop
from rankhop.pyg import GraphStore, LinkNeighborLoader, infer

NAMES = ("train", "val", "test")
BUYS, SOLD, KNOWS = (
    ("user", "buys", "item"),
    ("item", "rev_buys", "user"),
    ("user", "knows", "user"),
)


def make_plain():
    """With loops and parallel edges, some of them alike in every way."""
    seed_everything(0)
    data = Data(x=torch.randn(20, 3), edge_index=torch.randint(20, (2, 130)))
    data.edge_type = torch.randint(3, (130,))
    data.edge_attr = data.edge_type[:, None].repeat(1, 2).bfloat16()
    return data


def make_undirected():
    data = make_plain()
    return ToUndirected()(Data(x=data.x, edge_index=data.edge_index, weight=torch.rand(130)))


def make_classes():
    data = make_plain()
    data.edge_y = torch.randint(4, (130,))
    return data


def make_typed():
    seed_everything(1)
    data = HeteroData()
    data["user"].x, data["item"].num_nodes = torch.randn(20, 3), 15
    data[BUYS].edge_index = torch.stack([torch.randint(20, (90,)), torch.randint(15, (90,))])
    data[BUYS].price = torch.rand(90)
    data[KNOWS].edge_index = torch.randint(20, (2, 50))
    return ToUndirected()(data)


CASES = {
    "directed": (make_plain, {}),
    "undirected": (make_undirected, {"is_undirected": True}),
    "disjoint": (make_plain, {"disjoint_train_ratio": 0.3, "add_negative_train_samples": False}),
    "all": (
        make_undirected,
        {"is_undirected": True, "disjoint_train_ratio": 0.4, "split_labels": True},
    ),
    "classes": (make_classes, {"key": "edge_y", "num_val": 0}),
    "typed": (
        make_typed,
        {"edge_types": BUYS, "rev_edge_types": SOLD, "disjoint_train_ratio": 0.3},
    ),
    "two types": (
        make_typed,
        {"edge_types": [BUYS, KNOWS], "rev_edge_types": [SOLD, None], "is_undirected": True},
    ),
}


def links_of(store, key):
    names = [name for name in (key, f"pos_{key}", f"neg_{key}") if name in store]
    return [torch.cat([store[name + end] for name in names], -1) for end in ("_index", "")]


def ends_of(batch, type, field):
    source, target = (batch[type[0]], batch[type[2]]) if type else (batch, batch)
    index = (batch[type] if type else batch)[field]
    return torch.stack([source.n_id[index[0]], target.n_id[index[1]]], 1)


def messages(batch):
    """Every edge with its attributes, whatever their order."""
    found = Counter()
    for store in batch.edge_stores:
        names = sorted({"edge_type", "edge_attr", "weight", "price"} & set(store))
        columns = [ends_of(batch, store._key, "edge_index"), *(store[name] for name in names)]
        found.update(
            (store._key, str(row)) for row in zip(*(each.tolist() for each in columns), strict=True)
        )
    return found


@pytest.mark.parametrize("case", CASES)
def test_a_split_gives_what_pygs_loader_makes_of_it(world, write, case):
    make, settings = CASES[case]
    data = make()
    splits = RandomLinkSplit(**settings)(data)
    folder = write(f"split {case}", splits, unsplit=data if case in ("directed", "all") else None)
    types = settings.get("edge_types")
    with rankhop.open(folder, world) as graph:
        for name, theirs in zip(NAMES, splits, strict=True):
            for type in types if isinstance(types, list) else [types]:
                store = theirs[type] if type else theirs
                links, labels = links_of(store, settings.get("key", "edge_label"))
                named = type if isinstance(types, list) else None
                with LinkNeighborLoader(graph, [-1, -1], named, split=name, batch_size=9) as ours:
                    batches = list(ours)
                    assert len(ours) == -(-len(labels) // (9 * world.size))
                    if not batches:
                        continue
                    found = [ends_of(each, type, "edge_label_index") for each in batches]
                    assert_close(ours.gather(found).t(), links)
                    given = [(each[type] if type else each).edge_label for each in batches]
                    assert_close(ours.gather(given), labels)
                    by_index = ours([1, 0])
                assert_close(ends_of(by_index, type, "edge_label_index").t(), links[:, [1, 0]])
                assert_close((by_index[type] if type else by_index).edge_label, labels[[1, 0]])
                assert not any("split" in key for key in batches[0].keys())  # noqa: SIM118
                mine = (type, found[0].t()) if type else found[0].t()
                (wanted,) = torch_geometric.loader.LinkNeighborLoader(
                    theirs, [-1, -1], mine, batch_size=9
                )
                assert messages(batches[0]) == messages(wanted)
            everything = {each: torch.arange(graph.num_nodes(each)) for each in graph.node_types}
            held = sum(
                len(fields["e_id"])
                for node_type, ids in everything.items()
                for fields in rankhop.Sampler(graph, [-1], seed_type=node_type, split=name)
                .sample(ids)
                .fields.values()
                if "e_id" in fields
            )
            assert held == theirs.num_edges


def test_links_keep_their_relations_and_edges_are_stored_once(world, write):
    data = make_plain()
    data.edge_index = data.edge_index % 4  # So that most edges have twins.
    data.edge_label = data.edge_type + 1
    splits = RandomLinkSplit(neg_sampling_ratio=0, disjoint_train_ratio=0.3)(copy.copy(data))
    options = {"relation_attr": "edge_type", "batch_size": 200, "dealing": "global"}
    with rankhop.open(write("related", splits, unsplit=data), world) as graph:
        for name in NAMES[:2]:
            for batch in LinkNeighborLoader(graph, [], split=name, **options):
                assert_close(batch.edge_label_type + 1, batch.edge_label)
    data = make_plain()
    splits = RandomLinkSplit(neg_sampling_ratio=0)(data)
    with rankhop.open(write("unlabelled", splits, unsplit=data), world) as graph:
        assert graph.num_edges() == data.num_edges
        triples = Counter()
        for name in NAMES:
            loader = LinkNeighborLoader(graph, [], split=name, **options)
            rows = [
                torch.cat([ends_of(b, None, "edge_label_index"), b.edge_label_type[:, None]], 1)
                for b in loader
            ]
            triples.update(map(tuple, loader.gather(rows).tolist()))
        assert triples == Counter(
            zip(*data.edge_index.tolist(), data.edge_type.tolist(), strict=True)
        )
        assert (
            loader([0]).edge_label_type.tolist()
            == loader.gather([b.edge_label_type for b in loader])[:1].tolist()
        )
    blank = rankhop.open(write("blank", splits), world)
    with blank as graph, pytest.raises(ValueError, match=r"has no edge_type.*unsplit"):
        LinkNeighborLoader(graph, [], split="test", **options)


def test_times_inference_and_refusals_of_a_split(world, write):
    data = make_plain()
    data.time = torch.arange(20)
    splits = RandomLinkSplit(add_negative_train_samples=False)(data)
    for each in splits:
        each.edge_label_time = each.edge_label_index.amax(0)
    with rankhop.open(write("timed", dict(zip("abc", splits, strict=True))), world) as graph:
        for batch in LinkNeighborLoader(graph, [2], split="b", time_attr="time", batch_size=7):
            assert_close(batch.edge_label_time, ends_of(batch, None, "edge_label_index").amax(1))
        batch = next(iter(LinkNeighborLoader(graph, [2], split="a", neg_sampling="binary")))
        assert batch.edge_label.tolist() == [1, 0]
        batch = next(iter(LinkNeighborLoader(graph, [2], split="a", neg_sampling="triplet")))
        assert "edge_label" not in batch

        model = GraphSAGE(3, 4, 2)
        infer(model, graph, "z", split="b")
        wanted = model(data.x, splits[1].edge_index).detach()
        assert_close(torch.from_numpy(graph.lookup("z", range(20))), wanted)
        for options, error, text in [
            ({}, ValueError, "set split to one of: a, b, c"),
            ({"split": "val"}, KeyError, "its splits are: a, b, c"),
            ({"split": "b", "neg_sampling": "binary"}, ValueError, "labelled 0"),
            (
                {"split": "b", "edge_label": splits[1].edge_label},
                ValueError,
                "must name attributes",
            ),
        ]:
            with pytest.raises(error, match=text):
                LinkNeighborLoader(graph, [2], **options)
        with pytest.raises(ValueError, match="with split"):
            GraphStore(graph).get_edge_index(None, "coo")


def test_a_loader_warns_of_reverses_that_are_not_split(world, write, caplog):
    for reverse in (SOLD, None):
        splits = RandomLinkSplit(edge_types=BUYS, rev_edge_types=reverse)(make_typed())
        with rankhop.open(write(f"reversed {bool(reverse)}", splits), world) as graph:
            caplog.clear()
            LinkNeighborLoader(graph, [1], split="test").close()
            assert any(world.all_gather("split both types" in caplog.text)) != bool(reverse)


def test_partition_refuses_what_is_no_split_and_warns_of_a_leak(tmp_path, caplog):
    data = make_undirected()
    train, val, test = RandomLinkSplit()(data)
    moved, bare = copy.copy(val), copy.copy(val)
    moved.x = val.x + 1
    del bare.weight
    for graphs, options, text in [
        ((train, val), {}, "3 graphs, not 2"),
        ((data, data, data), {}, "partition_graphs"),
        ((train, moved, test), {}, "node.x differs between train and val"),
        ((train, bare, test), {}, "weight, but val does not"),
        ((train, val, test), {"unsplit": bare}, "weight, but unsplit does not"),
        ((train, val, test), {"undirected": True}, "undirected would change"),
    ]:
        with pytest.raises(ValueError, match=text):
            rankhop.partition(graphs, tmp_path / "refused", 2, **options)
    for is_undirected in (True, False):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "rankhop"):
            splits = RandomLinkSplit(is_undirected=is_undirected)(data)
            rankhop.partition(splits, tmp_path / "made", 2, force=True)
        assert ("is_undirected" in caplog.text) != is_undirected


def test_listed_links_take_relations(world, write):
    data = make_plain()
    links, relations = data.edge_index[:, :30], data.edge_type[:30]
    stored = set(zip(*data.edge_index.tolist(), data.edge_type.tolist(), strict=True))
    options = {"relation_attr": "edge_type", "exclude_targets": True, "strict_negatives": True}
    options |= {"neg_sampling": NegativeSampling("binary", 3), "corrupt": "either", "batch_size": 5}
    with rankhop.open(write("triples", data), world) as graph:
        loader = LinkNeighborLoader(graph, [-1], links, edge_label_type=relations, **options)
        for batch in [*loader, loader(range(5))]:
            assert_close(batch.edge_label_type, relations[batch.input_id].repeat(4))
            ends = ends_of(batch, None, "edge_label_index")
            assert ((ends[5:] == ends[:5].repeat(3, 1)).sum(1) == 1).all()
            made = list(zip(*ends.t().tolist(), batch.edge_label_type.tolist(), strict=True))
            assert not stored & set(made[5:])
            hidden = {*made[:5], *((t, s, r) for s, t, r in made[:5])}
            seen = zip(
                *batch.n_id[batch.edge_index].tolist(), batch.edge_type.tolist(), strict=True
            )
            assert set(seen) == {each for each in stored - hidden if each[1] in ends}
        with pytest.raises(TypeError, match="integers"):
            LinkNeighborLoader(graph, [1], links, edge_label_type=relations.float(), **options)
        with pytest.raises(ValueError, match="for listed links"):
            LinkNeighborLoader(graph, [1], edge_label_type=relations, **options)


def test_negatives_follow_pygs_weights(heterogeneous):
    _, graph = heterogeneous
    users, items = torch.zeros(40), torch.zeros(25, dtype=torch.int64)
    users[[3, 35]], items[7] = torch.tensor([1.0, 3.0]), 2

    def first_batch(*arguments):
        negatives = NegativeSampling(*arguments)
        return next(iter(LinkNeighborLoader(graph, [], BUYS, neg_sampling=negatives)))

    drawn = ends_of(first_batch("binary", 2000, users, items), BUYS, "edge_label_index")[1:]
    assert drawn.unique(dim=0).tolist() == [[3, 7], [35, 7]]
    assert (drawn[:, 0] == 35).float().mean() == pytest.approx(0.75, abs=0.04)
    triplets = first_batch("triplet", 5, users, items)["item"]
    assert triplets.n_id[triplets.dst_neg_index].unique().tolist() == [7]
    with pytest.raises(ValueError, match="40 nodes of user"):
        first_batch("binary", 1, items)
