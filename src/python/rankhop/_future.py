"""Lookups and remote calls in progress."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from ._ffi import CData, address, check, ffi, lib
from ._handle import Handle

_T = TypeVar("_T")


class Requests:
    """A world's requests. The library holds the buffers of one whose future was dropped, so it is
    kept here until it is done."""

    def __init__(self, world: Handle) -> None:
        self.world = world
        self.dropped: deque[Future[Any]] = deque()

    def future(self, request: CData, borrowed: object, finish: Callable[[], _T]) -> "Future[_T]":
        """A future for a request just begun. It also lets go of dropped ones that have finished."""
        future = Future(self, request, borrowed, finish)
        with suppress(IndexError):
            # Each stays listed until it is known to be done, whatever interrupts this.
            while (oldest := self.dropped[0]).done():
                with suppress(ValueError):  # Another thread took it.
                    self.dropped.remove(oldest)
        return future


class Future(Generic[_T]):
    """A request in progress. It advances only while rankhop is being called."""

    def __init__(
        self, requests: Requests, request: CData, borrowed: object, finish: Callable[[], _T]
    ) -> None:
        self._requests = requests
        self._request = address(request)
        self._borrowed = borrowed
        self._finish = finish
        self._error: BaseException | None = None
        self._lock = threading.Lock()
        self._results: list[_T] = []

    def done(self) -> bool:
        """Whether result() would return or raise at once."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            self._advance(lib.rh_test, ffi.new("bool *"))
            return not self._request[0]
        finally:
            self._lock.release()

    def result(self, timeout: float | None = None) -> _T:
        """Wait, and return the result or raise the error. A request that times out has failed.

        timeout is in seconds: None for the world's deadline, and 0 for none.
        """
        with self._lock:
            if timeout is None:
                self._advance(lib.rh_wait)
            else:
                self._advance(lib.rh_wait_for, timeout)
        if self._error:
            raise self._error
        return self._results[0]

    def _advance(self, function: Callable[..., int], *arguments: Any) -> None:
        if not self._request[0]:
            return
        try:
            with self._requests.world:
                check(function(self._request, *arguments))
            if not self._request[0]:
                self._results.append(self._finish())
        except BaseException as error:
            if not self._request[0]:
                self._error = error
            if self._request[0] or not isinstance(error, Exception):
                raise

    def __del__(self) -> None:
        if self._request[0]:
            self._requests.dropped.append(self)
