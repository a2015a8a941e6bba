"""Updating a data set from Python, while a job has it open."""

import numpy as np
import plain
import pytest

import rankhop


@pytest.mark.parametrize("load", ["memory", "map"])
def test_an_open_graph_keeps_what_it_opened(world, write, arrays, load):
    path = write(f"updated {load}", {name: arrays[name] for name in ("edge_index", "x", "y")})
    ids = np.arange(plain.NODES)
    with rankhop.open(path, world, load=load) as old:
        if world.rank == 0:
            with pytest.raises(Exception, match="replace"):
                rankhop.update(path, {"x": -arrays["x"]})
            rankhop.update(path, {"x": -arrays["x"]}, replace=True, drop_attr="y")
            more = {"edge_index": np.array([[0], [plain.NODES]]), "x": np.ones((1, 5))}
            rankhop.update(path, more, owners=[1])
        world.barrier()
        assert np.array_equal(old.lookup("x", ids), arrays["x"])
        assert np.array_equal(old.lookup("y", ids), arrays["y"])
        with rankhop.open(path, world, load=load) as new:
            assert np.array_equal(new.lookup("x", [*ids, plain.NODES]), [*-arrays["x"], [1] * 5])
            assert new.owners([*ids, plain.NODES]).tolist() == [*old.owners(ids), 1]
            assert new.edge_ends([plain.EDGES]).ravel().tolist() == [0, plain.NODES]


def test_saving_and_storing_keep_the_first_id(world, write):
    edges = {"edge_index": np.array([[1, 2, 3], [2, 3, 1]])}
    path = write("counted from 1", edges, first_id=1)
    with rankhop.open(path, world) as graph:
        graph.save(path)
        graph.create_attr("z")
        graph.store_attr("z", path)
    if world.rank == 0:
        with pytest.raises(ValueError, match="imported with --first-id 1"):
            rankhop.update(path, edges)
    world.barrier()


def test_a_job_replaces_an_attribute_of_the_data_set_that_it_opened(world, write):
    ids = np.arange(4)
    path = write("scored daily", {"edge_index": np.array([[0, 1], [2, 3]]), "score": ids})
    with rankhop.open(path, world) as graph:
        graph.create_attr("today", 2)
        graph.put("today", ids, np.c_[ids, -ids])
        with pytest.raises(FileExistsError, match="'score'"):
            graph.store_attr("today", path, stored_name="score")
        graph.store_attr("today", path, stored_name="score", replace=True)
        assert np.array_equal(graph.lookup("score", ids), ids)
    with rankhop.open(path, world) as graph:
        assert np.array_equal(graph.lookup("score", ids), np.c_[ids, -ids])
        with pytest.raises(KeyError):
            graph.attr("today")


def test_a_new_attribute_stops_only_a_loader_with_default_attrs_from_resuming(world, write):
    path = write("gains an attribute", {"edge_index": np.array([[0], [1]]), "x": np.arange(64)})
    with rankhop.open(path, world) as graph:
        with rankhop.Loader(graph, [1], batch_size=2) as loader:
            batches = iter(loader)
            next(batches)
            state, wanted = loader.state_dict(), next(batches).n_id
        graph.create_attr("z")
        graph.store_attr("z", path)
    with rankhop.open(path, world) as graph:
        with rankhop.Loader(graph, [1], batch_size=2) as loader:
            loader.load_state_dict(state)
            with pytest.raises(ValueError, match="other options, attrs"):
                iter(loader)
        with rankhop.Loader(graph, [1], batch_size=2, attrs=["x"]) as loader:
            loader.load_state_dict(state)
            assert np.array_equal(next(iter(loader)).n_id, wanted)
