import threading
import time
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import plain
import pytest
from numpy.testing import assert_array_equal

import rankhop


def test_world_describes_itself(world):
    assert (world.size, world.local_size, world.role) == (3, 3, "both")
    assert world.all_gather((world.rank, world.local_rank)) == [(0, 0), (1, 1), (2, 2)]
    assert world.worker == f"worker-{world.rank}"
    assert world.all_gather("é" * 9 * world.rank) == ["", "é" * 9, "é" * 18]


def test_schema(graph, typed):
    assert (graph.num_nodes(), graph.num_edges(), graph.num_parts) == (plain.NODES, plain.EDGES, 4)
    assert graph.node_sets == {("node", "train"): 25}
    assert graph.attr("cube") == rankhop.Attr("node", "cube", np.dtype("u1"), (2, 3), ())
    assert set(typed.edge_types) == {plain.BUY, plain.SOLD}
    assert typed.num_edges(("user", "buys", "item")) == plain.BUYS
    with pytest.raises(KeyError, match="user"):
        typed.num_nodes()


@pytest.mark.parametrize("name", ["x", "cube", "big", "edge_time", "edge_open"])
def test_lookup_gives_the_rows_asked_for(world, graph, arrays, name):
    ids = np.random.default_rng(world.rank).integers(0, len(arrays[name]), 40 * world.rank)
    rows = graph.lookup(name, ids)
    assert rows.dtype == arrays[name].dtype
    assert_array_equal(rows, arrays[name][ids])


@pytest.mark.parametrize(
    "ids",
    [
        [3, 1, 3],
        [],
        7,
        range(4),
        np.arange(plain.NODES)[::-7],
        np.arange(6, dtype=">u2").reshape(2, 3).T,
        np.arange(plain.NODES) % 3 == 0,
    ],
    ids=["list", "empty", "scalar", "range", "strided", "matrix", "mask"],
)
def test_lookup_takes_any_spelling_of_ids(graph, arrays, ids):
    rows = graph.lookup("x", ids)
    assert rows.shape == arrays["x"][ids].shape
    assert_array_equal(rows, arrays["x"][ids])


@pytest.mark.parametrize(
    ("name", "ids", "kind", "text"),
    [
        ("x", [1.0], TypeError, "float64"),
        ("x", [plain.NODES], IndexError, "60"),
        ("x", [-5], IndexError, "-5"),
        ("x", np.array([2**63], np.uint64), IndexError, str(2**63)),
        ("x", [True, False], IndexError, "mask"),
        ("z", [1], KeyError, "z"),
        ("x\0y", [1], ValueError, "null"),
    ],
)
def test_one_ranks_mistake_is_raised_on_all(world, graph, arrays, name, ids, kind, text):
    with pytest.raises(kind, match=text):
        graph.lookup(*((name, ids) if world.rank == 1 else ("x", [0])))
    assert_array_equal(graph.lookup("x", [world.rank]), arrays["x"][[world.rank]])


def test_a_mistake_before_any_collective_call_is_raised_on_all(world, graph):
    def loader(seed_type):
        rankhop.Loader(graph, [1], seed_type=seed_type, labels=np.zeros(plain.EDGES))

    for call, good, bad, kind in [
        (graph.lookup_many, {"x": [0]}, {}, ValueError),
        (graph.in_degrees, [0], [0.5], TypeError),
        (graph.in_neighbors, [0], [0.5], TypeError),
        (graph.edge_ends, [0], [0.5], TypeError),
        (world.barrier, None, [], TypeError),
        (world.all_gather, 1, {1}, TypeError),
        (loader, "node__to__node", "no__such__type", KeyError),
    ]:
        with pytest.raises(kind):
            call(bad if world.rank == 1 else good)
        world.barrier()


