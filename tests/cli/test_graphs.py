"""rankhop partition --graphs, and the other commands on what it writes."""

import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, RANKHOP, ask, complaint, json_lines, partition, run

ARRAYS = {
    "ptr": [0, 2, 2, 5, 6],
    "edge_ptr": [0, 1, 1, 4, 4],
    "edge_index": [[1, 2, 0, 1], [0, 1, 0, 0]],
    "x": [[0], [1], [2], [3], [4], [5]],
    "edge_weight": [10, 11, 12, 13],
    "graph.y": [7, 8, 9, 6],
    "train_idx": [3, 0],
}
TU = {"A": "1, 2\n2, 1\n4, 5\n", "graph_indicator": "1\n1\n2\n3\n3\n", "graph_labels": "5\n2\n5\n"}


def arrays(folder, **changes):
    chosen = {name: each for name, each in (ARRAYS | changes).items() if each is not None}
    np.savez(folder / "arrays.npz", **chosen)
    return folder / "arrays.npz"


def tu(folder, **changes):
    (folder / "tu").mkdir()
    for name, text in (TU | changes).items():
        (folder / "tu" / f"TOY_{name}.txt").write_bytes(text.encode())
    return folder / "tu"


def graphs_of(path, ids, *words, **options):
    return ask("lookup", path, "--graphs", ids, *words, **options)["graphs"]


def refusal(source, folder, *words, status=1):
    command = ("partition", source, "--out", folder / "no", "--parts", 2, *words)
    return complaint(RANKHOP, *command, status=status)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    return partition(arrays(folder), folder / "out", 3, "--graphs")


def test_commands(small):
    third = {
        "id": 2,
        "num_nodes": 3,
        "edge_index": [[2, 0, 1], [1, 0, 0]],
        "graph_attrs": {"y": [9]},
        "node_attrs": {"x": [[2], [3], [4]]},
        "edge_attrs": {"edge_weight": [11, 12, 13]},
    }
    full, empty = graphs_of(small, "2,1", ranks=2)
    assert full == third and (empty["num_nodes"], empty["edge_index"]) == (0, [[], []])
    text = run(RANKHOP, "lookup", small, "--graphs", 0, "--attr", "y").stdout
    assert text == "graph 0: 2 nodes, 1 edges\nedge_index\t0\t1 0\ny\t0\t7\n"
    info = ask("info", small)
    assert (info["graphs"], info["nodes"], info["edges"], info["cut_edges"]) == (4, 6, 4, 0)
    assert info["node_types"]["graph"]["sets"] == {"train": 2}
    assert list(info["node_types"]["graph"]["attributes"]) == ["y"]
    assert info["format_version"] == 2
    assert "4 graphs, 6 nodes" in run(RANKHOP, "info", small).stdout
    assert "every graph" in run(RANKHOP, "verify", small).stdout
    timed = ("--batches", 2, "--steps", 2, "--max-nodes", 3)
    (figure,) = json_lines(BUILD / "rankhop-bench", "loader", small, *timed)
    assert figure["graphs_per_s"] > 0 and figure["checked_rows"] > 0


def test_ranks_may_share_the_writing(small, tmp_path):
    command = ("partition", arrays(tmp_path), "--graphs", "--out", tmp_path / "out", "--parts", 3)
    run(RANKHOP, *command, "--parallel", ranks=3)
    assert graphs_of(tmp_path / "out", "0,1,2,3") == graphs_of(small, "0,1,2,3")


def test_cutting_again_keeps_graphs_whole(small, tmp_path):
    again = partition(small, tmp_path / "again", 2, "--undirected")
    (graph,) = graphs_of(again, "2")
    assert graph["edge_index"] == [[2, 1, 0, 1, 0], [1, 2, 0, 0, 1]]
    assert graph["edge_attrs"] == {"edge_weight": [11, 11, 12, 13, 13]}
    run(RANKHOP, "verify", again)
    assert "--method" in refusal(small, tmp_path, "--method", "random", status=2)
    (tmp_path / "more.csv").write_text("0,5\n")
    assert "cannot be added" in refusal(small, tmp_path, "--edges", tmp_path / "more.csv")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"edge_index": [[1, 2, 0, 3], [0, 1, 0, 0]]}, "leaves graph 2"),
        ({"edge_index": [[1, 2, 0, 1], [-1, 1, 0, 0]]}, "leaves graph 0"),
        ({"ptr": [0, 2, 1, 5, 6]}, "at graph 1"),
        ({"ptr": [2, 2, 5, 6]}, "must begin with 0"),
        ({"edge_ptr": [0, 1, 1, 3, 3]}, "ends at 3, but there are 4 edges"),
        ({"edge_ptr": [0, 1, 4]}, "is for 2 graphs"),
        ({"y": [1, 2, 3, 4]}, "name it graph.y"),
        ({"graph.y": [1, 2]}, "has 2 rows"),
        ({"train_idx": [4]}, "graph"),
        ({"atom.x": [1]}, "'atom'"),
    ],
)
def test_bad_arrays(tmp_path, changes, words):
    assert words in refusal(arrays(tmp_path, **changes), tmp_path, "--graphs")


