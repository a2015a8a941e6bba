"""The wheel's commands. Each is a shared object that runs in this process, on the MPI loaded here."""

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


def rankhop() -> int:
    return _run(_program("rankhop"))


def train() -> int:
    return _run(_program("rankhop-train"))


def bench() -> int:
    return _run(_program("rankhop-bench"))
