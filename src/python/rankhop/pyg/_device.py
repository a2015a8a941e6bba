"""Copies to a device on a stream of their own, from pinned memory. Only torch is called, so any
vendor's device will do."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import torch

from .._arrays import Array
from .._ffi import CData, ffi, lib, logger
from ._convert import to_tensor

#: The most batches whose copies may be unfinished: the one delivered, and the one ahead.
_MOST_IN_FLIGHT = 2
#: The tensors that the library is using as memory, by address.
_lent: dict[int, torch.Tensor] = {}


def _streams_of(device: torch.device) -> Any:
    """torch's module for a kind of device that has streams, or None."""
    module = getattr(torch, device.type, None)
    return module if device.type != "cpu" and hasattr(module, "Stream") else None


def _find(name: Any) -> torch.device:
    cure = "Name a device that this process can see, or leave out device to get batches on the CPU"
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device={name!r} is no device of this process: {error}. {cure}") from None
    module = _streams_of(device)
    count = module.device_count() if module and module.is_available() else 0
    if module and count == 0:
        raise RuntimeError(
            f"device={name!r} is missing: PyTorch {torch.__version__} finds no {device.type} "
            f"device. Check that it was built for {device.type}, and that the job has one. {cure}"
        )
    if module and (device.index or 0) >= count:
        raise RuntimeError(
            f"device={name!r} is missing: this process sees {count}. Where each task is given its "
            f"own, use {device.type}:0, or else {device.type}:{{world.local_rank % {count}}}"
        )
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, ImportError) as error:
        cause = str(error).partition(". ")[0]
        raise RuntimeError(f"device={name!r} cannot be used: {cause}. {cure}") from None


@ffi.def_extern(error=ffi.NULL)
def on_allocate(user: CData, size: int) -> CData:
    device = ffi.from_handle(user)
    module = _streams_of(device)
    try:
        # On another thread, the current device would be the first.
        with module.device(device) if module else nullcontext():
            block = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=bool(module))
    except RuntimeError as error:
        logger.warning(f"torch cannot allocate {size} bytes for a batch: {error}")
        return ffi.NULL
    _lent[block.data_ptr()] = block
    return ffi.cast("void *", block.data_ptr())


@ffi.def_extern()
def on_release(_user: CData, memory: CData) -> None:
    del _lent[int(ffi.cast("uintptr_t", memory))]


@cache
def _allocator(device: torch.device) -> tuple[CData, CData]:
    """An rh_allocator and what it points to, kept for ever, since a batch may be."""
    user = ffi.new_handle(device)
    return ffi.new("rh_allocator *", [lib.on_allocate, lib.on_release, user]), user


class Device:
    """A device, and the copies to it that are under way."""

    def __init__(self, name: Any) -> None:
        self._in_flight: deque[tuple[Any, list[Array]]] = deque()
        self.device = _find(name)
        self.allocator = _allocator(self.device)[0]
        self._module = _streams_of(self.device)
        self._stream = self._module.Stream(self.device) if self._module else None
        self._event: Any = None

    @contextmanager
    def copying(self) -> Iterator[Callable[[Array], torch.Tensor]]:
        """Work inside runs on the side stream. It gives a function that begins to copy an array,
        and keeps the array until the copy has ended, so that the library cannot reuse it."""
        arrays: list[Array] = []
        copies: dict[int, torch.Tensor] = {}

        def copy(array: Array) -> torch.Tensor:
            if id(array) not in copies:
                arrays.append(array)
                copies[id(array)] = self._copy(to_tensor(array))
            return copies[id(array)]

        if self._module is None:
            yield copy
            return
        self.drain(_MOST_IN_FLIGHT - 1)
        try:
            with self._module.stream(self._stream):
                yield copy
        finally:
            self._event = self._module.Event()
            self._event.record(self._stream)
            self._in_flight.append((self._event, arrays))

    def _copy(self, tensor: torch.Tensor) -> torch.Tensor:
        if self._module is None:
            return tensor.to(self.device)
        # Only the few arrays with a row for each seed are not pinned already.
        return tensor.pin_memory().to(self.device, non_blocking=True)

    def handover(self, tensors: list[torch.Tensor]) -> Callable[[], None]:
        """A function that makes the results of the last copying() safe on the current stream."""
        event = self._event

        def wait() -> None:
            if event is not None:
                current = self._module.current_stream(self.device)
                current.wait_event(event)
                for tensor in tensors:  # Or its memory could serve the side stream too soon.
                    tensor.record_stream(current)

        return wait

    def drain(self, most: int = 0) -> None:
        """Let go of the arrays whose copies have ended, waiting until at most so many are left."""
        while self._in_flight and (len(self._in_flight) > most or self._in_flight[0][0].query()):
            self._in_flight[0][0].synchronize()
            self._in_flight.popleft()

    def __del__(self) -> None:
        self.drain()
