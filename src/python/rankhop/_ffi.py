"""The C library: loading it, passing text and options, and turning its statuses into exceptions."""

import builtins
import importlib
import importlib.util
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import Any

_HOW_TO_INSTALL = """Install the C library from rankhop's source, then build this package on it:
    ./run install --prefix=$HOME/.local
    PKG_CONFIG_PATH=$HOME/.local/lib/pkgconfig pip install --no-cache-dir ./src/python"""

# A wheel has an extension for each MPI, in a folder of its own.
_has_own = "rankhop._native" in sys.modules or importlib.util.find_spec("rankhop._native")
if not _has_own and importlib.util.find_spec("_rankhop_wheel"):
    sys.modules["rankhop"].__path__.append(str(importlib.import_module("_rankhop_wheel").load()))

try:
    _native = importlib.import_module("rankhop._native")
except ImportError as error:
    raise ImportError(f"rankhop cannot load its C library: {error}\n{_HOW_TO_INSTALL}") from None

ffi: Any = _native.ffi
lib: Any = _native.lib
logger = logging.getLogger("rankhop")

CData = Any
Path = str | os.PathLike[str]


def text(pointer: CData) -> str:
    return ffi.string(pointer).decode(errors="surrogateescape")


def c_text(value: Path | None) -> CData:
    """A C string that lives as long as the result; NULL for None."""
    if value is None:
        return ffi.NULL
    raw = os.fspath(value).encode(errors="surrogateescape")
    if b"\0" in raw:
        raise ValueError(f"{value!r} holds a null character")
    return ffi.new("char[]", raw)


def _check_version() -> str:
    found = text(lib.rh_version())
    major, minor = (int(number) for number in found.split(".")[:2])
    if major != lib.RH_VERSION_MAJOR or minor < lib.RH_VERSION_MINOR:
        raise ImportError(
            f"rankhop was built on version {lib.RH_VERSION_MAJOR}.{lib.RH_VERSION_MINOR} of its C "
            f"library, but found {found}.\n{_HOW_TO_INSTALL}"
        )
    return found


library_version = _check_version()

_EXCEPTIONS: dict[int, type[Exception]] = {
    lib.RH_ERR_ARGUMENT: ValueError,
    lib.RH_ERR_RANGE: IndexError,
    lib.RH_ERR_NOT_FOUND: KeyError,
    lib.RH_ERR_EXISTS: FileExistsError,
    lib.RH_ERR_NOMEM: MemoryError,
    lib.RH_ERR_IO: OSError,
    lib.RH_ERR_FORMAT: ValueError,
    lib.RH_ERR_LIMIT: ValueError,
    lib.RH_ERR_UNSUPPORTED: NotImplementedError,
    lib.RH_ERR_MISMATCH: ValueError,
    lib.RH_ERR_TIMEOUT: TimeoutError,
}


def describe(error: BaseException) -> str:
    """An exception as text, from which rebuild() makes one of the nearest built-in type."""
    kind = type(error)
    standard = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    message = error.args[0] if isinstance(error, KeyError) and error.args else error
    own_name = "" if kind is standard else f"{kind.__name__}: "
    return f"<{standard.__name__}> {own_name}{message}"


def rebuild(message: str) -> Exception:
    """The exception whose description stands in a message from another rank."""
    mark = re.search(r"<(\w+)> ", message)
    kind = getattr(builtins, mark[1], None) if mark else None
    if mark and isinstance(kind, type) and issubclass(kind, Exception):
        try:
            return kind(message.replace(mark[0], "", 1))
        except TypeError:  # UnicodeError's subclasses need more than a message.
            pass
    return RuntimeError(message)


class _Raised(threading.local):
    """What a callback raised, such as KeyboardInterrupt, until the C call around it returns."""

    error: BaseException | None = None


_raised = _Raised()


def raise_later(error: BaseException) -> None:
    """Have check() raise what was caught below a C call."""
    _raised.error = error


def callback(on_error: object) -> Callable[[Callable[..., Any]], Any]:
    """Define a function that C calls. If it raises, C sees on_error, and check() raises it."""

    def keep(_kind: object, error: BaseException, _traceback: object) -> object:
        _raised.error = error
        return on_error

    return ffi.def_extern(onerror=keep)


@callback(on_error=True)
def on_wait(_user: CData) -> bool:
    """Running any Python at all lets the handlers of signals run."""
    return _raised.error is not None


@callback(on_error=None)
def on_log(_user: CData, level: int, message: CData) -> None:
    logger.log(logging.WARNING if level == lib.RH_LOG_WARNING else logging.INFO, text(message))


def check(status: int) -> None:
    if _raised.error is not None:
        error, _raised.error = _raised.error, None
        raise error
    if status == lib.RH_ERR_HANDLER:
        raise rebuild(text(lib.rh_last_error()))
    if status != lib.RH_OK:
        raise _EXCEPTIONS.get(status, RuntimeError)(text(lib.rh_last_error()))


def output(c_type: str, function: Callable[..., int], *arguments: Any) -> CData:
    """Call a function whose last parameter receives a c_type, and return that."""
    cell = ffi.new(f"{c_type} *")
    check(function(*arguments, cell))
    return cell[0]


def address(pointer: CData) -> CData:
    """A cell that holds a handle, as the functions that end one take it."""
    return ffi.new(ffi.getctype(ffi.typeof(pointer), "*"), pointer)


def options(c_type: str, **fields: Any) -> CData:
    """An options struct with its defaults, and then those of the fields that are not None."""
    struct = ffi.new(f"{c_type} *")
    getattr(lib, f"{c_type}_init")(struct, ffi.sizeof(c_type))
    for name, value in fields.items():
        try:
            if value is not None:
                setattr(struct, name, value)
        except OverflowError:
            raise ValueError(f"{name} is out of range: {value!r}") from None
        except TypeError:
            raise TypeError(f"{name} has the wrong type: {value!r}") from None
    return struct


def choice(c_enum: str, word: str) -> int:
    """The member of an enum that a word names: "map" in rh_load is RH_LOAD_MAP."""
    members = ffi.typeof(c_enum).relements
    words = {name[len(c_enum) + 1 :].lower(): value for name, value in members.items()}
    if word not in words:
        listed = ", ".join(sorted(words, key=words.__getitem__))
        raise ValueError(f"{c_enum.removeprefix('rh_')} must be one of {listed}, not {word!r}")
    return words[word]


def listed(function: Callable[..., CData], *arguments: Any) -> Iterator[CData]:
    """The results of a function whose last parameter is an index, up to the first NULL."""
    return takewhile(bool, (function(*arguments, index) for index in count()))
