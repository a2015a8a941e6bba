"""The wheel's commands. Each is a shared object that runs in this process, on its MPI."""

import ctypes
import os
import signal
import sys

from . import load


def _program(name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(load() / f"{name}.so"))
    except (ImportError, OSError) as error:
        raise SystemExit(f"{name}: {error}") from None


def _run(program: ctypes.CDLL) -> int:
    # Python has changed how these end a process, unless the caller had them ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    words = [ctypes.create_string_buffer(os.fsencode(word)) for word in sys.argv]
    argv = (ctypes.c_void_p * (len(words) + 1))(*map(ctypes.addressof, words))
    return int(program.rankhop_program(len(words), argv))


_cause = ctypes.create_string_buffer(1024)


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
def _open_table(_user: int, path: bytes, stream: int) -> int | None:
    """An rh_partition_open_fn. Only a job that meets such a file pays for importing pyarrow."""
    try:
        from rankhop._arrow import export_file

        cause = export_file(os.fsdecode(path), stream)
    except Exception as error:
        cause = str(error)
    _cause.value = os.fsencode(cause or "")[: len(_cause) - 1]
    return None if cause is None else ctypes.addressof(_cause)


def rankhop() -> int:
    program = _program("rankhop")
    opener = ctypes.c_void_p.in_dll(program, "rankhop_open_table")
    opener.value = ctypes.cast(_open_table, ctypes.c_void_p).value
    return _run(program)


def train() -> int:
    return _run(_program("rankhop-train"))


def bench() -> int:
    return _run(_program("rankhop-bench"))
