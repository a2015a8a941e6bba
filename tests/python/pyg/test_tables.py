"""Parquet, Arrow and data frames, as pyarrow and pandas really write them."""

import decimal

import churn
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import rankhop
from rankhop import Table
from rankhop.pyg import NeighborLoader

EDGES = pa.table({"src": ["b", "a", "c", "b"], "dst": ["a", "c", "c", "c"], "w": [1.5, None, 3, 4]})
NODES = pa.table({"id": ["c", "b", "a"], "age": [7, None, 9], "city": ["Oslo", "Bern", None]})


def contents(folder):
    """Every array of a data set. Its files also hold an id, which differs from run to run."""
    found = {}
    for path in folder.iterdir():
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            for name in names:
                if isinstance(file[name], h5py.Dataset):
                    found[path.name, name] = file[name][()].tobytes()
    return found


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 2)


def saved(write):
    return lambda table, path: (write(table, str(path)), path)[1]


def in_shards(table, path):
    for number, rows in ((9, table[:2]), (10, table[2:2]), (11, table[2:])):
        pq.write_table(rows, f"{path}-{number}.parquet")
    return f"{path}-*.parquet"


def with_text_as(kind):
    def convert(table, _path):
        fields = [(f.name, kind if f.type == pa.string() else f.type) for f in table.schema]
        return table.cast(pa.schema(fields))

    return convert


@pytest.mark.parametrize(
    "source",
    [
        saved(pq.write_table),
        saved(pyarrow.feather.write_feather),
        saved(write_stream),
        in_shards,
        with_text_as(pa.large_string()),
        with_text_as(pa.string_view()),
        with_text_as(pa.dictionary(pa.int8(), pa.string())),
        lambda table, _path: pa.concat_tables([table, table]).combine_chunks()[len(table) :],
        lambda table, _path: table.to_pandas().set_index(table.column_names[0]),
        lambda table, _path: table.to_reader(1),
    ],
)
def test_every_source_gives_the_data_set_of_csv(tmp_path, source):
    for name, make in (("csv", saved(pyarrow.csv.write_csv)), ("typed", source)):
        edges, nodes = make(EDGES, tmp_path / f"{name}-e"), make(NODES, tmp_path / f"{name}-n")
        rankhop.partition(None, tmp_path / name, 2, edges=edges, nodes={"node": nodes})
    assert contents(tmp_path / "typed") == contents(tmp_path / "csv")


def test_columns_keep_their_types(world, write):
    x = np.arange(6, dtype=np.float16).reshape(3, 2)
    seen = np.array(["2024-01-01T00:00:00.000000001", "NaT", "1969-12-31"], "M8[ns]")
    big = pd.array([2**53 + 1, None, -3], "Int64")
    nodes = pd.DataFrame({"id": ["a", "b", "c"], "x": list(x), "seen": seen, "big": big})
    graph = rankhop.open(write("typed", None, edges=EDGES, nodes=nodes, fill={"big": 0}), world)
    np.testing.assert_array_equal(graph.lookup("x", [0, 1, 2]), x, strict=True)
    assert graph.lookup("big", [0, 1, 2]).tolist() == [2**53 + 1, 0, -3]
    assert graph.attr("seen").time_unit == "ns"
    np.testing.assert_array_equal(graph.lookup("seen", [0, 1, 2]).view("M8[ns]"), seen)


def shop(customers=(7, None, 5, 8, 7), **changes):
    days = np.array(["2024-01-01", "2024-02-01"], "M8[D]")
    written = np.datetime64("2024-03-01", "ms") + np.arange(5)
    reviews = pa.table({"customer_id": pa.array(customers), "written": written, "stars": range(5)})
    people = pa.table({"customer_id": [7, 5], "joined": days, "invited_by": [5, 5]})
    return {
        "customer": Table(people, "customer_id", "joined", {"invited_by": "customer"}),
        "review": Table(reviews.to_reader(2), time="written", foreign={"customer_id": "customer"}),
        **changes,
    }


