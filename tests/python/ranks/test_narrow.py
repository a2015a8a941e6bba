"""Attributes stored in one byte a value, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankhop

NODES, EDGES = 60, 400
#: Every float8_e4m3fn from 0 up, in the order of its bits.
FLOAT8 = np.array([(8 * (i > 7) + i % 8) * 2.0 ** (max(i // 8, 1) - 10) for i in range(127)])


def as_float8(values):
    distances = np.abs(np.abs(values.astype(np.float64))[..., None] - FLOAT8)
    nearest = (distances == distances.min(-1, keepdims=True)) * (2 - np.arange(127) % 2)
    rounded = np.copysign(FLOAT8[nearest.argmax(-1)], values)
    return np.where(np.isnan(values), np.nan, rounded).astype(np.float32)


def as_qint8(values):
    greatest = np.nanmax(np.abs(values), 0).astype(np.float32)
    scales = np.where(greatest > 0, greatest / np.float32(127), np.float32(1))
    return np.rint(values / scales.astype(np.float64)).astype(np.float32) * scales


REFERENCES = {"float8_e4m3fn": as_float8, "qint8": as_qint8}


@pytest.fixture(scope="module")
def given():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(NODES, 21)) * np.logspace(-3, 2, 21)).astype(np.float32)
    x[3, 4], x[:, 7] = np.nan, 0
    return {
        "edge_index": rng.integers(0, NODES, (2, EDGES)),
        "x": x,
        "cube": rng.normal(size=(NODES, 2, 3)),
        "count": rng.integers(-400, 400, NODES),
        "edge_weight": rng.integers(0, 2, EDGES) * rng.uniform(1, 9, EDGES),
    }


@pytest.fixture(scope="module", params=REFERENCES)
def narrow(request, write, given):
    names = sorted(given.keys() - {"edge_index"})
    folder = write(request.param, given, cast=dict.fromkeys(names, request.param))
    return folder, {name: REFERENCES[request.param](given[name]) for name in names}


def assert_holds(graph, wanted):
    for name, rows in wanted.items():
        ids = np.random.default_rng(graph.world.rank).integers(0, len(rows), 200)
        assert graph.lookup(name, ids).dtype == graph.attr(name).dtype == np.float32
        for dtype in ("float16", "float32", "float64"):
            assert_array_equal(graph.lookup(name, ids, dtype), rows[ids].astype(dtype))


@pytest.mark.parametrize("load", ["memory", "map"])
def test_lookups_widen_to_any_floating_type(world, narrow, load, shared):
    with rankhop.open(narrow[0], world, load=load) as graph:
        assert_holds(graph, narrow[1])
        graph.save_attr("x", shared / "widened.npy")
        assert_array_equal(np.load(shared / "widened.npy"), narrow[1]["x"])
        with pytest.raises(ValueError, match="cannot be delivered as int8"):
            graph.lookup("x", [0], "int8")
        with pytest.raises(ValueError, match="too coarse for times"):
            rankhop.Sampler(graph, [1], time_attr="count")


@pytest.mark.parametrize("cache_bytes", [0, 500])
def test_batches_carry_them_and_draw_by_them(world, narrow, cache_bytes):
    attrs = {"x": None, "cube": "float16", "edge_weight": None}
    options = {"attrs": attrs, "weight_attr": "edge_weight", "cache_bytes": cache_bytes}
    graph = rankhop.open(narrow[0], world)
    with graph, rankhop.Loader(graph, [3, 3], batch_size=5, **options) as loader:
        for batch in loader:
            assert_array_equal(batch.x, narrow[1]["x"][batch.n_id])
            assert_array_equal(batch.cube, narrow[1]["cube"][batch.n_id].astype("float16"))
            assert_array_equal(batch.edge_weight, narrow[1]["edge_weight"][batch.e_id])
            assert batch.edge_weight.all()


def test_partitioning_again_keeps_the_values(world, write, narrow):
    folder, wanted = narrow
    with rankhop.open(write("again", folder, 3, force=True, undirected=True), world) as graph:
        assert_holds(graph, wanted)
    options = {"cast": {"x": "float32"}, "fill": {"x": 7}, "force": True}
    with rankhop.open(write("again", folder, 2, **options), world) as graph:
        assert_holds(graph, {"x": np.nan_to_num(wanted["x"], nan=7)})


def test_a_reverse_type_shares_the_scales(world, write):
    arrays = {"a__to__b.edge_index": [[0, 1, 2], [1, 0, 0]], "a__to__b.w": np.array([9.0, -2, 4])}
    folder = write("reversed", arrays, cast={"w": "qint8"}, undirected=True)
    with rankhop.open(folder, world) as graph:
        assert_holds(graph, {"b__rev_to__a.w": as_qint8(arrays["a__to__b.w"])})


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("qint8", np.inf), ("qint8", -1e39), ("float8_e4m3fn", -np.inf), ("float8_e4m3fn", 465)],
)
def test_a_value_that_does_not_fit_is_refused(dtype, value, tmp_path):
    x = np.array([[1.0, 2], [3, 4], [5, value]])
    with pytest.raises(IndexError, match=f"index 2, column 1: {dtype} cannot hold"):
        rankhop.partition({"x": x}, tmp_path / "out", 2, cast={"x": dtype})


@pytest.mark.parametrize("dtype", REFERENCES)
def test_values_that_become_zero_are_counted(dtype, tmp_path, caplog):
    rankhop.partition({"x": [100, 0, 1e-4, np.nan, 2]}, tmp_path / "out", 1, cast={"x": dtype})
    assert "1 of the 3 nonzero values of 'x' are so small that they become 0" in caplog.text
