"""Data sets of whole graphs, against PyG's own batches."""

import copy
import os
import pickle
import subprocess
import tracemalloc
from pathlib import Path

import graph_classification
import h5py
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.io import read_tu_data

import rankhop
from rankhop.pyg import DataLoader

COUNT = 60


def molecule(number):
    """The first is as ambiguous as can be: 3 nodes, 3 edges and a cell of 3 rows."""
    torch.manual_seed(number)
    nodes = 3 if number == 0 else number % 9
    edges = 3 if number == 0 else number % 7 * min(nodes, 2)
    return Data(
        x=torch.randint(100, (nodes, 9)),
        edge_index=torch.randint(max(nodes, 1), (2, edges)),
        edge_attr=torch.randn(edges, 3).bfloat16(),
        forces=torch.randn(nodes, 3, dtype=torch.float64),
        fixed_mask=torch.rand(nodes) < 0.5,
        shifts=torch.randn(edges, 1, 3),
        y=torch.randn(1, 2),
        cell=torch.randn(3, 3),
        pbc=torch.rand(3) < 0.5,
        label=torch.tensor([number]),
        energy=torch.randn(()),
        charge=number % 3,
        mass=number / 4,
        num_nodes=nodes,
    )


@pytest.fixture(scope="module")
def graphs():
    return [molecule(number) for number in range(COUNT)]


@pytest.fixture(scope="module")
def stored(world, write, graphs):
    sets = {"train": torch.arange(40).flip(0), "last": np.arange(COUNT) >= 58}
    path = write("molecules", iter(graphs), writer=rankhop.partition_graphs, sets=sets)
    return rankhop.open(path, world)


def assert_same(got, expected, extra=()):
    assert set(got.keys()) == {*expected.keys(), *extra}
    for name, value in expected.items():
        torch.testing.assert_close(got[name], value, rtol=0, atol=0, msg=name)


def check_epoch(world, loader, graphs, **collating):
    """Returns the graphs of all ranks, in order."""
    seen = []
    for batch in loader:
        ids = batch.graph_id.tolist()
        assert isinstance(batch, Batch) and batch.num_graphs == len(batch) == len(ids)
        seen += ids
        if ids:
            expected = Batch.from_data_list([graphs[i] for i in ids], **collating)
            assert_same(batch, expected, ["graph_id"])
            for own, theirs in zip(batch.to_data_list(), expected.to_data_list(), strict=True):
                assert_same(own, theirs)
    return sorted(each for share in world.all_gather(seen) for each in share)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 7, "shuffle": True},
        {"batch_size": 50, "dealing": "local", "device": "cpu"},
        {"max_nodes": 30, "max_edges": 40, "balance": True, "shuffle": True},
    ],
)
def test_batches_equal_pygs(world, stored, graphs, options):
    with DataLoader(stored, **options) as loader:
        assert check_epoch(world, loader, graphs) == list(range(COUNT))


@pytest.mark.parametrize("storage_ranks", [1, 2])
def test_batches_equal_pygs_with_storage_ranks(world, shared, stored, graphs, storage_ranks):
    if world.size <= storage_ranks:
        pytest.skip("no rank would compute")
    with rankhop.World(storage_ranks=storage_ranks) as inner:
        graph = rankhop.open(shared / "molecules", inner)
        if inner.role == "storage":
            inner.serve()
        else:
            with DataLoader(graph, 7, shuffle=True, balance=True) as loader:
                assert check_epoch(inner, loader, graphs) == list(range(COUNT))


def test_sets_and_pygs_arguments(world, stored, graphs):
    assert stored.num_graphs == COUNT
    assert stored.node_sets["graph", "train"] == 40
    assert not any(name.startswith("__") for _, name in stored.node_sets)
    collating = {"follow_batch": ["edge_attr", "cell"], "exclude_keys": ["forces"]}
    with DataLoader(stored, 8, True, input_graphs="train", **collating) as loader:
        assert check_epoch(world, loader, graphs, **collating) == list(range(40))
        labels = loader.gather([batch.label for batch in loader])
        assert labels.tolist() == list(range(40))[::-1]
        chosen = loader([0, 39])
        assert chosen.graph_id.tolist() == [39, 0]
        for twin in (copy.copy(chosen), chosen.clone(), pickle.loads(pickle.dumps(chosen))):
            assert twin.step_seed_count == 2
            assert_same(twin[1], chosen[1])
    with DataLoader(stored, input_graphs="last") as loader:  # A rank is left with nothing.
        assert check_epoch(world, loader, graphs) == [58, 59]


def test_length_and_resuming_with_a_budget(world, stored):
    with DataLoader(stored, shuffle=True, max_nodes=9) as loader:
        lengths = [(len(loader), sum(1 for _ in loader)) for _ in range(6)]
        assert all(told == taken for told, taken in lengths)
        assert len(set(lengths)) > 1 or world.size > 3  # More ranks round the difference away.
        for _ in range(6):
            next(iter(loader))  # A pass that is left early.
            assert len(loader) == sum(1 for _ in loader)
        batches = iter(loader)
        next(batches)
        state = loader.state_dict()
        rest = [batch.graph_id.tolist() for batch in batches]
    with DataLoader(stored, shuffle=True, max_nodes=9) as loader:
        loader.load_state_dict(state)
        assert [batch.graph_id.tolist() for batch in loader] == rest
    with pytest.raises(ValueError, match="graph 8 has 8 nodes, and max_nodes is 7"):
        DataLoader(stored, max_nodes=7)