def test_foreign_keys_give_edges_both_ways(world, write):
    folder = write("tables", shop(), writer=rankhop.partition_tables, dangling="drop")
    graph = rankhop.open(folder, world)
    store = rankhop.pyg.GraphStore(graph)
    for edge_type, ends in {
        ("review", "customer_id", "customer"): [[0, 2, 4], [0, 1, 0]],
        ("customer", "rev_customer_id", "review"): [[0, 1, 0], [0, 2, 4]],
        ("customer", "invited_by", "customer"): [[0, 1], [1, 1]],
        ("customer", "rev_invited_by", "customer"): [[1, 1], [0, 1]],
    }.items():
        assert [each.tolist() for each in store.get_edge_index(edge_type, "coo")] == ends
    seeds = ("customer", graph.keys_to_ids([7, 7], "customer"))
    dates = np.datetime64("2024-03-01", "us") + np.array([3999, 4000])
    loader = NeighborLoader(graph, [-1], seeds, input_time=dates, time_attr="time")
    assert [sorted(loader([i])["review"].stars.tolist()) for i in (0, 1)] == [[0], [0, 4]]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (shop(), "review.customer_id, row 2: .* null .* --dangling drop"),
        (shop([7, 7, 5, 8, 7]), "row 4: '8' is not a key of 'customer'; --dangling drop"),
        (
            {"t": Table(pa.table({"k": [1, 2, 1]}), "k")},
            "t, row 3: .*'1' is repeated from t, row 1",
        ),
        ({"t": Table(pa.table({"p": [decimal.Decimal(1)]}))}, r"\(p\) holds decimals.*convert it"),
        ({"t": Table(NODES, "key")}, "no column 'key'"),
        ({"t": Table(NODES, time="city")}, "convert it to timestamps"),
        ({"t": Table(NODES, foreign={"age": "t"})}, "no table with a key"),
    ],
)
def test_bad_tables_are_refused(tmp_path, tables, message):
    with pytest.raises((ValueError, KeyError), match=message):
        rankhop.partition_tables(tables, tmp_path / "out", 2)
    assert not list(tmp_path.iterdir())


def test_bad_files_are_refused(tmp_path):
    out, shards, first = tmp_path / "out", str(tmp_path / "*.parquet"), tmp_path / "1.parquet"
    pq.write_table(EDGES, first)
    pq.write_table(EDGES.set_column(2, "w", [[1, 2, 3, 4]]), tmp_path / "2.parquet")
    with pytest.raises(ValueError, match=r"2.parquet: .* int64, but float64 in .*one schema"):
        rankhop.partition(None, out, 2, edges=shards)
    with pytest.raises(ValueError, match=r"2.parquet: .* int64, but double in .*one schema"):
        rankhop.partition_tables({"t": Table(shards)}, out, 2)
    whole = first.read_bytes()
    for damaged in (whole[:-9], whole[:5] + bytes(40) + whole[45:]):
        first.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"cannot read .*1.parquet"):
            rankhop.partition(first, out, 2)


def test_an_interrupt_while_reading_stays_one(tmp_path, monkeypatch):
    def interrupted(_batches):
        yield from EDGES.to_batches()
        raise KeyboardInterrupt

    pq.write_table(EDGES, tmp_path / "edges")
    monkeypatch.setattr("rankhop._arrow._read_ahead", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rankhop.partition(tmp_path / "edges", tmp_path / "out", 2)


def test_the_churn_example_learns(world, shared, real_data):
    folder = shared / "churn"
    if world.rank == 0:
        churn.main(["prepare", str(real_data / "movielens-small"), str(folder)])
    world.barrier()
    with rankhop.World() as inner:
        graph = rankhop.open(folder / "graph", inner)
        assert churn.train(graph, churn.parse(["train", str(folder), "--epochs", "5"])) > 0.8