def test_lookup_in_other_widths(graph, arrays):
    assert_array_equal(graph.lookup("x", [4], "float16"), arrays["x"][[4]].astype(np.float16))
    bits = graph.lookup("x", [4], rankhop.bfloat16).view(np.uint16).astype(np.uint32) << 16
    np.testing.assert_allclose(bits.view(np.float32), arrays["x"][[4]], rtol=2**-8)


def test_lookups_by_type_and_together(typed):
    arrays = plain.heterogeneous()
    rows = typed.lookup_many({"user.x": [19], ("item", "x"): [0, 12], "price": [89]})
    assert_array_equal(rows["user.x"], arrays["user.x"][[19]])
    assert_array_equal(rows["item", "x"], arrays["item.x"][[0, 12]])
    assert_array_equal(rows["price"], arrays[f"{plain.BUY}.price"][[89]])


def test_futures_finish_in_any_order(world, graph, arrays):
    graph.async_lookup("x", np.arange(plain.NODES))
    futures = {name: graph.async_lookup(name, [5, 59]) for name in ("x", "big")}
    bad = graph.async_lookup("x", [-1])
    for name in sorted(futures, reverse=world.rank == 1):
        assert_array_equal(futures[name].result(), arrays[name][[5, 59]])
        assert futures[name].done()
    for _ in range(2):
        with pytest.raises(IndexError):
            bad.result(timeout=60)


def test_dropped_futures_are_let_go(world, graph):
    for _ in range(20):
        graph.async_lookup("x", [1])
        world.barrier()
    assert len(world._dropped) == 1


def test_who_holds_what(world, graph, arrays):
    held = np.concatenate([graph.held_ids(part) for part in graph.held_parts])
    assert sorted(np.concatenate(world.all_gather(held))) == list(range(plain.NODES))
    assert set(graph.owners(held)) == set(graph.held_parts)
    assert_array_equal(graph.lookup_local("x", held), arrays["x"][held])
    part = graph.held_parts[0]
    assert graph.holders(part) == (world.rank,)
    assert graph.route(part) == world.rank
    edges = graph.held_ids(part, "node__to__node")
    assert set(graph.owners(arrays["edge_index"][1, edges])) == {part}


def test_structure_queries(graph, arrays):
    sources, targets = ends = arrays["edge_index"]
    nodes = np.array([59, 3, 17])
    assert_array_equal(graph.in_degrees(nodes), np.bincount(targets, minlength=60)[nodes])
    offsets, neighbors, edges = graph.in_neighbors(nodes)
    for i, node in enumerate(nodes):
        assert_array_equal(edges[offsets[i] : offsets[i + 1]], np.flatnonzero(targets == node))
    assert_array_equal(neighbors, sources[edges])
    assert graph.in_neighbors([])[1].size == 0
    assert_array_equal(graph.edge_ends([399, 0]), ends[:, [399, 0]])
    assert graph.has_edges([sources[0], 59], [targets[0], 59]).tolist() == [True, False]
    assert_array_equal(graph.node_set("train"), arrays["train_idx"])


def test_keys_from_a_table(world, write, shared):
    table = shared / f"people-{world.rank}.csv"
    table.write_text("source,target\nann,zoë\nzoë,bo\n", encoding="utf-8")
    with rankhop.open(write("people", None, 2, edges=table), world) as people:
        assert people.keys_to_ids(["bo", "ann"]).tolist() == [2, 0]
        assert people.ids_to_keys([1]) == ["zoë"]


def test_given_owners_are_kept(world, write, arrays):
    owners = np.arange(plain.NODES) % 2
    with rankhop.open(write("owned", arrays, 2, owners=owners), world, load="map") as graph:
        assert_array_equal(graph.owners(range(plain.NODES)), owners)


