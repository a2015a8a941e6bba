"""The examples in src/examples do what they say."""

import os
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, LAUNCHER, RANKHOP, ask, partition, run

SOURCES = Path(os.environ["RANKHOP_SOURCE"]) / "src" / "examples"
EXAMPLES = BUILD / "src" / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    run(RANKHOP, "generate", folder, "--nodes", 1000, "--features", 4)
    partition(folder, folder / "parts")
    return folder


def lines_of(*words, ranks, beside=()):
    """What all ranks print, sorted. Each gets a file, since a launcher may mix their lines."""
    with tempfile.TemporaryDirectory() as outputs:
        apart = ["-n", ranks, "sh", "-c", 'exec "$@" >"$0/$$"', outputs, *words]
        run(*LAUNCHER, *beside, *apart)
        texts = [path.read_text() for path in Path(outputs).iterdir()]
    return sorted(line for text in texts for line in text.splitlines())


def test_each_compiles_as_cxx():
    mpicc = re.search("^mpicc=(.*)", (BUILD / "rankhop.pc").read_text(), re.M)[1].split()
    flags = "-x c++ -std=c++11 -fsyntax-only -Wall -Wextra -Wpedantic -Werror"
    flags += " -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"
    run(*mpicc, *flags.split(), f"-I{SOURCES}/../../include", *SOURCES.glob("*.c"))


def test_lookup(folder):
    x = np.load(folder / "x.npy")
    lines = lines_of(EXAMPLES / "lookup", folder / "parts", ranks=2)
    asked = [(0, 0), (0, 999), (1, 1), (1, 998)]
    assert lines == [f"rank {rank}: x[{i}][0] = {x[i, 0]:g}" for rank, i in asked]


def test_loader_alike_with_and_without_a_server(folder):
    loader = [EXAMPLES / "loader", folder / "parts"]
    lines = lines_of(*loader, ranks=2)
    for epoch in (0, 1):
        assert sum(map(int, re.findall(rf"epoch {epoch}: (\d+) seeds", "\n".join(lines)))) == 600
    server = ["-n", 1, RANKHOP, "serve", folder / "parts", ":"]
    assert lines_of(*loader, ranks=2, beside=server) == lines


def test_storage_and_compute(folder):
    counts = np.bincount(np.load(folder / "edge_index.npy")[1]).cumsum()[:2]
    lines = lines_of(EXAMPLES / "storage_and_compute", folder / "parts", ranks=3)
    assert lines == [f"compute-{i} counted {counts[i]} of {sum(counts)} edges" for i in (0, 1)]


def test_remote_call(folder):
    counts = [part["nodes"] for part in ask("info", folder / "parts")["per_part"]]
    lines = lines_of(EXAMPLES / "remote_call", folder / "parts", ranks=3)
    assert lines == [f"storage-{i} holds {counts[i]} nodes" for i in (0, 1)]


def test_a_mesh_saved_by_two_ranks_trains_on_three(tmp_path):
    saved, trained = lines_of(EXAMPLES / "mesh", tmp_path / "mesh", ranks=3)
    assert saved == "saved by 2 ranks" and trained.startswith("trained by 3 ranks")
    assert float(trained.split()[-1]) > 0.9  # a cell's own value tells 0.75
    run(RANKHOP, "verify", tmp_path / "mesh")
    parts = ask("info", tmp_path / "mesh")["per_part"]
    assert [part["nodes"] for part in parts] == [64 * 32] * 2


def test_the_slurm_script_with_mpiexec_for_srun(folder, tmp_path):
    srun = tmp_path / "srun"
    srun.write_text(
        "#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\n"
        'tasks=$SLURM_NTASKS; unset "${!SLURM_@}"\nexec ${MPIEXEC:-mpiexec} -n "$tasks" "$@"\n'
    )
    srun.chmod(0o755)
    allocation = {"SLURM_NTASKS": "2", "SLURM_CPUS_PER_TASK": "1"}
    env = {**os.environ, **allocation, "PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}"}
    (tmp_path / "parts").mkdir()
    done = run("bash", SOURCES / "train.slurm", folder, tmp_path / "parts", "--epochs", 1, env=env)
    assert "on 2 ranks" in done.stdout and "test accuracy" in done.stdout
