"""rankhop partition as a whole process."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, RANKHOP, TIMEOUT, ask, command, complaint, partition, run

needs_metis = pytest.mark.skipif(
    "#define HAVE_METIS" not in (BUILD / "config.h").read_text(), reason="this build has no METIS"
)


def peak_mib(*words, ranks=None):
    """Of any rank. The peak that wait() gives would count this process, which a child starts as."""
    if "-fsanitize=" in (BUILD / "Makefile").read_text():
        pytest.skip("a sanitizer takes memory of its own")
    line = command("sh", "-c", 'echo $$; exec "$@" >/dev/null', "sh", RANKHOP, *words, ranks=ranks)
    peaks = {}
    with subprocess.Popen(line, stdout=subprocess.PIPE) as job:
        processes = [int(job.stdout.readline()) for _ in range(ranks or 1)]
        while job.poll() is None:
            for process in processes:
                with contextlib.suppress(OSError), open(f"/proc/{process}/status") as status:
                    peaks.update((process, int(x.split()[1])) for x in status if "VmHWM" in x)
            time.sleep(0.005)
    assert job.returncode == 0
    return max(peaks.values()) / 1024


def test_the_memory_limit_holds_with_2000_types(tmp_path):
    (arrays := tmp_path / "arrays").mkdir()
    for index in range(1000):
        np.save(arrays / f"n{index}.x", np.zeros((4, 2), np.float32))
        np.save(arrays / f"n{index}__to__n{index}.edge_index", [[0, 1, 2], [1, 2, 3]])
    options = ("--parts", 1, "--memory", "40M", "--quiet")
    assert peak_mib("partition", arrays, "--out", tmp_path / "out", *options) <= 40
    assert len(ask("info", tmp_path / "out")["edge_types"]) == 1000


@pytest.mark.parametrize("dtype", ["qint8", "float8_e4m3fn"])
def test_the_memory_limit_holds_while_narrowing(dtype, tmp_path):
    np.save(tmp_path / "x", np.ones((50_000, 256), np.float32))
    options = ("--parts", 2, "--memory", "36M", "--quiet", "--cast", f"x={dtype}")
    source = ("--node-attr", f"x={tmp_path}/x.npy")
    assert peak_mib("partition", *source, "--out", tmp_path / "out", *options) <= 36


def test_the_memory_limit_holds_on_every_rank(tmp_path):
    """All edges end in the part of one rank."""
    np.save(tmp_path / "edge_index", np.arange(400_000).reshape(2, -1) % [[3000], [1000]])
    np.save(tmp_path / "edge_attr", np.ones((200_000, 80), np.float32))
    options = ("--parts", 3, "--method", "range", "--memory", "60M", "--parallel", "--quiet")
    assert peak_mib("partition", tmp_path, "--out", tmp_path / "out", *options, ranks=3) <= 60


@pytest.mark.parametrize(
    ("method", "edges"),
    [
        ("stream", [4031, 4078, 4038, 3965, 3888]),
        ("random", [4107, 3845, 4118, 4097, 3833]),
        ("range", [4114, 3954, 3997, 3973, 3962]),
    ],
)
def test_the_owners_are_those_of_release_1_0(method, edges, tmp_path):
    """Local dealing follows the owners, so others would change a script's batches."""
    numbers = np.arange(20_000)
    np.save(tmp_path / "edge_index", [numbers * 31 % 2003, numbers**2 // 7 % 1999])
    np.save(tmp_path / "train_idx", numbers[:300])
    partition(tmp_path, tmp_path / "out", 5, "--method", method)
    assert [part["edges"] for part in ask("info", tmp_path / "out")["per_part"]] == edges


def test_a_job_on_every_rank_gets_one_notice(tmp_path):
    np.save(tmp_path / "edge_index", [[0, 1, 2], [1, 2, 0]])
    words = ("partition", tmp_path / "edge_index.npy", "--out", tmp_path / "out", "--parts", 2)
    notice = "is rank 1 of 2, but partitioning is the work of one process"
    assert run(RANKHOP, *words, "--force", ranks=2).stderr.count(notice) == 1
    assert "one process" not in run(RANKHOP, *words, "--force", ranks=1).stderr
    run(RANKHOP, "verify", tmp_path / "out")


@needs_metis
def test_sigterm_during_metis_leaves_nothing(tmp_path):
    np.save(tmp_path / "edges", np.random.default_rng(0).integers(0, 300_000, (2, 2_000_000)))
    words = ("partition", "--edges", tmp_path / "edges.npy", "--out", tmp_path / "out")
    process = subprocess.Popen(command(RANKHOP, *words, "--parts", 64, "--method", "metis"))
    while process.poll() is None and len(os.listdir(f"/proc/{process.pid}/task")) < 2:
        time.sleep(0.01)
    time.sleep(0.1)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["edges.npy"]


def cut_and_spread(path):
    """The edge cut, and the farthest that a part's nodes or edges lie from the mean."""
    info = ask("info", path)
    loads = np.array([[part["nodes"], part["edges"]] for part in info["per_part"]])
    return info["edge_cut"], np.abs(loads / loads.mean(axis=0) - 1).max()


def write_mesh(folder, parts):
    lower, upper = np.random.default_rng(0).permutation(2 * 250 * 250).reshape(2, 250, 250)
    pairs = (lower, upper), (lower[1:], upper[:-1]), (lower[:, 1:], upper[:, :-1])
    np.save(folder / "edges", np.hstack([[a.ravel(), b.ravel()] for a, b in pairs]))
    return ("partition", "--edges", folder / "edges.npy", "--parts", parts, "--undirected")


@needs_metis
def test_a_part_that_metis_leaves_small_grows_at_its_boundary(tmp_path):
    run(RANKHOP, *write_mesh(tmp_path, 8), "--out", tmp_path / "out", "--method", "metis")
    cut, spread = cut_and_spread(tmp_path / "out")
    assert cut <= 0.013 and spread <= 0.031  # Filling it from anywhere cuts 0.016.


@needs_metis
def test_a_shuffled_mesh_is_cut_well_where_metis_does_not_fit(tmp_path):
    words = write_mesh(tmp_path, 16)
    run(RANKHOP, *words, "--out", tmp_path / "metis", "--method", "metis")
    assert peak_mib(*words, "--out", tmp_path / "auto", "--memory", "38M", "--quiet") <= 38
    assert ask("info", tmp_path / "auto")["method"] == "multilevel"
    cut, spread = cut_and_spread(tmp_path / "auto")
    assert cut <= 1.3 * cut_and_spread(tmp_path / "metis")[0] and spread <= 0.031


@needs_metis
@pytest.mark.parametrize("shape", ["dense", "pairs", "star"])
def test_multilevel_takes_graphs_that_contract_badly_or_to_nothing(shape, tmp_path):
    nodes = np.arange(8000)
    edges = {
        "dense": np.random.default_rng(0).integers(0, len(nodes), (2, 400_000)),
        "pairs": [nodes, nodes ^ 1],
        "star": [nodes * 0, nodes],
    }
    np.save(tmp_path / "edges", edges[shape])
    words = ("--edges", tmp_path / "edges.npy", "--method", "multilevel", "--memory", "31M")
    run(RANKHOP, "partition", *words, "--out", tmp_path / "out", "--parts", 8)
    cut, spread = cut_and_spread(tmp_path / "out")
    assert cut <= {"dense": 0.82, "pairs": 0.001, "star": 0.875}[shape] and spread <= 0.031


@needs_metis
def test_refining_empties_no_part(tmp_path):
    """Without communities, coarse graphs are nearly complete, and the largest part draws all."""
    np.save(tmp_path / "edges", np.random.default_rng(0).integers(0, 30_000, (2, 300_000)))
    words = ("--edges", tmp_path / "edges.npy", "--method", "multilevel", "--memory", "36M")
    run(RANKHOP, "partition", *words, "--out", tmp_path / "out", "--parts", 2)
    cut, spread = cut_and_spread(tmp_path / "out")
    assert cut <= 0.37 and spread <= 0.031  # stream cuts 0.35, and chance 0.5.


@needs_metis
def test_multilevel_cuts_cora_nearly_as_metis_does(tmp_path):
    edges = Path(os.environ.get("RANKHOP_TEST_DATA", "")) / "cora" / "edge_index.npy"
    if not edges.exists():
        pytest.skip("needs the real graphs")
    partition(edges.parent, tmp_path / "out", 4, "--method", "multilevel")
    cut, spread = cut_and_spread(tmp_path / "out")
    assert cut <= 0.08 and spread <= 0.031


def write_shards(folder, lines=2000):
    folder.mkdir()
    for shard in range(3):
        rows = "".join(f"{i},{(i * 7 + shard) % lines}\n" for i in range(lines))
        (folder / f"{shard}.csv").write_text(f"src,dst\n{rows}")
    return ("partition", "--edges", folder, "--out", folder.parent / "out", "--force", "--quiet")


def assert_as_it_was(folder):
    assert sorted(os.listdir(folder)) == ["edges", "out"]
    assert ask("info", folder / "out")["parts"] == 2
    run(RANKHOP, "verify", folder / "out")


IN_PARALLEL = ("--parallel", "--parts", 6, "--method", "range")


def test_a_bad_line_in_one_shard_is_reported_once(tmp_path):
    words = write_shards(tmp_path / "edges")
    done = run(RANKHOP, *words, "--parts", 2, "--parallel", ranks=3)
    assert done.stdout.count("6,000 edges") == 1
    with open(tmp_path / "edges/1.csv", "a") as shard:
        shard.write("5\n6,7\n")
    assert complaint(RANKHOP, *words, *IN_PARALLEL, ranks=3).count("1.csv, line 2002") == 1
    assert_as_it_was(tmp_path)


def test_the_disk_of_one_rank_fills(tmp_path):
    """A limit on the size of files stands in for it, and comes once MPI has made its own."""
    words = write_shards(tmp_path / "edges", 200_000)
    run(RANKHOP, *words, "--parts", 2, "--method", "range")
    with paused_job(tmp_path, words) as (job, rank):
        resource.prlimit(rank, resource.RLIMIT_FSIZE, (1000, 1000))
        os.kill(rank, signal.SIGCONT)
        assert job.communicate(timeout=TIMEOUT)[1].count("File too large") == 1
    assert job.returncode == 1
    assert_as_it_was(tmp_path)


@pytest.mark.parametrize("is_killed", [True, False])
def test_a_rank_that_is_killed_or_silent_ends_the_job(is_killed, tmp_path):
    words = write_shards(tmp_path / "edges", 200_000)
    run(RANKHOP, *words, "--parts", 2, "--method", "range")
    with paused_job(tmp_path, (*words, *([] if is_killed else ["--timeout", 3]))) as (job, rank):
        if is_killed:
            os.kill(rank, signal.SIGKILL)
        said = job.communicate(timeout=TIMEOUT)[1]
    assert job.returncode != 0 and (is_killed or "rank 2" in said), said
    assert ask("info", tmp_path / "out")["parts"] == 2
    # Some launchers kill the other ranks at once, and the partial folder is then left to the next.
    # A process that nobody has reaped yet counts as running, so the files must look old.
    for path in [*tmp_path.glob("out.partial-*"), *tmp_path.glob("out.partial-*/*")]:
        os.utime(path, (0, 0))
    run(RANKHOP, *words, "--parts", 2, "--method", "range")
    assert_as_it_was(tmp_path)


@contextlib.contextmanager
def paused_job(folder, words, options=IN_PARALLEL):
    """A job of 3 ranks, and the process of its last, stopped once the partial folder exists."""
    note = folder.with_suffix(".pid")
    script = f'[ "${{PMIX_RANK:-$PMI_RANK}}" != 2 ] || echo $$ >"{note}"; exec "$@"'
    line = command("sh", "-c", script, "sh", RANKHOP, *words, *options, ranks=3)
    with subprocess.Popen(line, stderr=subprocess.PIPE, encoding="utf-8") as job:
        try:
            while job.poll() is None and not any(folder.glob("out.partial-*")):
                time.sleep(0.0005)
            rank = int(note.read_text())
            os.kill(rank, signal.SIGSTOP)
            yield job, rank
        finally:
            job.terminate()


def test_a_signal_during_ptscotch_leaves_the_output_as_it_was(tmp_path):
    if "#define HAVE_PTSCOTCH" not in (BUILD / "config.h").read_text():
        pytest.skip("this build has no PT-Scotch")
    words = write_shards(tmp_path / "edges", 200_000)
    run(RANKHOP, *words, "--parts", 2, "--method", "range")
    with paused_job(tmp_path, words, ("--parallel", "--parts", 256)) as (job, rank):
        threads = len(os.listdir(f"/proc/{rank}/task"))
        os.kill(rank, signal.SIGCONT)
        while len(os.listdir(f"/proc/{rank}/task")) == threads:
            time.sleep(0.005)
        os.kill(rank, signal.SIGTERM)
        assert "running PT-Scotch" in job.communicate(timeout=TIMEOUT)[1]
    assert job.returncode != 0
    assert_as_it_was(tmp_path)