def test_misuse(tmp_path):
    assert "'edge_ptr'" in refusal(arrays(tmp_path, edge_ptr=None), tmp_path, "--graphs", status=2)
    assert "--keys" in refusal(arrays(tmp_path), tmp_path, "--graphs", "--keys", status=2)
    assert "--graphs" in refusal(tu(tmp_path), tmp_path)


def test_tu_folder(tmp_path):
    spelled = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in TU.items()}
    out = partition(tu(tmp_path, **spelled), tmp_path / "out", 2, "--graphs")
    found = [(g["num_nodes"], g["edge_index"], g["graph_attrs"]) for g in graphs_of(out, "0,1,2")]
    assert found == [
        (2, [[0, 1], [1, 0]], {"y": [1]}),
        (1, [[], []], {"y": [0]}),
        (2, [[0], [1]], {"y": [1]}),
    ]


def test_tu_folder_says_what_is_odd(tmp_path):
    source = tu(tmp_path, graph_labels="5\n2\n5\n2\n", edge_gt="1\n1\n0\n")
    said = run(RANKHOP, "partition", source, "--graphs", "--out", tmp_path / "out", "--parts", 1)
    assert "no nodes to 1 of the 4 graphs" in said.stdout
    assert said.stdout.count("skipped") == 1 and "TOY_edge_gt.txt" in said.stdout


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"A": "1, 2\n3, 4\n"}, "leaves graph 1"),
        ({"A": "4, 5\n1, 2\n"}, "order of their graphs"),
        ({"graph_indicator": "1\n2\n1\n3\n3\n"}, "1 cannot come here"),
        ({"graph_labels": "a\nb\na\n"}, "TOY_graph_labels.txt"),
        ({"node_attributes": "0.5, 1,\n" * 5}, "column 3 has no values"),
        ({"A": "1;2\n"}, "has commas between"),
        ({"node_labels": "0\n0\n0\n0\n99999999\n"}, "one-hot"),
    ],
)
def test_bad_tu_folders(tmp_path, changes, words):
    assert words in refusal(tu(tmp_path, **changes), tmp_path, "--graphs")


def test_ogb_labels_may_be_missing_but_not_text(tmp_path):
    raw = tmp_path / "ogb" / "raw"
    raw.mkdir(parents=True)
    files = {"edge": "0,1\n", "num-node-list": "2\n1\n", "num-edge-list": "1\n0\n"}
    for name, text in (files | {"graph-label": "0.5,\n,1\n"}).items():
        (raw / f"{name}.csv").write_text(text)
    out = partition(raw.parent, tmp_path / "out", 2, "--graphs")
    assert [g["graph_attrs"]["y"] for g in graphs_of(out, "0,1")] == [[[0.5, None]], [[None, 1]]]
    none = [[None, None]]
    for text, labels in (
        (",\n1,0\n", [none, [[1, 0]]]),
        ("1,0\n,\n", [[[1, 0]], none]),
        ("1,0\n0,1\n,\n", [[[1, 0]], [[0, 1]]]),  # As a spreadsheet ends a file.
    ):
        (raw / "graph-label.csv").write_text(text)
        partition(raw.parent, out, 1, "--graphs", "--force")
        assert [g["graph_attrs"]["y"] for g in graphs_of(out, "0,1")] == labels
    (raw / "graph-label.csv").write_text("0.5;\n;1\n")
    assert "where numbers between commas belong" in refusal(raw.parent, tmp_path, "--graphs")


def test_ogb_folder(tmp_path):
    source = Path(os.environ.get("RANKHOP_TEST_DATA", "")) / "ogbg-molbace"
    if not source.is_dir():
        pytest.skip("no test data; set RANKHOP_TEST_DATA")

    def table(name):
        with gzip.open(source / f"{name}.csv.gz") as file:
            return np.loadtxt(file, np.int64, delimiter=",", ndmin=2)

    out = partition(source, tmp_path / "out", 4, "--graphs", "--undirected")
    info = ask("info", out)
    sizes = [part["bytes"] for part in info["per_part"]]
    assert max(sizes) < 1.01 * min(sizes)
    assert info["node_types"]["graph"]["sets"]["test"] == len(table("split/scaffold/test"))
    nodes, edges = table("raw/num-node-list")[-1, 0], table("raw/num-edge-list")[-1, 0]
    (last,) = graphs_of(out, info["graphs"] - 1)
    bonds = table("raw/edge")[-edges:]
    assert last["edge_index"] == np.hstack([bonds, bonds[:, ::-1]]).reshape(-1, 2).T.tolist()
    assert last["edge_attrs"]["edge_attr"] == table("raw/edge-feat")[-edges:].repeat(2, 0).tolist()
    assert last["node_attrs"]["x"] == table("raw/node-feat")[-nodes:].tolist()
    assert last["graph_attrs"]["y"] == table("raw/graph-label")[-1:].tolist()
