"""The commands that need no MPI: generate, partition, info and verify."""

import contextlib
import os
import pty
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from programs import BUILD, RANKHOP, TIMEOUT, TRAIN, ask, command, complaint, partition, run

COMMANDS = ["generate", "partition", "info", "verify", "lookup", "sample", "serve"]
SIZES = ["--nodes", 1000, "--edges", 8001, "--features", 5, "--classes", 3]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays") / "new" / "é 'x'"
    run(RANKHOP, "generate", folder, *SIZES)
    return folder


@pytest.fixture
def parts(arrays, tmp_path):
    return partition(arrays, tmp_path / 'parts "é"', 3, "--method", "random")


@pytest.mark.parametrize("words", [[RANKHOP], [TRAIN], *[[RANKHOP, name] for name in COMMANDS]])
def test_help_version_and_manual_page(words):
    name = " ".join([words[0].name, *words[1:]])
    text = run(*words, "--help").stdout
    assert text.startswith(f"Usage: {name} ")
    assert max(map(len, text.splitlines())) <= 80
    assert run(*words, "--version").stdout.startswith(f"{words[0].name} 1.")
    assert f"Try '{name} --help'" in complaint(*words, "--frobnicate", status=2)
    assert complaint(*words, status=2)

    page = (BUILD / f"{name.replace(' ', '-')}.1").read_text().replace("\\-", "-")
    flags = [line.split()[0] for line in text.splitlines() if line.startswith("  --")]
    assert "--version" in flags
    assert [flag for flag in flags if f"\\fB\\&{flag}" not in page] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("frobnicate", "unknown command 'frobnicate'"),
        ("generate a b", "unexpected argument 'b'"),
        ("generate a --nodes", "--nodes needs a value"),
        ("generate a --nodes -5", "--nodes: '-5' is not a whole number"),
        ("generate a --nodes 0", "--nodes must be 1 or more"),
        ("generate a --nodes 2 --classes 3", "3 classes need"),
        ("generate a --force=yes", "--force takes no value"),
        ("partition a --parts 2", "--out DIR is needed"),
        ("partition --out b --parts 2", "there is no graph"),
        ("partition a --out b --parts 0", "'0'"),
        ("partition a --out b --parts 2 --method magic", "'magic'"),
        ("partition a --out b --parts 2 --memory lots", "'lots'"),
        ("lookup a --attr x", "--ids LIST or --keys LIST"),
        ("lookup a --attr x --ids 1,two", "--ids: 'two' is not a whole number"),
        ("lookup a --attr x --ids 1 --load disk", "'disk' is not one of memory|map"),
        ("sample a --seeds 1", "--fanout LIST is needed"),
        ("sample a --seeds 1 --fanout 1 --time-attr t --seed-times 1,2", "2 values for 1 seeds"),
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(line, message, tmp_path):
    assert message in complaint(RANKHOP, *line.split(), status=2, cwd=tmp_path)
    assert contents(tmp_path) == {}


def test_generate_writes_a_graph_with_classes(arrays):
    found = {path.stem: np.load(path) for path in arrays.iterdir()}
    edges, x, y = found["edge_index"], found["x"], found["y"]
    assert (edges.shape, x.shape, x.dtype, y.shape) == ((2, 8001), (1000, 5), np.float32, (1000,))
    assert np.array_equal(edges[:, :-1:2], edges[::-1, 1::2])
    assert edges.min() >= 0 and edges.max() < 1000 and (edges[0] != edges[1]).all()
    assert np.bincount(y).tolist() == [334, 333, 333]
    assert 0.75 < (y[edges[0]] == y[edges[1]]).mean() < 0.9
    assert np.bincount(edges[1]).max() > 80
    sets = [found[f"{name}_idx"] for name in ("train", "val", "test")]
    assert [len(ids) for ids in sets] == [600, 200, 200]
    assert sorted(np.concatenate(sets)) == list(range(1000))


@pytest.mark.parametrize(("nodes", "edges"), [(1, 3), (2, 0), (9, 50)])
def test_generate_makes_tiny_graphs(nodes, edges, tmp_path):
    run(RANKHOP, "generate", tmp_path / "a", "--nodes", nodes, "--edges", edges)
    info = ask("info", partition(tmp_path / "a", tmp_path / "b", 4))
    assert (info["nodes"], info["edges"]) == (nodes, edges)


def test_generate_repeats_and_replaces_only_by_force(arrays, tmp_path):
    run(RANKHOP, "generate", tmp_path, *SIZES, "--random-seed", 1)
    other = contents(tmp_path)
    assert other["x.npy"] != contents(arrays)["x.npy"]
    assert "--force" in complaint(RANKHOP, "generate", tmp_path)
    assert "has room for" in complaint(RANKHOP, "generate", tmp_path, "--force", "--edges", "1e17")
    assert contents(tmp_path) == other
    run(RANKHOP, "generate", tmp_path, *SIZES, "--force")
    assert contents(tmp_path) == contents(arrays)


