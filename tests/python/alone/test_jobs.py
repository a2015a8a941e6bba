"""How whole jobs start and end. A rank that sleeps outlasts the time limit unless it is ended."""

import importlib.util
import os
import re
import shlex
import signal
import socket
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
        logs = tmp_path_factory.mktemp(job)
        program = [sys.executable, Path(__file__).with_name("jobs.py"), job, folder, logs]
        status = subprocess.call(["timeout", "--kill-after=10", "200", *launcher, *program])
        output = "".join(log.read_text() for log in logs.iterdir())
        print(output)  # Shown if the test fails.
        assert status not in (124, -signal.SIGKILL)
        return status, output

    return launch


def test_an_exit_without_close_is_clean_and_a_fork_is_refused(launch):
    status, output = launch("leave_in_mid_epoch")
    assert (status, "Traceback" in output) == (0, False)
    assert "cannot be used after a fork; a world cannot be created after a fork; 1" in output


def test_a_world_closes_after_mpi_has_ended(launch):
    status, output = launch("close_in_an_exit_handler")
    assert (status, "Traceback" in output) == (0, False)


@pytest.mark.parametrize(
    ("job", "text"),
    [
        ("raise_on_one_rank", "ArithmeticError: only here"),
        ("raise_under_another_hook", "ArithmeticError: only here"),
        ("interrupt_a_wait", "KeyboardInterrupt"),
    ],
)
def test_an_uncaught_exception_ends_the_job(launch, job, text):
    status, output = launch(job)
    assert status != 0
    assert f"in {job}" in output
    assert text in output


def test_an_exception_in_a_torch_group_is_printed(launch):
    status, output = launch("raise_in_a_torch_group")
    assert status != 0
    assert "ArithmeticError: only here" in output


def test_a_torch_group_ends_while_its_threads_are_busy(launch):
    assert launch("close_just_after_reducing", ranks=1)[0] == 0


def test_an_exit_on_one_rank_ends_the_job(launch):
    assert launch("exit_on_one_rank")[0] != 0


def test_a_broken_world_ends_the_job_at_exit(launch):
    status, output = launch("survive_a_timeout")
    assert status != 0
    assert "active: False" in output


def test_a_wrong_launcher_is_pointed_out(launch):
    status, output = launch("pretend_a_wrong_launcher", ranks=1)
    assert status == 0
    assert output.count("started 8") == 1


@pytest.mark.skipif(not importlib.util.find_spec("mpi4py"), reason="no mpi4py")
def test_mpi4py_without_threads(launch):
    status, output = launch("use_mpi4py")
    refused = re.search(r"another MPI than rankhop: '(.{12}).*', and not '(.{12})", output)
    if status != 0 and refused and refused[1] != refused[2]:
        pytest.skip(f"mpi4py is built on {refused[1]}, and rankhop on {refused[2]}")
    assert status == 0
    assert "prefetching is off" in output
    assert "mpi4py uses another MPI" in output


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("job", ["end_beside_a_daemon", "close_beside_a_daemon"])
def test_a_job_ends_while_a_daemon_thread_reads_a_loader(launch, job, ranks):
    status, output = launch(job, ranks)
    assert (status, output.count("the end")) == (0, ranks)
    assert ranks > 1 or "Traceback" not in output


def test_a_world_of_one_starts_without_ssh(launch):
    assert launch("start_without_ssh", ranks=1) == (0, "1 False\n")


def test_another_launchers_copies_are_pointed_out(launch):
    status, output = launch("pretend_torchrun", ranks=1)
    before, after = output.split("with shared seeds")
    assert (status, before) == (0, "")
    assert "SAME BATCHES" in after and "mpirun -n 4" in after and "shard=" in after
    assert "SAME BATCHES" not in launch("pretend_torchrun")[1]


def test_from_data_makes_a_world_if_it_needs_one(launch):
    status, output = launch("work_as_in_a_notebook", ranks=1)
    assert (status, "[2, 3] True\n[1]" in output) == (0, True)


def script_output(*command):
    done = subprocess.run(
        ["timeout", "--kill-after=10", "200", *command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_torch_group_from_torchrun_divides_an_epoch(tmp_path):
    rankhop.partition(plain.homogeneous(), tmp_path / "parts", 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address]
    (logs := tmp_path / "logs").mkdir()
    script_output(*torchrun, Path(__file__).with_name("jobs.py"), "shard", tmp_path / "parts", logs)
    for log in (each.read_text() for each in logs.iterdir()):
        sharded, repeated = log.split("each seed came once")
        assert ("SAME BATCHES" in sharded, "SAME BATCHES" in repeated) == (False, True)


@pytest.mark.skipif(not importlib.util.find_spec("lightning"), reason="no Lightning")
def test_lightning_trains_in_the_worlds_torch_group(real_data, tmp_path):
    cora = real_data / "cora"
    rankhop.partition(cora, tmp_path / "cora", 2)
    launcher = [*shlex.split(os.environ.get("MPIEXEC", "mpiexec")), "-n", "2"]
    output = script_output(*launcher, sys.executable, "-m", "with_lightning", tmp_path / "cora")
    assert float(re.search(r"test accuracy (\S+)", output)[1]) > 0.7
