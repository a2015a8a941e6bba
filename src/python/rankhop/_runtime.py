"""The life of MPI in a Python process: starting it, and ending the job well or at once."""

import atexit
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any

from ._ffi import ffi, lib, logger

#: What ends each world that is still open, oldest first.
shutdowns: list[Callable[[], None]] = []

_LAUNCHER_VARIABLES = (
    "OMPI_COMM_WORLD_SIZE",
    "PMIX_RANK",
    "PMI_RANK",
    "PMI_SIZE",
    "SLURM_STEP_NUM_TASKS",
)
# Started alone, Open MPI would launch a daemon, which fails where ssh is absent. Without one, all
# such processes would share a session folder, and remove it from under each other.
_SETTINGS_ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_orte_create_session_dirs": "0",
}
_REPEATED_WORK = f"""
{"*" * 79}
WARNING: EVERY PROCESS OF THIS JOB TRAINS ON THE SAME BATCHES.
torchrun, Lightning or the like started %d processes, but each is a rankhop
world of one rank. Start the script with `mpirun -n %d` or `srun` instead.
Or keep the launcher, form the group with torch.distributed.init_process_group
and give each loader shard=(rank, world_size).
{"*" * 79}"""

_process: int | None = None
_owns_mpi = False
_is_sound = True


def join(comm: Any) -> int:
    """Start MPI unless someone has, and return the Fortran handle of comm, or of all ranks."""
    if _process not in (None, os.getpid()):
        raise RuntimeError("a world cannot be created after a fork")
    if "mpi4py.MPI" in sys.modules:
        mpi4py()
    if lib.glue_mpi_finished():
        raise RuntimeError("MPI has been finalized")
    if _process is None:
        _start()
    if comm is None:
        return lib.glue_mpi_everyone()
    if "mpi4py.MPI" not in sys.modules or not isinstance(comm, mpi4py().Intracomm):
        raise TypeError(f"comm must be an mpi4py intracommunicator, not {type(comm).__name__}")
    if comm == mpi4py().COMM_NULL:
        raise ValueError("comm is the null communicator")
    return comm.py2f()


def mpi4py() -> Any:
    """mpi4py's MPI module, if it uses the very MPI that rankhop does."""
    from mpi4py import MPI

    ours = ffi.string(lib.glue_mpi_library()).decode(errors="replace").strip()
    theirs = MPI.Get_library_version().rstrip("\0").strip()
    if ours != theirs or MPI.Is_initialized() != lib.glue_mpi_started():
        raise RuntimeError(
            f"mpi4py uses another MPI than rankhop: {theirs[:60]!r}, and not {ours[:60]!r}. Build "
            "it with rankhop's mpicc: pip install --force-reinstall --no-binary mpi4py mpi4py"
        )
    return MPI


def note_broken_world() -> None:
    """MPI may have a collective pending, so it can be aborted but not finalized."""
    global _is_sound
    _is_sound = False


def warn_if_repeated(world_size: int) -> None:
    """Warn if torch counts several processes in this job, and MPI one."""
    group: Any = sys.modules.get("torch.distributed")
    processes = (
        group.get_world_size() if group and group.is_available() and group.is_initialized() else 1
    )
    if os.environ.get("WORLD_SIZE", "").isdigit():
        processes = max(processes, int(os.environ["WORLD_SIZE"]))
    if processes > 1 and world_size == 1 and lib.glue_mpi_size() == 1:
        logger.warning(_REPEATED_WORK, processes, processes)


@contextmanager
def _settings_if_alone() -> Iterator[None]:
    """They are taken back, or they would reach any job that this process launches."""
    is_launched = any(name in os.environ for name in _LAUNCHER_VARIABLES)
    added = {name: on for name, on in _SETTINGS_ALONE.items() if name not in os.environ}
    os.environ.update({} if is_launched else added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def _start() -> None:
    global _process, _owns_mpi
    if not lib.glue_mpi_started():
        with _settings_if_alone():
            if not lib.glue_mpi_start():
                raise RuntimeError("MPI cannot start")
        _owns_mpi = True
    _process = os.getpid()
    _abort_on_uncaught_exceptions()
    atexit.register(_finish)


def _others_may_wait() -> bool:
    return _process == os.getpid() and not lib.glue_mpi_finished() and lib.glue_mpi_size() > 1


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    time.sleep(0.25)  # MPICH's launcher drops any output that it has yet to pass on.
    lib.glue_mpi_abort(1)


def _abort_on_uncaught_exceptions() -> None:
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if hasattr(sys, "ps1") or not _others_may_wait():
            previous(kind, error, trace)
            return
        try:
            # torch.distributed's hook holds back what this one prints until it returns.
            sys.stderr = sys.__stderr__
            previous(kind, error, trace)
        finally:
            _abort()

    sys.excepthook = hook


def _finish() -> None:
    if _process != os.getpid() or lib.glue_mpi_finished():
        return
    # Another library may have replaced the hook above.
    if hasattr(sys, "last_value") and not hasattr(sys, "ps1") and _others_may_wait():
        _abort()
    for shut_down in shutdowns[::-1]:
        try:
            shut_down()
        except BaseException:
            note_broken_world()
            if _others_may_wait():
                traceback.print_exc()
                break
    if not _is_sound and _others_may_wait():
        _abort()
    if _owns_mpi:
        lib.glue_mpi_finish()
