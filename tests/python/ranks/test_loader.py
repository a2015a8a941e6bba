import gc
import itertools
import mmap
import sys
import time
from pathlib import Path

import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal

import rankhop


def seeds_of(batch):
    return batch.n_id[: batch.batch_size].tolist()


def assert_true_to_graph(batch, arrays):
    assert_array_equal(batch.n_id[batch.edge_index], arrays["edge_index"][:, batch.e_id])
    assert_array_equal(batch.cube, arrays["cube"][batch.n_id])
    assert_array_equal(batch.edge_time, arrays["edge_time"][batch.e_id])
    assert sum(batch.num_sampled_nodes) == len(batch.n_id)


def test_an_epoch_brings_each_seed_once(world, graph, arrays):
    with rankhop.Loader(graph, [3, 2], "train", batch_size=4, shuffle=True) as loader:
        first, second = list(loader), list(loader)
    assert len(first) == len(loader) == 3
    for batch in first:
        assert_true_to_graph(batch, arrays)
        assert_array_equal(arrays["train_idx"][batch.input_id], seeds_of(batch))
        assert batch.step_seed_count == sum(world.all_gather(batch.seed_count))
    orders = [
        world.all_gather([*itertools.chain(*map(seeds_of, each))]) for each in (first, second)
    ]
    assert orders[0] != orders[1]
    for order in orders:
        assert sorted(itertools.chain(*order)) == sorted(arrays["train_idx"])


def test_a_batch_is_the_sample_of_its_key(graph):
    batch = next(iter(rankhop.Loader(graph, [3, 2], batch_size=5, random_seed=9)))
    again = rankhop.Sampler(graph, [3, 2]).sample(seeds_of(batch), batch.key)
    assert_array_equal(again.e_id, batch.e_id)


def test_a_rank_without_seeds_gets_empty_batches(world, graph):
    seeds = [[1, 2, 3, 4, 5], [6], []][world.rank]
    (batch,) = rankhop.Loader(graph, [2], seeds, dealing="own", disjoint=True)
    assert (seeds_of(batch), batch.step_seed_count) == (seeds, 6)
    if not seeds:
        assert (batch.x.shape, batch.edge_index.shape, batch.batch.shape) == ((0, 5), (2, 0), (0,))


def test_arrays_are_views_that_outlive_everything(graph, arrays):
    loader = rankhop.Loader(graph, [-1], batch_size=2, prefetch=1)
    batch = next(iter(loader))
    assert not batch.x.flags.owndata
    kept, expected = batch.x[1:], arrays["x"][batch.n_id[1:]]
    del batch
    for other in loader:
        other.x[:] = 0
    del loader, other
    gc.collect()
    assert_array_equal(kept, expected)


def test_1000_batches_reuse_a_few_buffers_without_the_collector(graph):
    gc.disable()
    with rankhop.Loader(graph, [], batch_size=1) as loader:
        places = [batch.x.ctypes.data for _ in range(50) for batch in loader]
    gc.enable()
    assert len(places) == 1000
    assert len(set(places)) < 100


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


def test_a_kept_field_keeps_no_other_and_spare_buffers_are_few(world, write):
    """Each batch has 40 MiB of x, which is more than malloc keeps for itself."""
    wide = {"edge_index": [[0], [0]], "x": np.ones((1, 2**20), np.uint8), "y": np.array([7])}
    with rankhop.open(write("wide", wide, 1), world, share="host") as graph:
        loader = rankhop.Loader(graph, [], [0] * 400, dealing="own", batch_size=40, prefetch=1)
        before = resident_mib()
        labels = [batch.y[:2] for batch in loader]
        assert resident_mib() - before < 4 * 40
        batches = list(loader)
        assert resident_mib() - before > 9 * 40
        del batches
        assert resident_mib() - before < 4 * 40
        loader.close()
    assert np.concatenate(labels).tolist() == [7] * 20


