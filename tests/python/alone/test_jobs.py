"""How whole jobs start and end. A rank that sleeps outlasts the time limit unless it is ended."""

import importlib.util
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import plain
import pytest

import rankhop


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs") / "parts"
    rankhop.partition(plain.homogeneous(), folder, 2)

    def launch(job, ranks=2):
        launcher = [*shlex.split(os.environ.get("MPIEXEC", "mpiexec")), "-n", "2"] * (ranks > 1)
        command = [*launcher, sys.executable, Path(__file__).with_name("jobs.py"), job, folder]
        done = subprocess.run(["timeout", "100", *command], capture_output=True, text=True)
        assert done.returncode != 124, done.stderr
        return done

    return launch


def test_an_exit_without_close_is_clean_and_a_fork_is_refused(launch):
    done = launch("leave_in_mid_epoch")
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert "cannot be used after a fork; a world cannot be created after a fork; 1" in done.stdout


def test_a_world_closes_after_mpi_has_ended(launch):
    done = launch("close_in_an_exit_handler")
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize(
    ("job", "text"),
    [
        ("raise_on_one_rank", "ArithmeticError: only here"),
        ("raise_under_another_hook", "ArithmeticError: only here"),
        ("interrupt_a_wait", "KeyboardInterrupt"),
    ],
)
def test_an_uncaught_exception_ends_the_job(launch, job, text):
    done = launch(job)
    assert done.returncode != 0
    assert f"in {job}" in done.stderr
    assert text in done.stderr


def test_an_exception_in_a_torch_group_is_printed(launch):
    done = launch("raise_in_a_torch_group")
    assert done.returncode != 0
    assert "ArithmeticError: only here" in done.stderr


def test_an_exit_on_one_rank_ends_the_job(launch):
    assert launch("exit_on_one_rank").returncode != 0


def test_a_broken_world_ends_the_job_at_exit(launch):
    done = launch("survive_a_timeout")
    assert done.returncode != 0
    assert "active: False" in done.stdout


def test_a_wrong_launcher_is_pointed_out(launch):
    done = launch("pretend_a_wrong_launcher", ranks=1)
    assert done.returncode == 0
    assert done.stderr.count("started 8") == 1


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="no mpi4py")
def test_mpi4py_without_threads(launch):
    done = launch("use_mpi4py")
    refused = re.search(r"another MPI than rankhop: '(.{12}).*', and not '(.{12})", done.stderr)
    if refused and refused[1] != refused[2]:
        pytest.skip(f"mpi4py is built on {refused[1]}, and rankhop on {refused[2]}")
    assert done.returncode == 0, done.stderr
    assert "prefetching is off" in done.stderr
    assert "mpi4py uses another MPI" in done.stdout