def test_info_agrees_with_the_input(arrays, tmp_path):
    owner = np.arange(1000) ** 2 % 3
    np.save(tmp_path / "map.npy", owner)
    out = partition(arrays, tmp_path / "parts", 3, "--map", tmp_path / "map.npy")
    source, target = owner[np.load(arrays / "edge_index.npy")]
    info = ask("info", out, "--ranks", 2)
    assert [info[key] for key in ("nodes", "edges", "parts", "format_version")] == [
        1000,
        8001,
        3,
        1,
    ]
    assert info["edge_cut"] == (source != target).mean()
    for key, owners in {"nodes": owner, "edges": target, "seeds": owner[:600]}.items():
        assert [part[key] for part in info["per_part"]] == list(np.bincount(owners, minlength=3))
    sizes = sorted(part["bytes"] for part in info["per_part"])
    assert info["rank_bytes"] == info["book_bytes"] + sizes[1] + sizes[2]
    assert info["node_types"]["node"]["attributes"]["x"] == {"dtype": "float32", "shape": [5]}
    assert info["node_types"]["node"]["sets"] == {"train": 600, "val": 200, "test": 200}

    text = run(RANKHOP, "info", out).stdout
    assert "x: float32[5]" in text and "on 3 ranks" in text
    assert "334 ###... " in text and "666 ###### " in text and " 0 ...... " in text
    assert "nope" in complaint(RANKHOP, "info", out, "--seed-set", "nope")


def test_output_that_cannot_be_written_is_a_failure(parts):
    with open("/dev/full", "w") as full:
        options = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        assert "No space left" in run(RANKHOP, "info", parts, status=1, **options).stderr


def test_verify_names_the_file_at_fault(arrays, parts):
    assert "OK" in run(RANKHOP, "verify", parts).stdout
    victim = parts / "part-00001.h5"
    victim.write_bytes(victim.read_bytes()[:-100])
    assert victim.name in complaint(RANKHOP, "verify", parts)
    assert str(arrays) in complaint(RANKHOP, "verify", arrays)
    assert "absent" in complaint(RANKHOP, "info", parts / "absent")


def test_partition_replaces_only_a_data_set_and_only_by_force(arrays, parts, tmp_path):
    assert "--parts" in complaint(RANKHOP, "partition", arrays, "--out", tmp_path / "a", status=2)
    again = [RANKHOP, "partition", arrays, "--parts", 2, "--out"]
    assert "force" in complaint(*again, parts)
    assert ask("info", parts)["parts"] == 3
    run(*again, parts, "--force")
    assert ask("info", parts)["parts"] == 2
    precious = shutil.copytree(arrays, tmp_path / "precious")
    assert "precious" in complaint(*again, precious, "--force")
    assert contents(precious) == contents(arrays)


def test_partition_sums_up_what_it_assumed(tmp_path):
    table = "from;to;note\n0;1;a\n1;2;b\n"
    done = run(RANKHOP, "partition", "--edges=-", "--out", tmp_path / "a", "--parts=2", input=table)
    assert "semicolon" in done.stdout and "note" in done.stdout
    assert "3 nodes, 2 edges" in done.stdout
    assert "rankhop partition: writing" in done.stderr and "\r" not in done.stderr


@pytest.mark.parametrize("name", ["user_", "_user", "a__b"])
def test_a_node_type_that_would_blur_an_edge_type_is_refused(name, tmp_path):
    (tmp_path / "n.csv").write_text("id,age\n0,5\n1,6\n2,7\n")
    (tmp_path / "e.csv").write_text("source,target\n0,1\n1,2\n")
    flags = f"--nodes {name}=n.csv --edges e.csv --out o --parts 1".split()
    said = complaint(RANKHOP, "partition", *flags, status=2, cwd=tmp_path)
    assert f"the node type '{name}' may not" in said


def test_a_terminal_gets_a_bar(arrays, tmp_path):
    screen, terminal = pty.openpty()
    options = {"capture_output": False, "stderr": terminal, "env": {**os.environ, "TERM": "xterm"}}
    run(RANKHOP, "partition", arrays, "--out", tmp_path / "a", "--parts", 2, **options)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", 0) as reader, contextlib.suppress(OSError):  # Its end reads as EIO.
        while more := reader.read(4096):
            shown += more
    assert shown.startswith(b"\r") and b"] " in shown and b"%" in shown


def test_a_full_disk_leaves_the_old_output(arrays, parts, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    before = contents(parts)
    words = ["partition", arrays, "--parts", 1, "--out", parts, "--force"]
    assert "too large" in complaint(RANKHOP, *words, preexec_fn=limit)
    assert "too large" in complaint(RANKHOP, "generate", tmp_path / "new", preexec_fn=limit)
    assert contents(parts) == before
    assert list(tmp_path.iterdir()) == [parts]


def start(*words):
    return subprocess.Popen(
        command(RANKHOP, *words),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def assert_interrupted(process, number):
    assert b"interrupted" in process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == -number


# In both, a pipe shows that the program is at work, and keeps it from finishing.
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_partition_leaves_the_old_output(number, parts, tmp_path):
    before = contents(parts)
    process = start("partition", "--edges", "-", "--out", parts, "--parts", 2, "--force")
    process.stdin.write(b"1,2\n" * 1_000_000)
    process.send_signal(number)
    assert_interrupted(process, number)
    assert contents(parts) == before
    assert list(tmp_path.iterdir()) == [parts]


def test_an_interrupted_generate_leaves_the_old_output(arrays, tmp_path):
    out = shutil.copytree(arrays, tmp_path / "arrays")
    os.mkfifo(out / ".x.npy.partial")
    process = start("generate", out, "--force")
    with open(out / ".x.npy.partial", "rb") as partial:
        process.send_signal(signal.SIGINT)
        partial.read()
    assert_interrupted(process, signal.SIGINT)
    assert contents(out) == contents(arrays)