def test_numpy_batches_carry_created_attributes(stored, graphs):
    stored.create_attr("weight", node_type="graph")
    stored.put("weight", np.arange(COUNT), np.arange(COUNT, dtype=np.float32))
    with rankhop.GraphLoader(stored, [5, 3, 5], batch_size=3, attrs=["x", "weight"]) as loader:
        for batch in loader:
            assert batch.weight.tolist() == batch.graph_id.tolist() in ([5, 3, 5], [])
            assert batch.edge_ptr[-1] == sum(graphs[i].num_edges for i in batch.graph_id)
            assert (len(batch.n_id), len(batch.e_id)) == (batch.ptr[-1], batch.edge_ptr[-1])
    stored.drop_attr("weight")


def test_created_attributes_are_as_fresh_as_the_step(world, stored):
    stored.create_attr("age", edge_type="node__to__node")
    edges = np.arange(stored.num_edges())
    with rankhop.GraphLoader(stored, batch_size=4, attrs=["age"]) as loader:
        for step, batch in enumerate(loader):
            assert np.array_equal(batch.age, batch.e_id * step)
            stored.put("age", edges, edges.astype(np.float32) * (step + 1))
    stored.drop_attr("age")


def test_a_graph_may_have_the_tensors_of_empty_lists(world, write):
    none = torch.tensor([])
    lone = Data(x=torch.ones(1, 2), edge_index=none.long().t(), edge_attr=none)
    pair = Data(torch.zeros(2, 2), torch.tensor([[0], [1]]), torch.ones(1, 3))
    path = write("ions", [lone, pair, lone], 2, writer=rankhop.partition_graphs)
    with rankhop.open(path, world) as graph, DataLoader(graph) as loader:
        assert_same(loader([0, 1, 2]), Batch.from_data_list([lone, pair, lone]), ["graph_id"])


def test_point_clouds_and_narrow_rows(world, write):
    clouds = [Data(pos=torch.full((n, 3), 0.5 * n), cell=torch.eye(3) * n) for n in (1, 0, 4, 2)]
    cast = {"pos": "float16", "cell": "float8_e4m3fn"}
    path = write("clouds", clouds, 7, writer=rankhop.partition_graphs, cast=cast)
    attrs = {"pos": torch.float32, "cell": None}
    with rankhop.open(path, world) as graph:
        for device in (None, "cpu"):
            with DataLoader(graph, 3, attrs=attrs, device=device) as loader:
                assert check_epoch(world, loader, clouds) == [0, 1, 2, 3]


def test_tu_folder_reads_as_in_pyg(world, write, shared):
    files = {
        "A": "1, 2\n2, 1\n4, 5\n5, 4\n5, 6\n",
        "graph_indicator": "1\n1\n2\n3\n3\n3\n",
        "graph_labels": "1\n-1\n1\n",
        "node_labels": "3\n1\n1\n2\n3\n1\n",
        "node_attributes": "".join(f"{i / 10}, -{i}e-3\n" for i in range(6)),
        "edge_labels": "0\n0\n1\n1\n0\n",
    }
    raw = shared / "TOY" / "raw"
    if world.rank == 0:
        raw.mkdir(parents=True)
        for name, text in files.items():
            (raw / f"TOY_{name}.txt").write_text(text)
    path = write("toy", raw.parent, 2, writer=rankhop.partition_graphs)
    expected, slices, _ = read_tu_data(str(raw), "TOY")
    with rankhop.open(path, world) as graph, DataLoader(graph) as loader:
        batch = loader([0, 1, 2])
        assert graph.attr("y").class_names == ("-1", "1")
    expected.edge_index += slices["x"][:-1].repeat_interleave(slices["edge_index"].diff())
    assert_same(batch, expected, ["graph_id", "batch", "ptr"])


def changed(**fields):
    data = molecule(4)
    for name, value in fields.items():
        data[name] = value
    return data