def test_many_attributes_cost_linearly(world, write):
    def lines_run(count):
        arrays = {"edge_index": [[0], [1]]} | {f"a{i}": np.array([i, -i]) for i in range(count)}
        with rankhop.open(write(f"{count} attributes", arrays, 1), world) as graph:
            lines = itertools.count()
            sys.settrace(trace := lambda *_: (next(lines), trace)[1])
            (batch,) = rankhop.Loader(graph, [1], [1], dealing="own")
            sys.settrace(None)
        assert [getattr(batch, f"a{i}")[0] for i in range(count)] == [-i for i in range(count)]
        return next(lines)

    assert lines_run(200) < 4 * lines_run(50)


@pytest.mark.parametrize("dealing", ["local", "global", "own"])
def test_seed_nodes_have_labels(graph, arrays, dealing):
    listed = [9, 4, 9, 30, 2]
    for seeds, labels in [
        (listed, arrays["cube"][listed]),
        (None, arrays["cube"]),
        *((seeds, "cube") for seeds in (listed, "train", None, arrays["y"] == 1)),
    ]:
        if dealing == "own" and not isinstance(seeds, list):
            continue
        options = {"labels": labels, "dealing": dealing, "shuffle": True, "attrs": []}
        for batch in rankhop.Loader(graph, [2], seeds, batch_size=7, **options):
            assert_array_equal(batch.seed_label, arrays["cube"][seeds_of(batch)])
    assert rankhop.Sampler(graph, [2]).sample([3, 1], labels=[5, 6]).seed_label.tolist() == [5, 6]


def test_two_ends_name_an_edge_type(world, write, typed):
    assert typed.metadata() == (
        list(typed.node_types),
        [tuple(name.split("__")) for name in typed.edge_types],
    )
    pair, back = ("user", "item"), ("item", "user")
    assert typed.lookup((pair, "price"), [3]) == plain.heterogeneous()[f"{plain.BUY}.price"][3]
    options = {"seed_type": pair, "exclude_targets": True, "reverse_type": back}
    (batch,) = rankhop.Loader(typed, {pair: [0], back: [-1]}, [[0], [1]], dealing="own", **options)
    assert (len(batch[pair].e_id), batch.seed_count) == (0, 1)

    twice = {f"a__{relation}__b.edge_index": [[0], [0]] for relation in ("likes", "hates")}
    with rankhop.open(write("twice", twice, 1), world) as graph:
        with pytest.raises(ValueError, match="a__likes__b"):
            graph.num_edges(("a", "b"))
        with pytest.raises(KeyError, match="b__to__a"):
            graph.num_edges(("b", "a"))


def test_a_saved_state_resumes(graph):
    def make():
        return rankhop.Loader(graph, [2], batch_size=4, shuffle=True)

    whole, stopped, resumed = make(), make(), make()
    epochs = [[batch.e_id.tolist() for batch in whole] for _ in range(3)]
    stopped.set_epoch(1)
    for batch in stopped:
        if batch.step == 1:
            break
    resumed.load_state_dict(stopped.state_dict())
    assert resumed.state_dict() == stopped.state_dict()
    resumed.set_epoch(1)
    assert [batch.e_id.tolist() for batch in resumed] == epochs[1][2:]
    stopped.load_state_dict(resumed.state_dict())
    assert [batch.e_id.tolist() for batch in stopped] == epochs[2]


def test_a_new_pass_ends_the_old_one(graph):
    with rankhop.Loader(graph, [2], batch_size=2) as loader:
        old = iter(loader)
        next(old)
        assert len(list(loader)) == 10
        with pytest.raises(RuntimeError, match="newer"):
            next(old)


def test_types_have_their_own_fields(typed):
    arrays = plain.heterogeneous()
    fanout = {("item", "sold", "user"): [-1, 0], None: [0, 2]}
    batch = next(iter(rankhop.Loader(typed, fanout, "train", attrs={"x": "float16"})))
    assert_array_equal(batch["item"].x, arrays["item.x"][batch["item"].n_id].astype(np.float16))
    assert batch[plain.SOLD].num_sampled_edges[1] == batch[plain.BUY].num_sampled_edges[0] == 0
    assert len(batch[plain.SOLD].e_id) > 0
    assert batch.batch_size == batch["user"].batch_size
    with pytest.raises(AttributeError, match="several types"):
        _ = batch.x
    assert not hasattr(batch, "price")


