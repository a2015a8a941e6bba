"""Pointers to the library's objects, which refuse any use that would reach freed memory."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from threading import get_ident
from typing import TypeVar

from ._ffi import CData, address, check, ffi, lib

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(after_in_child=_count_fork)


def is_foreign(thread: threading.Thread) -> bool:
    """Whether Python did not start it, as with the library's own."""
    return isinstance(thread, threading._DummyThread)


def _is_daemon(thread: threading.Thread) -> bool:
    return thread.daemon and not is_foreign(thread)


class Handle:
    """`with handle as pointer` keeps the object, and the world it belongs to, from being closed."""

    def __init__(self, what: str, pointer: CData, parent: "Handle | None" = None) -> None:
        self._what = what
        self._pointer = pointer
        self._parent = parent
        self._forks = _forks
        self._users: list[int] = []
        self._closer: int | None = None
        #: The users that are starting or reading a loader.
        self.readers: list[int] = []

    @property
    def is_open(self) -> bool:
        mine = self._forks == _forks and bool(self._pointer)
        return mine and (self._parent is None or self._parent.is_open)

    def __enter__(self) -> CData:
        if self._forks != _forks:
            raise RuntimeError(f"a {self._what} cannot be used after a fork")
        if self._parent:
            self._parent.__enter__()
        self._users.append(get_ident())
        pointer = self._pointer
        if self._closer is not None and self._must_stop():
            self.__exit__()
            raise SystemExit
        if not pointer:
            self.__exit__()
            raise ValueError(f"the {self._what} is closed")
        return pointer

    def __exit__(self, kind: object = None, *_details: object) -> None:
        self._users.remove(get_ident())
        if self._parent:
            self._parent.__exit__(kind)
        if kind is not None and self._closer is not None and self._must_stop():
            raise SystemExit

    def _must_stop(self) -> bool:
        return get_ident() != self._closer and _is_daemon(threading.current_thread())

    def stop_daemon_threads(self) -> None:
        """From now on, a daemon thread's call, or its failure, ends the thread in silence, as
        Python's own exit would. Wait for calls under way, but not for those on a loader: they may
        last until the other ranks stop it, and the library waits for them when it does."""
        self._closer = get_ident()
        daemons = {each.ident for each in threading.enumerate() if _is_daemon(each)}
        while daemons.intersection(self._users) - {self._closer, *self.readers}:
            time.sleep(0.001)

    def refuse_reentry(self) -> None:
        """A handler, of a signal or of a remote call, runs in the middle of a C call."""
        if get_ident() in self._users:
            raise RuntimeError(f"a {self._what} cannot be closed from inside one of its own calls")

    def close(self, end: Callable[[CData], int | None]) -> None:
        """Call the C function that ends the object, once other threads' calls on it have returned.
        The function may refuse, and then the object stays open."""
        if not self.is_open:
            return
        self.refuse_reentry()
        with self._parent or nullcontext():
            cell, self._pointer = address(self._pointer), ffi.NULL
            while self._users:
                time.sleep(0.001)
            status = end(cell)
            self._pointer = cell[0]
            check(status or lib.RH_OK)


_Self = TypeVar("_Self", bound="ClosedTogether")


class ClosedTogether:
    """Something whose close() is collective. A `with` block that ends in an exception leaves it
    open, since the other ranks may be elsewhere and would not join."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: object, *_details: object) -> None:
        if kind is None:
            self.close()
