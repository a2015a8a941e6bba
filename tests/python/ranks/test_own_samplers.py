"""Samplers and lists of batches of the user's own, sampling on storage, and edge attributes."""

import numpy as np
import plain
import pytest
import random_walks
from numpy.testing import assert_array_equal

import rankhop


def assert_same(batch, expected, left_out=()):
    assert batch.fields.keys() == expected.fields.keys()
    for type, fields in expected.fields.items():
        assert batch.fields[type].keys() == fields.keys()
        for name in fields.keys() - set(left_out):
            assert_array_equal(batch.fields[type][name], fields[name], strict=True)


def two_full_hops(builder):
    first = 0
    for _ in range(2):
        nodes = builder.nodes()
        drawn = builder.draw(nodes[first:], -1)
        builder.add_edges(builder.add_nodes(drawn.neighbors), first + drawn.origins, drawn.edge_ids)
        first = len(nodes)


@pytest.mark.parametrize(
    "options", [{}, {"mask_attr": "edge_open"}, {"subgraph": "bidirectional"}, {"degrees": True}]
)
def test_the_steps_make_the_batches_of_a_fanout(graph, options):
    options = {"seeds": "train", "batch_size": 4, "shuffle": True, **options}
    own = list(rankhop.Loader(graph, sample_fn=two_full_hops, **options))
    for batch, expected in zip(own, rankhop.Loader(graph, [-1, -1], **options), strict=True):
        assert_same(batch, expected, ("num_sampled_nodes", "num_sampled_edges"))
    with pytest.raises(ValueError, match="sample_fn"):
        rankhop.blocks(own[0])


def test_out_edges_keep_their_stored_direction(graph):
    def follow(builder):
        drawn = builder.draw(builder.seeds, -1)
        builder.add_edges(drawn.origins, builder.add_nodes(drawn.neighbors), drawn.edge_ids)

    options = {"seeds": "train", "batch_size": 4, "direction": "out"}
    own = list(rankhop.Loader(graph, sample_fn=follow, **options))
    for batch, expected in zip(own, rankhop.Loader(graph, [-1], **options), strict=True):
        assert_same(batch, expected, ("num_sampled_nodes", "num_sampled_edges"))


def test_anchors_come_with_their_labels(typed, caplog):
    def sellers(builder):
        drawn = builder.draw(builder.nodes("user"), -1, plain.SOLD)
        items = builder.add_nodes(drawn.neighbors, "item")
        builder.add_edges(items, drawn.origins, drawn.edge_ids, plain.SOLD)

    options = {"positive_type": plain.BUY, "max_positives": 2, "batch_size": 3}
    own = list(rankhop.Loader(typed, sample_fn=sellers, **options))
    assert any(typed.world.all_gather("the labels' reverses" in caplog.text))
    for batch, expected in zip(own, rankhop.Loader(typed, [-1], **options), strict=True):
        assert_same(batch, expected, ("num_sampled_nodes", "num_sampled_edges"))
    peek = rankhop.Loader(typed, sample_fn=lambda b: b.draw([0], 1, plain.BUY), **options)
    with pytest.raises(ValueError, match="anchors' labels"):
        next(iter(peek))