def test_results_are_put_loaded_and_saved(world, graph, shared):
    expected = np.arange(plain.NODES * 2, dtype=np.float32).reshape(-1, 2)
    graph.create_attr("out", 2)
    ids = np.arange(world.rank, plain.NODES, world.size)
    graph.put("out", ids, expected[ids].astype(np.float64))
    batch = rankhop.Sampler(graph, [2], attrs=["out"]).sample([1, 2])
    assert_array_equal(batch.out, expected[batch.n_id])
    graph.save_attr("out", shared / "out.npy")
    graph.save_attr("out", shared / "out.h5")
    assert_array_equal(np.load(shared / "out.npy"), expected)
    with h5py.File(shared / "out.h5") as file:
        assert_array_equal(file["out"], expected)
    with pytest.raises(ValueError, match="shape"):
        graph.put("out", [1], [[1, 2, 3]] if world.rank == 2 else [[1, 2]])
    with pytest.raises(RuntimeError):
        graph.put("y", [1], [1])
    graph.drop_attr("out")
    graph.create_attr("out", dtype="int8")
    with pytest.raises(ValueError, match="300"):
        graph.put("out", [1], [300])
    assert graph.lookup("out", [1]).tolist() == [0]
    graph.drop_attr("out")


def test_builder(world, arrays):
    own = np.arange(world.rank, plain.NODES, world.size)[::-1]
    edges = np.flatnonzero(arrays["edge_index"][1] % world.size == world.rank)
    builder = rankhop.Builder(world)
    builder.put_ids(own)
    builder.put_attr("x", arrays["x"][own])
    builder.put_attr("gone", own)
    builder.remove_attr("gone")
    builder.put_edges(arrays["edge_index"][:, edges])
    builder.put_ids(edges, "node__to__node")
    builder.put_attr("time", arrays["edge_time"][edges], ("node", "to", "node"))
    builder.put_set("first", own[-1:])
    assert_array_equal(builder.get_ids(), own)
    assert_array_equal(builder.get_attr("x"), arrays["x"][own])
    with pytest.raises(ValueError, match="single value"):
        builder.put_attr("one", 1)
    with pytest.raises(ValueError, match="null character"):
        builder.finish("a\0b" if world.rank == 1 else "ab")
    with builder.finish() as graph:
        assert {attr.name for attr in graph.attrs} == {"x", "time"}
        assert_array_equal(graph.lookup("x", range(plain.NODES)), arrays["x"])
        assert_array_equal(graph.lookup("time", range(plain.EDGES)), arrays["edge_time"])
        assert graph.node_set("first").tolist() == [0, 1, 2]
    builder.remove_ids()
    with pytest.raises(KeyError):
        builder.get_ids()


