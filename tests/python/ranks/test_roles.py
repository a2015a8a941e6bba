import gc
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankhop
from rankhop._ffi import ffi


class TooShyError(LookupError):
    pass


def fail():
    raise TooShyError("not today")


def use_servers(world, graph, arrays):
    server = graph.route(int(graph.owners([5])[0]))
    assert_array_equal(world.request_server(server, "rows", "x", ids=[5]), arrays["x"][[5]])
    assert world.request_server(None, "who") == list(range(world.storage_ranks))
    assert world.request_server(0, "echo", 1, rank=2, name=None) == (
        (1,),
        {"rank": 2, "name": None},
    )
    futures = [world.async_request_server(0, "echo", np.full(3, i)) for i in range(100)]
    for i in reversed(range(100)):
        assert futures[i].result()[0][0].tolist() == [i] * 3

    with pytest.raises(LookupError, match="fail on server 0: TooShyError: not today") as caught:
        world.request_server(0, "fail")
    assert "raise TooShyError" in str(caught.value.__cause__)
    with pytest.raises(TypeError, match="only plain values"):
        world.request_server(0, "object")
    with pytest.raises(RuntimeError):
        world.request_server(0, "communicate")
    with pytest.raises(RuntimeError, match="cannot be closed"):
        world.request_server(0, "close")
    with pytest.raises(KeyError, match="absent"):
        world.request_server(0, "absent")
    with pytest.raises(IndexError):
        world.request_server(-1, "who")
    with pytest.raises(TypeError, match="float"):
        graph.lookup("x", [0.5])


@pytest.mark.parametrize(
    "roles", [{"storage_ranks": 1}, {"storage_ranks": 2}, {"serving_threads": 1}]
)
def test_servers_answer_calls_and_loaders(folder, arrays, roles):
    with rankhop.World(**roles) as world:
        graph = rankhop.open(folder, world)
        assert world.independent
        if world.role != "compute":
            world.register("rows", graph.lookup_local)
            world.register("who", lambda: world.rank)
            world.register("echo", lambda *args, **kwargs: (args, kwargs))
            world.register("fail", fail)
            world.register("object", object)
            world.register("communicate", world.barrier)
            world.register("close", world.close)
            world.serve()
        if world.role == "storage":
            return
        use_servers(world, graph, arrays)
        batches = list(rankhop.Loader(graph, [2], "train", batch_size=4))
        assert sum(batch.step_seed_count for batch in batches) == 25
        if world.rank == 0:
            (batch,) = rankhop.Loader(graph, [2], "train", solo=True)
            assert_array_equal(batch.x[:25], arrays["x"][arrays["train_idx"]])


def test_a_slow_call_times_out_alone():
    released = threading.Event()
    with rankhop.World(storage_ranks=2, serving_threads=3) as world:
        if world.role == "storage":
            world.register("wait", released.wait)
            world.register("release", released.set)
            world.serve()
            return
        world.call_timeout = 200
        assert world.call_timeout == 200
        slow = world.async_request_server(0, "wait")
        assert not slow.done()
        with pytest.raises(TimeoutError):
            slow.result(timeout=0.05)
        world.request_server(0, "release")
        assert world.request_server(0, "wait") is True


def test_a_call_dropped_in_a_cycle_writes_to_no_freed_memory():
    with rankhop.World(serving_threads=1) as world:
        world.register("who", lambda: world.rank)
        cycle = [world.async_request_server(0, "who")]
        cycle.append(cycle)
        del cycle
        gc.collect()
        new = ffi.new_allocator(should_clear_after_alloc=False)  # It takes what was just freed.
        cells = [new("void **", ffi.NULL) for _ in range(1000)]
        assert world._dropped[0].result() == 0
        assert not any(cell[0] for cell in cells)


def test_an_exit_on_a_serving_thread_fails_that_call_alone(folder, arrays):
    with rankhop.World(serving_threads=1) as world:
        graph = rankhop.open(folder, world)
        world.register("exit", sys.exit)
        world.register("rows", graph.lookup_local)
        with pytest.raises(RuntimeError, match="SystemExit"):
            world.request_server(world.rank, "exit")
        held = graph.held_ids(graph.held_parts[0])
        assert_array_equal(world.request_server(world.rank, "rows", "y", held), arrays["y"][held])


def test_roles_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="compute"):
        rankhop.World(role="storage")