def with_rules(shifts=(), dims=()):
    """A good graph, but of a class with its own rules for some attributes."""

    class Custom(Data):
        def __inc__(self, key, *rest):
            return dict(shifts).get(key, super().__inc__(key, *rest))

        def __cat_dim__(self, key, *rest):
            return dict(dims).get(key, super().__cat_dim__(key, *rest))

    return Custom(**molecule(4).to_dict())


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (
            changed(edge_index=torch.tensor([[0] * 8, [0] * 7 + [4]])),
            IndexError,
            "edge 7, from 0 to 4",
        ),
        (changed(edge_index=-torch.ones(2, 8, dtype=torch.long)), IndexError, "leaves its 4 nodes"),
        (changed(edge_index=torch.zeros(8, 2, dtype=torch.long)), ValueError, r"\(2, edges\)"),
        (changed(y=None), ValueError, "lacks y"),
        (changed(z=torch.ones(4)), ValueError, "has z"),
        (changed(x=torch.ones(4, 9)), TypeError, "x is float32"),
        (changed(x=torch.ones(4, 8, dtype=torch.long)), ValueError, "x has the shape"),
        (changed(x=torch.ones(5, 9, dtype=torch.long)), ValueError, "x has 5 rows"),
        (changed(cell=torch.ones(2, 3)), ValueError, "cell has 2 rows"),
        (changed(mass="heavy"), TypeError, "mass is no array"),
        (with_rules(shifts={"label": 8}), ValueError, "Custom.__inc__ shifts label"),
        (with_rules(dims={"cell": None}), ValueError, "does not join cell"),
        (with_rules(shifts={"edge_index": torch.tensor([[4], [9]])}), ValueError, "own rule"),
        (HeteroData(), TypeError, "not HeteroData"),
    ],
)
def test_a_bad_graph_is_named(world, tmp_path, graphs, bad, error, words):
    with pytest.raises(error, match=f"^graph 3: .*{words}"):
        rankhop.partition_graphs([*graphs[:2], with_rules(), bad], tmp_path / "out", 2)
    assert not list(tmp_path.iterdir())


def test_refusals(world, tmp_path, stored, homogeneous):
    def never():
        raise AssertionError("the graphs were read")
        yield

    with pytest.raises(KeyError, match="colour"):
        rankhop.partition_graphs(never(), tmp_path / "out", 2, colour=1)
    with pytest.raises(TypeError, match="a list of names"):
        rankhop.partition_graphs(never(), tmp_path / "out", 2, exclude_keys="smiles")
    with pytest.raises(ValueError, match="reserved"):
        rankhop.partition_graphs(never(), tmp_path / "out", 2, sets={"__num_nodes": [0]})
    with pytest.raises(ValueError, match="graph 0: PyG's batches shift root_index"):
        rankhop.partition_graphs([changed(root_index=1)], tmp_path / "out", 2)
    rankhop.partition_graphs(
        [changed(root_index=1)], tmp_path / "out", 1, exclude_keys=["root_index"]
    )
    with pytest.raises(FileExistsError):
        rankhop.partition_graphs(never(), tmp_path / "out", 2)
    with pytest.raises(ValueError, match="partition_graphs"):
        DataLoader(homogeneous[1])
    with pytest.raises(ValueError, match="device_cache_bytes"):
        DataLoader(stored, device="cpu", device_cache_bytes=100)
    with pytest.raises(ValueError, match="max_nodes must be at least 1"):
        DataLoader(stored, max_nodes=0)


def test_writing_holds_no_graphs(world, tmp_path):
    if world.rank == 0:
        tracemalloc.start()  # It sees NumPy's memory.
        large = (Data(x=torch.from_numpy(np.ones((256, 256), np.float32))) for _ in range(64))
        rankhop.partition_graphs(large, tmp_path / "out", 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 4 << 20


def test_a_graph_that_is_cut_gives_an_error(world, shared):
    """This graph has a node on each rank. Version 2 gives the names in it their meaning."""
    if world.size == 1:
        pytest.skip("one part cuts nothing")
    builder = rankhop.Builder(world)
    own = int(world.rank == 0)
    builder.put_ids([world.rank])
    builder.put_ids(np.arange(own), "graph")
    builder.put_attr("__ranges", np.array([[0, world.size, 0, 0]])[:own], "graph")
    with builder.finish() as graph:
        assert graph.num_graphs is None and [attr.name for attr in graph.attrs] == ["__ranges"]
        graph.save(shared / "cut")
    if world.rank == 0:
        with h5py.File(shared / "cut/meta.h5", "r+") as meta:
            meta.attrs.modify("format_version", 2)
    world.barrier()
    graph = rankhop.open(shared / "cut", world)
    with graph, DataLoader(graph) as loader, pytest.raises(ValueError, match="0 is not whole"):
        next(iter(loader))
    if world.rank == 0:
        program = Path(os.environ["RANKHOP_BUILD"]) / "rankhop"
        verified = subprocess.run(
            [program, "verify", shared / "cut"], capture_output=True, text=True
        )
        assert verified.returncode == 1 and "graph 0 is not whole" in verified.stderr


def test_the_example_learns_from_the_same_molecules_as_pyg(world, write, real_data):
    source = real_data / "ogbg-molbace"
    path = write("molbace", source, writer=rankhop.partition_graphs, undirected=True)
    valid = graph_classification.read_ogb(source)["valid"]
    with rankhop.open(path, world) as graph, DataLoader(graph, input_graphs="valid") as loader:
        expected = Batch.from_data_list(valid)
        expected.y = expected.y.long()
        assert_same(loader(np.arange(len(valid))), expected, ["graph_id"])
    scores = graph_classification.main([str(path), "--epochs", "10", "--hidden", "32"])
    print("AUC", scores)
    assert scores["rankhop"][0] > 0.6
    brief = ["--epochs", "1", "--hidden", "4", "--batch-size", "128"]
    scores = graph_classification.main([str(path), *brief, "--compare", str(source)])
    assert 0 < scores["PyG"][0] < 1