def test_times_weights_and_masks_reach_the_sampler(graph, arrays):
    def edges(times=None, fanout=-1, **options):
        return set(rankhop.Sampler(graph, [fanout], **options).sample([7], times=times).e_id)

    def into_7(condition):
        return set(np.flatnonzero((arrays["edge_index"][1] == 7) & condition))

    time = arrays["edge_time"]
    middle = int(np.sort(time[arrays["edge_index"][1] == 7])[3])
    timed = {"times": [middle], "time_attr": "edge_time"}
    assert edges(**timed) == into_7(time <= middle)
    assert edges(**timed, strict_time=True) == into_7(time < middle)
    assert edges(**timed, time_window=0) == into_7(time == middle)
    assert edges(**timed, fanout=1, temporal="last") == into_7(time == middle)
    assert edges(mask_attr="edge_open") == into_7(arrays["edge_open"])
    assert edges(fanout=50, weight_attr="edge_weight") == into_7(arrays["edge_weight"] > 0)


def test_links_with_binary_negatives(graph, arrays):
    links, labels = arrays["edge_index"][:, :6], np.arange(1, 13, dtype=np.int32).reshape(6, 2)
    options = {"negatives": "binary", "negative_ratio": 2, "strict_negatives": True}
    sampler = rankhop.Sampler(graph, [2], seed_type="node__to__node", **options)
    batch = sampler.sample(links, labels=labels)
    pairs = batch.n_id[batch.edge_label_index]
    assert_array_equal(pairs[:, :6], links)
    assert_array_equal(batch.edge_label, np.concatenate([labels, np.zeros((12, 2))]))
    assert not graph.has_edges(*pairs[:, 6:]).any()


def test_stored_links_as_triplets(world, typed):
    ends = plain.heterogeneous()[f"{plain.BUY}.edge_index"]
    options = {"negatives": "triplet", "negative_ratio": 3}
    excluding = {"exclude_targets": True, "reverse_type": plain.SOLD}
    (batch,) = rankhop.Loader(typed, [-1], seed_type=plain.BUY, **options, **excluding)
    assert_array_equal(batch["user"].n_id[batch.src_index], ends[0, batch.input_id])
    assert_array_equal(batch["item"].n_id[batch.dst_pos_index], ends[1, batch.input_id])
    assert batch.dst_neg_index.shape == (batch.seed_count, 3)
    assert not set(batch.input_id) & {*batch[plain.BUY].e_id, *batch[plain.SOLD].e_id}
    assert batch.step_seed_count == plain.BUYS


def test_links_named_by_attributes(graph, arrays):
    named = {"seeds": "edge_open", "times": "edge_time", "labels": "edge_weight"}
    loader = rankhop.Loader(graph, [1], seed_type="node__to__node", time_attr="edge_time", **named)
    (batch,) = loader
    assert batch.step_seed_count == arrays["edge_open"].sum()
    assert_array_equal(batch.edge_label, arrays["edge_weight"][batch.input_id])
    assert_array_equal(batch.edge_label_time, arrays["edge_time"][batch.input_id])


@pytest.mark.parametrize(
    ("options", "kind", "text"),
    [
        ({"seeds": [0.5]}, TypeError, "integers"),
        ({"seeds": [[1, 2]]}, ValueError, "one dimension"),
        ({"seeds": "valid"}, KeyError, "valid"),
        ({"seeds": [1], "times": [1, 2]}, ValueError, "times"),
        ({"fanout": [1.5]}, TypeError, "fan-out"),
        ({"fanout": [3]}, ValueError, "fan"),
        ({"batch_size": -1}, ValueError, "batch_size"),
        ({"batch_size": None}, TypeError, "batch_size"),
        ({"subgraph": "round"}, ValueError, "induced"),
        ({"attrs": ["z"]}, KeyError, "z"),
        ({"colour": 1}, TypeError, "colour"),
    ],
)
def test_one_ranks_bad_option_is_raised_on_all(world, graph, options, kind, text):
    with pytest.raises(kind, match=text):
        rankhop.Loader(graph, **{"fanout": [2], **(options if world.rank == 2 else {})})
    world.barrier()


