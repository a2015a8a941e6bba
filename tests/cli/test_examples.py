"""The examples in src/examples do what they say."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, RANKHOP, ask, partition, run

SOURCES = Path(os.environ["RANKHOP_SOURCE"]) / "src" / "examples"
EXAMPLES = BUILD / "src" / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    run(RANKHOP, "generate", folder, "--nodes", 1000, "--features", 4)
    partition(folder, folder / "parts")
    return folder


def test_each_compiles_as_cxx():
    mpicc = re.search("^mpicc=(.*)", (BUILD / "rankhop.pc").read_text(), re.M)[1].split()
    flags = "-x c++ -std=c++11 -fsyntax-only -Wall -Wextra -Wpedantic -Werror"
    flags += " -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"
    run(*mpicc, *flags.split(), f"-I{SOURCES}/../../include", *SOURCES.glob("*.c"))


def test_lookup(folder):
    x = np.load(folder / "x.npy")
    lines = run(EXAMPLES / "lookup", folder / "parts", ranks=2).stdout.splitlines()
    asked = [(0, 0), (0, 999), (1, 1), (1, 998)]
    assert sorted(lines) == [f"rank {rank}: x[{i}][0] = {x[i, 0]:g}" for rank, i in asked]


def test_loader_alike_with_and_without_a_server(folder):
    loader = [EXAMPLES / "loader", folder / "parts"]
    text = run(*loader, ranks=2).stdout
    for epoch in (0, 1):
        assert sum(map(int, re.findall(rf"epoch {epoch}: (\d+) seeds", text))) == 600
    served = run(RANKHOP, "serve", folder / "parts", ":", "-n", 2, *loader, ranks=1).stdout
    assert sorted(served.splitlines()) == sorted(text.splitlines())


def test_storage_and_compute(folder):
    counts = np.bincount(np.load(folder / "edge_index.npy")[1]).cumsum()[:2]
    lines = run(EXAMPLES / "storage_and_compute", folder / "parts", ranks=3).stdout.splitlines()
    assert sorted(lines) == [
        f"compute-{i} counted {counts[i]} of {sum(counts)} edges" for i in (0, 1)
    ]


def test_remote_call(folder):
    counts = [part["nodes"] for part in ask("info", folder / "parts")["per_part"]]
    lines = run(EXAMPLES / "remote_call", folder / "parts", ranks=3).stdout.splitlines()
    assert lines == [f"storage-{i} holds {counts[i]} nodes" for i in (0, 1)]


def test_the_slurm_script_with_mpiexec_for_srun(folder, tmp_path):
    srun = tmp_path / "srun"
    srun.write_text(
        "#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\n"
        'tasks=$SLURM_NTASKS; unset "${!SLURM_@}"\nexec ${MPIEXEC:-mpiexec} -n "$tasks" "$@"\n'
    )
    srun.chmod(0o755)
    allocation = {"SLURM_NTASKS": "2", "SLURM_CPUS_PER_TASK": "1"}
    env = {**os.environ, **allocation, "PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}"}
    done = run("bash", SOURCES / "train.slurm", folder, tmp_path / "parts", "--epochs", 1, env=env)
    assert "on 2 ranks" in done.stdout and "test accuracy" in done.stdout