def test_links_and_types(typed):
    def buyers(builder):
        items = builder.nodes("item")
        assert set(builder.seeds[1]) <= set(items)
        drawn = builder.draw(items, -1, plain.BUY)
        dear = builder.lookup((plain.BUY, "price"), drawn.edge_ids) > 0.5
        users = builder.add_nodes(drawn.neighbors[dear], "user")
        builder.add_edges(users, drawn.origins[dear], drawn.edge_ids[dear], plain.BUY)
        builder.attach("offered", np.bincount(drawn.origins, minlength=len(items)), "item")

    arrays = plain.heterogeneous()
    ends, price = arrays[f"{plain.BUY}.edge_index"], arrays[f"{plain.BUY}.price"]
    options = {"seed_type": plain.BUY, "batch_size": 8, "exclude_targets": True}
    for batch in rankhop.Loader(typed, sample_fn=buyers, reverse_type=plain.SOLD, **options):
        users, items, buys = batch["user"].n_id, batch["item"].n_id, batch[plain.BUY]
        is_seed = (ends[:, :, None] == ends[:, None, buys.input_id]).all(0).any(1)
        offered = np.isin(ends[1], items) & ~is_seed
        assert sorted(buys.e_id) == np.flatnonzero(offered & (price > 0.5)).tolist()
        assert_array_equal(
            [users[buys.edge_index[0]], items[buys.edge_index[1]]], ends[:, buys.e_id]
        )
        assert_array_equal(buys.price, price[buys.e_id])
        counts = np.bincount(ends[1, offered], minlength=plain.ITEMS)
        assert_array_equal(batch["item"].offered, counts[items])


def by_number(graph, **options):
    loader = rankhop.Loader(graph, attrs=["x"], batch_size=7, dealing="global", **options)
    own = {
        batch.key: [batch.n_id, batch.edge_index, batch.x, getattr(batch, "edge_weight", None)]
        for batch in loader
        if batch.seed_count
    }
    return {key: each for share in graph.world.all_gather(own) for key, each in share.items()}


@pytest.mark.parametrize("storage_ranks", [1, 2])
def test_batches_are_the_same_with_storage_ranks(folder, graph, storage_ranks):
    walks = {"sample_fn": random_walks.most_visited}
    expected = by_number(graph, **walks), by_number(graph, fanout=[3, 2])
    assert len(expected[0]) == 9
    with pytest.raises(ValueError, match="storage ranks"):
        rankhop.Loader(graph, [3, 2], sample_on="storage")
    with rankhop.World(storage_ranks=storage_ranks) as world:
        served = rankhop.open(folder, world)
        if world.role == "compute":
            found = (
                by_number(served, **walks),
                by_number(served, fanout=[3, 2], sample_on="storage"),
            )
            np.testing.assert_equal(found, expected)


def test_storage_ranks_send_scores_and_labels(typed, shared):
    with rankhop.World(storage_ranks=2) as world:
        served = rankhop.open(shared / "typed", world)
        cases = [
            {"seed_type": "user", "draw": "ppr", "ppr_eps": 0.01},
            {"seed_type": "item", "direction": "out", "degrees": True},
            {"positive_type": plain.BUY, "max_positives": 2, "disjoint": True},
        ]
        for options in cases if world.role == "compute" else []:
            here, there = (
                rankhop.Sampler(served, [3], sample_on=where, **options).sample([4, 0, 9], key=7)
                for where in ("compute", "storage")
            )
            assert_same(there, here)


def test_a_resumed_pass_has_the_attached_fields(graph):
    options = {"sample_fn": random_walks.most_visited, "attrs": [], "batch_size": 4}
    loader = rankhop.Loader(graph, **options)
    for batch in loader:
        if batch.step == 1:
            state = loader.state_dict()
            break
    whole = list(rankhop.Loader(graph, **options))
    loader.load_state_dict(state)
    for batch, expected in zip(loader, whole[2:], strict=True):
        assert_same(batch, expected)