def test_a_bad_seed_fails_its_own_step(world, graph):
    seeds = [1, 2, 99 if world.rank == 0 else 3]
    batches = iter(rankhop.Loader(graph, [2], seeds, dealing="own", batch_size=1))
    assert [seeds_of(next(batches)) for _ in range(2)] == [[1], [2]]
    with pytest.raises(IndexError, match="99"):
        next(batches)


def test_a_loader_made_anew_for_each_epoch_is_told_of_set_epoch(graph, caplog):
    def run(epoch):
        with rankhop.Loader(graph, [1], batch_size=8, shuffle=True, random_seed=314) as loader:
            if epoch is not None:
                loader.set_epoch(epoch)
            list(loader)
        return [record.levelname for record in caplog.records if "set_epoch" in record.message]

    assert [run(epoch) for epoch in (0, 1, 2, None, None)] == [[], [], [], [], ["WARNING"]]


def test_a_reported_wait_shows_the_slow_trainer(world):
    world.reset_counters()
    with world.stage("all-reduce", waits=True):
        time.sleep(0 if world.rank == 1 else 0.3)
    assert world.summary().slowest_rank == 1


def test_shards_take_the_batches_of_one_order_in_turn(world, graph):
    def epoch(**options):
        with rankhop.Loader(graph, [3], batch_size=4, shuffle=True, **options) as loader:
            steps = [(batch.e_id.tolist(), batch.step_seed_count) for batch in loader]
        return list(zip(*world.all_gather(steps), strict=True))

    whole = [edges for step in epoch(dealing="global") for edges, _ in step]
    steps = [
        first + second for first, second in zip(*(epoch(shard=(i, 2)) for i in (0, 1)), strict=True)
    ]
    assert [edges for step in steps for edges, _ in step] == whole + [[]] * 3
    assert [{count for _, count in step} for step in steps] == [{24}, {24}, {12}]


def test_a_graph_comes_straight_from_arrays(world, shared, arrays):
    before = world.all_gather(sorted(each.name for each in shared.iterdir()))
    with rankhop.from_data(arrays, world, cast={"x": "float16"}) as graph:
        world.barrier()
        assert sorted(each.name for each in shared.iterdir()) == before[0]
        assert_array_equal(graph.lookup("x", [5, 1]), arrays["x"][[5, 1]].astype(np.float16))
        assert_true_to_graph(next(iter(rankhop.Loader(graph, [2], "train"))), arrays)
    with pytest.raises(ValueError, match="y"):
        rankhop.from_data(arrays | {"y": np.zeros(3)}, world)


def test_a_mask_that_is_named_like_a_split_is_an_ordinary_attribute(world, write):
    """Release 1.0 let users take any name."""
    rows = {"split-a-edges": [True, False, True], "split-label": [4, 5, 6]}
    arrays = {f"node__to__node.{name}": np.array(each) for name, each in rows.items()}
    path = write("like-a-split", {"edge_index": np.array([[1, 2, 3], [0, 0, 0]]), **arrays}, 2)
    with rankhop.open(path, world) as graph:
        batch = rankhop.Sampler(graph, [-1], mask_attr="split-a-edges").sample([0])
        assert batch.fields["node__to__node"]["split-label"].tolist() == [4, 6]
        with rankhop.Loader(graph, [1], seed_type="node__to__node") as loader:
            assert [batch.step_seed_count for batch in loader] == [3]


def test_only_an_attribute_that_would_replace_a_count_is_left_out(world, write):
    arrays = {f"a.num_sampled_{kind}": np.array([7, 8]) for kind in ("nodes", "edges")}
    path = write("like-a-count", {"a__to__a.edge_index": np.array([[1], [0]]), **arrays}, 2)
    with rankhop.open(path, world) as graph:
        nodes = rankhop.Sampler(graph, [-1]).sample([0])["a"]
        assert (nodes.num_sampled_nodes, nodes.num_sampled_edges.tolist()) == ([1, 1], [7, 8])
