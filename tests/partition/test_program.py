"""rankhop partition as a whole process."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from programs import BUILD, RANKHOP, ask, command, run


def peak_mib(*words):
    """The peak that wait() gives would count this process, which the child starts as a copy of."""
    if "-fsanitize=" in (BUILD / "Makefile").read_text():
        pytest.skip("a sanitizer takes memory of its own")
    process = subprocess.Popen(command(RANKHOP, *words), stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            found = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
        peak = found[0] if found else peak
        time.sleep(0.005)
    assert process.returncode == 0
    return peak / 1024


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


def test_a_job_on_every_rank_gets_one_notice(tmp_path):
    np.save(tmp_path / "edge_index", [[0, 1, 2], [1, 2, 0]])
    words = ("partition", tmp_path / "edge_index.npy", "--out", tmp_path / "out", "--parts", 2)
    notice = "is rank 1 of 2, but partitioning is the work of one process"
    assert run(RANKHOP, *words, "--force", ranks=2).stderr.count(notice) == 1
    assert "one process" not in run(RANKHOP, *words, "--force", ranks=1).stderr
    run(RANKHOP, "verify", tmp_path / "out")


def test_sigterm_during_metis_leaves_nothing(tmp_path):
    np.save(tmp_path / "edges", np.random.default_rng(0).integers(0, 300_000, (2, 2_000_000)))
    words = ("partition", "--edges", tmp_path / "edges.npy", "--out", tmp_path / "out")
    if "#define HAVE_METIS" not in (BUILD / "config.h").read_text():
        pytest.skip("this build has no METIS")
    process = subprocess.Popen(command(RANKHOP, *words, "--parts", 64, "--method", "metis"))
    while process.poll() is None and len(os.listdir(f"/proc/{process.pid}/task")) < 2:
        time.sleep(0.01)
    time.sleep(0.1)
    process.terminate()
    assert process.wait(60) == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["edges.npy"]