def test_a_solvers_graph_is_saved_with_its_results(world, arrays, shared):
    keys = np.arange(plain.NODES, dtype=np.uint64) * np.uint64(2**64 // plain.NODES)
    own = np.arange(world.rank, plain.NODES, world.size)[::-1]
    edges = np.flatnonzero(arrays["edge_index"][0] % world.size == world.rank)
    builder = rankhop.Builder(world)
    builder.put_keys(keys[own].tolist())
    builder.put_attr("x", arrays["x"][own])
    builder.put_edges(keys[arrays["edge_index"][:, edges]])
    builder.put_ids(edges, "node__to__node")
    builder.put_set("ends", [int(keys[-1]), 0] if world.rank == 1 else [])
    with pytest.raises(TypeError, match="integers"):
        builder.put_keys([-1, 2**63])
    with builder.finish() as built:
        assert_array_equal(built.held_ids(world.rank), own)
        built.create_attr("result", dtype="int64")
        built.put("result", own, 2 * own)
        with pytest.raises(ValueError, match="null character"):
            built.save("a\0b" if world.rank == 1 else shared / "solved")
        built.save(shared / "solved")
        built.put("result", own, 3 * own)
        with pytest.raises(FileExistsError, match="replace"):
            built.store_attr("result", shared / "solved")
        built.store_attr("result", shared / "solved", replace=True)
        built.create_attr("zeros", 2)
        built.store_attr("zeros", shared / "solved")
    with rankhop.open(shared / "solved", world) as graph:
        nodes = np.arange(plain.NODES)
        assert_array_equal(graph.keys_to_ids(keys), nodes)
        assert_array_equal(graph.owners(nodes), nodes % world.size)
        assert_array_equal(graph.lookup("x", nodes), arrays["x"])
        assert_array_equal(graph.lookup("result", nodes), 3 * nodes)
        assert_array_equal(graph.lookup("zeros", nodes), np.zeros((plain.NODES, 2)))
        assert_array_equal(graph.edge_ends(range(plain.EDGES)), arrays["edge_index"])
        assert graph.node_set("ends").tolist() == [plain.NODES - 1, 0]


def test_counters(world, graph):
    world.reset_counters()
    graph.lookup("x", range(plain.NODES))
    counters = world.counters()
    held = sum(len(graph.held_ids(part)) for part in graph.held_parts)
    assert (counters["local_rows"], counters["remote_rows"]) == (held, plain.NODES - held)
    summary = world.summary()
    assert summary.sum["remote_rows"] == 2 * plain.NODES
    assert summary.slowest_host == world.host


def test_a_missing_folder_is_an_os_error(world, shared):
    with pytest.raises(OSError, match="nowhere"):
        rankhop.open(shared / "nowhere", world)
    with pytest.raises(ValueError, match="memory, map"):
        rankhop.open(shared / "nowhere", world, load="disk")


def test_other_threads_run_during_a_wait(world):
    """Rank 0 comes to the barrier only once another thread of the waiting rank 1 has run."""
    with rankhop.World() as other:
        if world.rank == 1:
            thread = threading.Thread(target=lambda: (time.sleep(0.1), other.barrier()))
            thread.start()
            world.barrier()
            thread.join()
        else:
            other.barrier()
            world.barrier()
        assert world.is_active


def test_use_after_close_raises(folder, arrays):
    with rankhop.World() as world:
        closed = rankhop.open(folder, world)
        closed.close()
        with pytest.raises(ValueError, match="graph is closed"):
            closed.lookup("x", [0])
        graph = rankhop.open(folder, world)
        loader, sampler = rankhop.Loader(graph, [2], batch_size=2), rankhop.Sampler(graph, [2])
        batches, builder = iter(loader), rankhop.Builder(world)
        batch, future = next(batches), graph.async_lookup("x", [0])
    assert not world.is_active
    assert_array_equal(batch.x, arrays["x"][batch.n_id])
    for use in (
        world.barrier,
        future.result,
        builder.finish,
        lambda: graph.lookup("x", [0]),
        lambda: next(batches),
        lambda: sampler.sample([0]),
    ):
        with pytest.raises(ValueError, match="world is closed"):
            use()
    for each in (loader, graph, world):
        each.close()


@pytest.mark.parametrize("call", ["lookup", "async_lookup", "in_degrees", "all_gather", "sample"])
def test_threads_get_their_own_results(world, graph, arrays, call):
    degrees = np.bincount(arrays["edge_index"][1], minlength=plain.NODES)
    sampler = rankhop.Sampler(graph, [], attrs=["x"])
    run, expected = {
        "lookup": (lambda ids: graph.lookup("x", ids), arrays["x"]),
        "async_lookup": (lambda ids: graph.async_lookup("x", ids).result(), arrays["x"]),
        "in_degrees": (graph.in_degrees, degrees),
        "all_gather": (lambda ids: world.all_gather(degrees[ids])[world.rank], degrees),
        "sample": (lambda ids: sampler.sample(ids).x, arrays["x"]),
    }[call]

    def ask(seed):
        random = np.random.default_rng([seed, world.rank])
        for _ in range(40):
            ids = random.integers(0, plain.NODES, random.integers(200))
            assert_array_equal(run(ids), expected[ids])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(ask, range(3)))
