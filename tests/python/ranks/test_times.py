"""Times with units, against NumPy's comparisons of datetime64."""

import datetime
import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankhop

UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns"]
DAY = np.timedelta64(1, "D")


def star(times):
    """Node 0 has an edge from each of the others, at these times."""
    return {"edge_index": [range(1, len(times) + 1), [0] * len(times)], "edge_time": times}


def seen(graph, times, **options):
    """For each time, the edges that a seed 0 at that time sees."""
    sampler = rankhop.Sampler(graph, [-1], time_attr="edge_time", **options)
    batch = sampler.sample([0] * len(times), times=times)
    trees = batch.batch[batch.edge_index[1]]
    return [sorted(batch.e_id[trees == tree]) for tree in range(len(times))]


def exact(times):
    return times.astype(f"{times.dtype.kind}8[ns]")


@pytest.mark.parametrize("unit", UNITS)
def test_every_pair_of_units_compares_exactly(world, write, unit):
    rng = np.random.default_rng(UNITS.index(unit))
    times = rng.integers(-(2**61), 2**61, 24).astype("M8[ns]").astype(f"M8[{unit}]")
    with rankhop.open(write(f"in {UNITS.index(unit)}", star(times)), world) as graph:
        assert graph.attr("edge_time").time_unit == unit
        for other, strict in itertools.product(UNITS, [False, True]):
            seeds = (times[:6].astype(f"M8[{other}]") + np.c_[-1:2]).ravel()
            window = exact(seeds[0]) - exact(times).min() if strict else 9000 * DAY
            window = abs(window) if other != "h" else None
            ages = exact(seeds)[:, None] - exact(times)
            zero = np.timedelta64(0, "ns")
            wanted = (ages > zero if strict else ages >= zero) & (window is None or ages <= window)
            got = seen(graph, seeds, strict_time=strict, time_window=window)
            assert got == [list(np.flatnonzero(row)) for row in wanted], (other, strict)


def test_dates_in_a_table_count_seconds_even_with_fractions(world, write, shared):
    stamps = [f"2024-01-31T12:00:00.{digit}" for digit in range(1, 10)]
    if world.rank == 0:
        rows = "".join(f"{node + 1},0,{stamp}\n" for node, stamp in enumerate(stamps))
        (shared / "dated.csv").write_text("src,dst,edge_time\n" + rows)
    with rankhop.open(write("dated", shared / "dated.csv"), world) as graph:
        assert graph.attr("edge_time").time_unit == "s"
        seeds = np.array(stamps, "M8[ms]")
        assert [len(each) for each in seen(graph, seeds)] == list(range(1, 10))
        assert [len(each) for each in seen(graph, seeds, strict_time=True)] == list(range(9))
        window = datetime.timedelta(milliseconds=100)
        assert seen(graph, seeds[1:], time_window=window) == [[i, i + 1] for i in range(8)]
        own = graph.lookup("edge_time", range(1, 9))
        assert seen(graph, own, time_window=window) == [[i, i + 1] for i in range(8)]


def test_reviews_up_to_the_year_2000(world, write, real_data, caplog):
    table = np.loadtxt(real_data / "movielens-small/ratings.csv", delimiter=",", skiprows=1)
    seconds, year_2000 = table[:, 3].astype(np.int64), np.datetime64("2000-01-01")
    inputs = {
        "s": (seconds.astype("M8[s]"), {}),
        "us": (seconds.astype("M8[s]").astype("M8[us]"), {}),
        "stated": (seconds, {"time_unit": {"edge_time": "s"}}),
    }
    for name, (times, options) in inputs.items():
        with rankhop.open(write(f"reviews {name}", star(times), **options), world) as graph:
            for unit in ("Y", "s", "us"):
                assert len(seen(graph, [year_2000.astype(f"M8[{unit}]")])[0]) == 17_262
            assert len(seen(graph, [datetime.date(2000, 1, 1)])[0]) == 17_262
            assert "far outside" not in caplog.text
            seen(graph, [946_684_800 * (1 if name == "us" else 10**6)] * 2)
            assert caplog.text.count("far outside") == 1
            caplog.clear()
            assert len(seen(graph, [946_684_800 * (10**6 if name == "us" else 1)])[0]) == 17_262


@pytest.fixture(scope="module")
def mixed(world, write):
    """Users have days and items milliseconds, and each item has an edge to each user and back."""
    users = np.array(["2020-01-02", "2020-01-04"], "M8[D]")
    items = np.array(["2020-01-02", "2020-01-02T00:00:00.001", "2020-01-05"], "M8[ms]")
    pairs = np.array(list(itertools.product(range(3), range(2)))).T
    arrays = {"item__to__user.edge_index": pairs, "user__to__item.edge_index": pairs[::-1]}
    arrays |= {"user.time": users, "item.time": items, "user.due": users.astype("M8[h]") + 1}
    return rankhop.open(write("mixed units", arrays), world)


