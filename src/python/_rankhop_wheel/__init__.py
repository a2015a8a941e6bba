"""The wheel's builds of the library, and the choice among them by the MPI at hand.

A build from source is linked to its MPI, and is called "site". The others name no MPI library, so
the one that is loaded here gives them its symbols. Nothing here imports NumPy, so that the commands
start quickly and small.
"""

import ctypes
import functools
import os
import shutil
import site
import sys
from collections.abc import Iterator
from pathlib import Path

_BUILDS = Path(__file__).parent / "builds"
_LIBRARIES = {
    "openmpi": ("libmpi.so.40",),
    "mpich": ("libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"),
}
# What each family's launcher sets. Slurm's srun serves both, and so decides nothing.
_LAUNCHERS = {"openmpi": "OMPI_COMM_WORLD_SIZE", "mpich": "MPI_LOCALNRANKS"}
_TITLES = {"openmpi": "Open MPI 3 or later", "mpich": "MPICH, or an MPI with its ABI"}
_CURES = (
    "Load your site's MPI module, or set RANKHOP_LIBMPI to the path of its libmpi. On a machine of "
    'your own, pip install "rankhop[mpi]" brings MPICH.'
)


def _abi(library: ctypes.CDLL) -> str | None:
    """The build that a library serves, if any."""
    if not hasattr(library, "MPI_Get_library_version"):
        return None
    text = ctypes.create_string_buffer(1 << 16)
    library.MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    if hasattr(library, "ompi_mpi_comm_world"):
        return None if text.value.startswith((b"Open MPI v1.", b"Open MPI v2.")) else "openmpi"
    # The ABI of MPICH has this function, and the standard ABI of MPI 5 does not.
    return "mpich" if hasattr(library, "MPIR_Dup_fn") else None


def _candidates(abis: list[str]) -> Iterator[tuple[str, int]]:
    """Paths and dlopen's flags: what is loaded, then what is beside the launcher on the PATH, in
    this Python's environment, or on the system's library path."""
    names = [name for abi in abis for name in _LIBRARIES[abi]]
    yield from ((name, os.RTLD_NOLOAD) for name in names)
    launcher = shutil.which("mpiexec")
    beside = [Path(launcher).resolve().parent.parent] if launcher else []
    for prefix in (*beside, Path(sys.prefix), Path(site.getuserbase())):
        yield from ((str(prefix / lib / name), 0) for lib in ("lib", "lib64") for name in names)
    yield from ((name, 0) for name in (*names, "libmpi.so"))


def _find_mpi() -> tuple[str, str]:
    """An MPI library and its ABI, which is the launcher's if that shows."""
    given = os.environ.get("RANKHOP_LIBMPI")
    launched = [abi for abi, variable in _LAUNCHERS.items() if variable in os.environ]
    abis = launched or list(_LIBRARIES)
    problems = []
    for path, flags in [(given, 0)] if given else _candidates(abis):
        try:
            abi = _abi(ctypes.CDLL(path, flags))
        except OSError as error:
            problems += [str(error)] if given or os.path.exists(path) else []
            continue
        if abi in abis:
            return path, abi
        problems.append(
            f"{path} is {_TITLES[abi]}"
            if abi
            else f"{path} has an unknown ABI, for which rankhop must be built from source"
        )
    wanted = ", or ".join(_TITLES[abi] for abi in abis)
    reason = (
        f" ({_LAUNCHERS[launched[0]]} shows that its launcher started this)" if launched else ""
    )
    found = "".join(f"{problem}. " for problem in problems)
    raise ImportError(f"rankhop needs {wanted}{reason}, and found none. {found}{_CURES}")


@functools.cache
def load() -> Path:
    """Load MPI if need be, and return the folder of the build that fits it."""
    if (_BUILDS / "site").exists():
        return _BUILDS / "site"
    path, abi = _find_mpi()
    ctypes.CDLL(path, os.RTLD_GLOBAL)
    return _BUILDS / abi