@pytest.mark.parametrize("prefetch", [0, 2])
@pytest.mark.parametrize(
    ("mistake", "kind", "text"),
    [
        (lambda builder, graph: {}["colour"], KeyError, "sample_fn: colour"),
        (lambda builder, graph: builder.draw([plain.NODES], 1), IndexError, "60"),
        (lambda builder, graph: builder.draw([0.5], 1), TypeError, "float"),
        (lambda builder, graph: builder.add_edges([0], [0, 1]), ValueError, "one length"),
        (lambda builder, graph: builder.attach("x", [1]), ValueError, "field of that name"),
        (lambda builder, graph: graph.lookup("x", [1]), RuntimeError, "only through the steps"),
        (lambda builder, graph: builder.seeds, TypeError, "return None"),
    ],
)
def test_one_ranks_exception_takes_the_batchs_place_on_all(graph, prefetch, mistake, kind, text):
    def sample(builder):
        builder.draw(builder.seeds, 2)
        return mistake(builder, graph) if 4 in builder.seeds else None

    options = {"batch_size": 1, "dealing": "global", "prefetch": prefetch}
    with rankhop.Loader(graph, seeds=np.arange(9), sample_fn=sample, **options) as loader:
        batches = iter(loader)
        for _ in range(4 // graph.world.size):
            next(batches)
        with pytest.raises(kind, match=text) as caught:
            next(batches)
    assert (caught.value.__cause__ is not None) == (graph.world.rank == 4 % graph.world.size)


def test_fields_of_edges_need_the_edges_that_were_added(graph):
    options = {"sample_fn": random_walks.most_visited, "attrs": []}
    edges = rankhop.Sampler(graph, **options).sample([1, 2])[graph.edge_types[0]]
    assert len(edges.edge_weight) == len(edges.e_id) > 0
    with pytest.raises(ValueError, match="cannot attach 'edge_weight' to edges"):
        rankhop.Sampler(graph, subgraph="bidirectional", **options).sample([1, 2])


def test_a_builder_ends_with_its_call(graph):
    kept = []
    rankhop.Sampler(graph, sample_fn=kept.append).sample([1], 0)
    with pytest.raises(RuntimeError, match="only inside"):
        kept[0].nodes()
    with pytest.raises(ValueError, match="fan-out"):
        rankhop.Sampler(graph, [1], sample_fn=kept.append)
    with pytest.raises(TypeError, match="fanout, or a sample_fn"):
        rankhop.Loader(graph)


def test_ranks_take_listed_batches_in_turn(graph, arrays):
    world, listed = graph.world, [[3, 1], [0], [2, 4, 5, 6], list(range(7, 25))]
    loader = rankhop.Loader(graph, [2], "train", batch_sampler=listed)
    for _ in range(2):
        padded = listed + [[]] * (-len(listed) % world.size)
        assert len(loader) == len(padded) // world.size
        outputs = []
        for batch, places in zip(loader, padded[world.rank :: world.size], strict=True):
            assert batch.input_id.tolist() == places
            outputs.append(batch.n_id[: batch.batch_size])
        assert_array_equal(loader.gather(outputs), arrays["train_idx"])
        listed.reverse()

    listed[0] = [0, 0]
    with pytest.raises(ValueError, match="every seed once"):
        loader.gather([batch.input_id for batch in loader])
    listed[0] = [0.5] if world.rank == 1 else [0]
    with pytest.raises(TypeError, match="float"):
        iter(loader)
    listed[0] = [world.rank]
    with pytest.raises(ValueError, match='dealing="own"'):
        iter(loader)


def test_an_edge_attribute_is_written_loaded_and_saved(world, folder, shared, write, arrays):
    other = write("in other parts", arrays, 5)
    ids = np.arange(plain.EDGES)
    rows = np.stack([ids, -ids], axis=1).astype(np.int32)
    with rankhop.open(folder, world) as graph:
        graph.create_attr("score", 2, "int32", edge_type=graph.edge_types[0])
        graph.put("score", ids[world.rank :: world.size], rows[world.rank :: world.size])
        for batch in rankhop.Loader(graph, [3], attrs=["score"], batch_size=10):
            assert_array_equal(batch.score, rows[batch.e_id])
        graph.save_attr("score", shared / "score.npy")
        graph.save(shared / "scored")
        graph.store_attr("score", other)
        with pytest.raises(NotImplementedError, match="belongs to edges"):
            graph.add("score", ids, rows)
        with pytest.raises(ValueError, match="not both"):
            graph.create_attr("other", node_type="node", edge_type=graph.edge_types[0])
    assert_array_equal(np.load(shared / "score.npy"), rows)
    for path in (shared / "scored", other):
        with rankhop.open(path, world) as saved:
            assert_array_equal(saved.lookup("score", ids), rows)