def test_types_with_different_units_work_together(mixed):
    options = {"time_attr": "time", "seed_type": "user"}
    sampler = rankhop.Sampler(mixed, [-1, -1], **options)
    assert [sampler.sample([user])["item"].n_id.tolist() for user in (0, 1)] == [[0], [0, 1]]
    batch = sampler.sample([1], times=np.array(["2020-01-03"], "M8[D]"))
    assert batch["user"].n_id.tolist() == [1, 0]
    assert batch["user"].seed_time.astype("M8[ms]") == np.datetime64("2020-01-03")
    with rankhop.Loader(mixed, [-1], times="due", batch_size=1, **options) as loader:
        assert {len(each["item"].n_id) for each in loader} <= {0, 2}
    with pytest.raises(ValueError, match=r"user.time counts 'D' and item.time counts 'ms'"):
        sampler.sample([0], times=[18263])
    with pytest.raises(ValueError, match="time_window must have a unit"):
        rankhop.Sampler(mixed, [1], time_window=3, **options)


def test_negatives_are_no_later_than_their_seed(mixed):
    options = {"time_attr": "time", "seed_type": "user__to__item", "negatives": "triplet"}
    sampler = rankhop.Sampler(mixed, [0], negative_ratio=40, **options)
    items = sampler.sample([[0], [0]], times=[np.datetime64("2020-01-04")])["item"]
    assert set(items.n_id[items.dst_neg_index.ravel()]) == {0, 1}


def test_the_builder_takes_dates(world):
    builder, first = rankhop.Builder(world), world.rank == 0
    builder.put_ids(range(3 * first))
    builder.put_edges(np.array([[1, 2], [0, 0]])[:, : 2 * first])
    builder.put_attr("edge_time", np.array([1, 3], "M8[10s]")[: 2 * first], "node__to__node")
    with builder.finish() as graph:
        assert seen(graph, np.array([9999, 10_000, 30_000], "M8[ms]")) == [[], [0], [0, 1]]


def test_what_cannot_be_converted_is_refused(world, write):
    with rankhop.open(write("plain times", star([1, 2])), world) as graph:
        with pytest.raises(ValueError, match=r"holds plain numbers.*--time-unit"):
            seen(graph, [np.datetime64("2000")])
        with pytest.raises(ValueError, match="holds plain numbers"):
            seen(graph, [1], time_window=DAY)
    with rankhop.open(write("fine times", star(np.array([1, 2], "M8[ns]"))), world) as graph:
        for times, window, error, text in [
            (np.array(["NaT"], "M8[s]"), None, ValueError, "seed 0 is NaT"),
            (np.array([1], "M8[ps]"), None, ValueError, "cannot be counted exactly"),
            (np.array(["3000"], "M8[Y]"), None, IndexError, "too far from 1970"),
            ([1], np.timedelta64(1, "M"), ValueError, "no fixed length"),
            ([1], np.timedelta64(1), ValueError, "needs a unit"),
            ([1], np.timedelta64("NaT", "s"), ValueError, "must be 0 or more"),
            ([1], np.datetime64("2000"), ValueError, "one number or duration"),
        ]:
            with pytest.raises(error, match=text):
                seen(graph, times, time_window=window)


def test_nat_is_a_missing_time(world, write, shared, tmp_path):
    arrays = star(np.array([5, "NaT"], "m8[s]").astype(np.int64).view("M8[s]"))
    if world.rank == 0:
        np.savez(shared / "nat.npz", **arrays)
    for source in (arrays, shared / "nat.npz"):
        graph = rankhop.open(write("nat", source, force=True), world)
        with graph, pytest.raises(ValueError, match="of node__to__node 1 is NaT; --fill"):
            seen(graph, [9])
        for options, wanted in [
            ({"fill": {"edge_time": 7}}, [5, 7]),
            ({"cast": {"edge_time": "float64"}}, [5, np.nan]),
            ({"cast": {"edge_time": "int32"}, "fill": {"edge_time": -1}}, [5, -1]),
        ]:
            with rankhop.open(write("nat", source, force=True, **options), world) as graph:
                assert_array_equal(graph.lookup("edge_time", [0, 1]), wanted)
                assert graph.attr("edge_time").time_unit == "s"
    with pytest.raises(IndexError, match="--fill"):
        rankhop.partition(arrays, tmp_path / "out", 1, cast={"edge_time": "int32"})
    with pytest.raises(ValueError, match="came as times that count 's'"):
        rankhop.partition(arrays, tmp_path / "out", 1, time_unit={"edge_time": "ms"})
