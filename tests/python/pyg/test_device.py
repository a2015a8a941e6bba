"""device=. Without a GPU, a stand-in for torch.cuda makes each copy as late as it may."""

import contextlib
import ctypes
import gc

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data

import rankhop
from rankhop.pyg import LinkNeighborLoader, NeighborLoader, _device, blocks

DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()


def fields(batch):
    return {
        (getattr(store, "_key", None), name): value.cpu() if torch.is_tensor(value) else value
        for store in batch.stores
        for name, value in store.items()
    }


def assert_same(batches, expected):
    for ours, theirs in zip(batches, expected, strict=True):
        assert_close(fields(ours), fields(theirs), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("cache", [0, 1, 600, 10**6])
@pytest.mark.parametrize("loader", [NeighborLoader, LinkNeighborLoader])
def test_batches_are_those_of_the_host(either, loader, device, cache):
    data, graph = either
    seeds = "train" if loader is NeighborLoader else graph.edge_types[0]
    options = {"batch_size": 6, "shuffle": True, "disjoint": cache == 600, "cache_bytes": 200}
    expected = list(loader(graph, [3, 2], seeds, **options))
    batches = list(loader(graph, [3, 2], seeds, **options, device=device, device_cache_bytes=cache))
    assert_same(batches, expected)
    tensors = [each for store in batches[0].stores for each in store.values()]
    assert {each.device.type for each in tensors if torch.is_tensor(each)} == {device}
    for ours, theirs in zip(blocks(batches[0]), blocks(expected[0]), strict=True):
        for type in [None] if isinstance(data, Data) else theirs:
            assert_close(*((each[type] if type else each).row_ptr.cpu() for each in (ours, theirs)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("stored", ["float16", "bfloat16", "float8_e4m3fn", "qint8"])
def test_narrow_rows_are_copied_as_stored(world, write, monkeypatch, device, stored):
    torch.manual_seed(0)
    data = Data(x=torch.randn(30, 2, 9) * 20, edge_index=torch.randint(30, (2, 90)))
    data.x[3, 1, 4], data.edge_attr = float("nan"), torch.randn(90)
    sizes, copy = set(), _device.Device._copy
    monkeypatch.setattr(
        _device.Device,
        "_copy",
        lambda *given: (sizes.add(torch.atleast_1d(given[1])[:1].nbytes), copy(*given))[1],
    )
    cast = dict.fromkeys(["x", "edge_attr"], stored)
    with rankhop.open(write(f"{stored} {device}", data, 3, cast=cast), world) as graph:
        for dtype, cache in [("float32", 0), ("float64", 200), ("bfloat16", 200)]:
            options = {"batch_size": 4, "attrs": dict.fromkeys(cast, dtype)}
            loader = NeighborLoader(graph, [4], **options, device=device, device_cache_bytes=cache)
            assert_same(list(loader), list(NeighborLoader(graph, [4], **options)))
            assert_close(
                loader([3]).x[:1].cpu(), NeighborLoader(graph, [], **options)([3]).x, equal_nan=True
            )
            if dtype == "float32":
                assert 18 * (2 if "16" in stored else 1) in sizes


def test_cached_rows_are_neither_fetched_nor_copied(world, homogeneous, monkeypatch):
    def rows(cache):
        copied.clear()
        options = {"attrs": ["x"], "device": "cpu", "device_cache_bytes": cache}
        with NeighborLoader(homogeneous[1], [-1], batch_size=5, **options) as loader:
            world.reset_counters()
            delivered = sum(len(batch.x) for batch in loader)
        counters = world.counters()
        assert sum(copied) == counters["local_rows"] + counters["remote_rows"]
        return delivered, sum(copied)

    copied, copy = [], _device.Device._copy

    def counted(self, tensor):
        copied.append(len(tensor) * tensor.is_floating_point())
        return copy(self, tensor)

    monkeypatch.setattr(_device.Device, "_copy", counted)
    (every, uncached), (_, some), (_, none) = rows(0), rows(20 * 24), rows(60 * 24)
    assert every == uncached > some * 1.5 > none == 0


class LateStreams:
    """Stands for torch.cuda, its streams and its events. A copy is made only once it is awaited."""

    def __init__(self):
        self.waiting, self.made, self.awaited = [], 0, []

    def Stream(self, _device):
        return self

    current_stream = Stream

    def stream(self, _stream):
        return contextlib.nullcontext()

    def copy(self, tensor):
        result = torch.full_like(tensor, 1)
        # As a device does, it knows only the address.
        self.waiting.append((result, tensor.data_ptr()))
        return result

    def Event(self):
        streams, count = self, len(self.waiting)

        class Event:
            def record(self, _stream):
                pass

            def query(self):
                return streams.made >= count

            def synchronize(self):
                for result, address in streams.waiting[streams.made : count]:
                    ctypes.memmove(result.data_ptr(), address, result.nbytes)
                streams.made = max(streams.made, count)

        return Event()

    def wait_event(self, event):
        self.awaited.append(event)


def test_copies_run_one_ahead_and_no_buffer_is_reused_before_its_copy_ends(
    homogeneous, monkeypatch
):
    graph, streams, recorded = homogeneous[1], LateStreams(), []
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda tensor, _: recorded.append(tensor))
    expected = list(NeighborLoader(graph, [3, 2], batch_size=1))
    loader = NeighborLoader(graph, [3, 2], batch_size=1, device="cpu")
    device = loader._feeder._device
    device._module, device._stream, device._copy = streams, streams, streams.copy

    batches = []
    for batch in loader:
        batches.append(batch)
        assert len(streams.awaited) == len(batches)
        assert not streams.awaited[-1].query()
        assert any(batch.x is each for each in recorded)
        is_ahead = streams.waiting[-1][0] is not batch._rankhop["layouts"]["node__to__node"][0]
        assert is_ahead == (len(batches) < len(expected))
    del device
    loader.close()
    assert_same(batches, expected)


def test_buffers_come_from_torch_once_and_go_back(homogeneous):
    gc.collect()
    before = set(_device._lent)
    with NeighborLoader(homogeneous[1], [], batch_size=1, attrs=["x"], device="cpu") as loader:
        places = [
            (b.x.data_ptr(), b.x.data_ptr() in _device._lent) for _ in range(10) for b in loader
        ]
    assert all(is_lent for _, is_lent in places)
    assert len(places) == 200 > 4 * len(set(places))
    assert set(_device._lent) == before


def test_pin_memory_gives_no_buffer_that_the_library_reuses(homogeneous, monkeypatch):
    def pin_memory(tensor):
        """As torch does, it copies only what is not pinned."""
        return tensor if tensor.data_ptr() in _device._lent else tensor.clone()

    expected = [batch.x for batch in NeighborLoader(homogeneous[1], [], batch_size=1)]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin_memory)
    monkeypatch.setattr(_device, "_find", lambda _name: torch.device("cpu"))
    with NeighborLoader(homogeneous[1], [], batch_size=1, pin_memory=True) as loader:
        for batch, rows in zip(loader, expected, strict=True):
            assert batch.x.data_ptr() not in _device._lent
            assert_close(batch.x, rows)


def test_running_ahead_changes_no_position_and_brings_no_error_sooner(world, homogeneous):
    graph = homogeneous[1]
    ahead, plain = (NeighborLoader(graph, [2], batch_size=7, device=d) for d in ("cpu", None))
    for _ in zip(ahead, plain, strict=True):
        assert ahead.state_dict() == plain.state_dict()
    assert ahead.state_dict() == plain.state_dict()
    next(iter(plain))
    ahead.load_state_dict(plain.state_dict())
    plain.load_state_dict(plain.state_dict())
    assert_same(list(ahead), list(plain))
    assert ahead.gather([b.n_id[: b.batch_size] for b in ahead]).tolist() == list(range(60))

    seeds = [1, 2, 99 if world.rank == 0 else 3]
    batches = iter(NeighborLoader(graph, [2], seeds, dealing="own", device="cpu"))
    assert [int(next(batches).n_id[0]) for _ in range(2)] == [1, 2]
    with pytest.raises(IndexError, match="99"):
        next(batches)


def test_a_created_attribute_is_fresh_and_never_cached(homogeneous):
    graph = homogeneous[1]
    graph.create_attr("step", dtype="int64")
    options = {"attrs": ["x", "step"], "device": "cpu", "device_cache_bytes": 500, "prefetch": 0}
    with NeighborLoader(graph, [2], batch_size=5, **options) as loader:
        for step, batch in enumerate(loader):
            assert batch.step.tolist() == [step] * len(batch.x)
            graph.put("step", range(60), [step + 1] * 60)
    graph.drop_attr("step")


@pytest.mark.parametrize(
    ("options", "kind", "text"),
    [
        ({"device": "cuda:99"}, RuntimeError, "'cuda:99' is missing.*(leave out|use cuda:0)"),
        ({"device": "gpu"}, ValueError, "'gpu' is no device"),
        ({"device": "vulkan"}, RuntimeError, "cannot be used.*leave out"),
        ({"device_cache_bytes": 9}, ValueError, "needs device"),
        ({"device": "cpu", "device_cache_bytes": -1}, ValueError, "negative"),
        ({"shard": 2}, TypeError, "index, count"),
        ({"shard": (2, 2)}, ValueError, "no shard 2 of 2"),
        ({"shard": (0, 0)}, ValueError, "count of 1"),
    ],
)
def test_one_ranks_bad_option_is_raised_on_all(world, homogeneous, options, kind, text):
    with pytest.raises(kind, match=text):
        NeighborLoader(homogeneous[1], [1], **(options if world.rank == 1 else {}))
    world.barrier()
