"""The ranks of a job."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _remote, _runtime, _values
from ._arrays import Array, memory
from ._ffi import (
    CData,
    Path,
    c_text,
    check,
    choice,
    describe,
    ffi,
    lib,
    listed,
    options,
    output,
    text,
)
from ._future import Future, Requests
from ._handle import ClosedTogether, Handle

_COUNTERS = [text(name) for name in listed(lib.rh_counter_name)]


@dataclass(frozen=True)
class Summary:
    """The counters of all the ranks in a role, and the rank that the others wait for."""

    #: Each counter, summed over the ranks.
    sum: dict[str, float]
    #: Each counter's greatest value.
    max: dict[str, float]
    #: The rank that the others wait for.
    slowest_rank: int
    #: Its host.
    slowest_host: str


class _Deadline:
    """One of a world's deadlines, in seconds; 0 for none."""

    def __init__(self, which: int) -> None:
        self._which = which

    def __get__(self, world: "World", _owner: object) -> float:
        if world is None:
            return self
        with world._handle as pointer:
            return lib.rh_world_timeout(pointer, self._which)

    def __set__(self, world: "World", seconds: float) -> None:
        with world._handle as pointer:
            check(lib.rh_world_set_timeout(pointer, self._which, seconds))


class World(ClosedTogether):
    """The ranks of comm, an mpi4py communicator, or else all that were launched. Collective.

    It starts MPI if nobody has. role is "auto", "storage", "compute" or "both". The settings are
    those of rh_world_options, and None leaves one at the library's default.
    """

    #: Seconds for any wait but the two below; 0 for no deadline. All three can be assigned.
    timeout = _Deadline(lib.RH_TIMEOUT_WAIT)
    #: Seconds for opening or building a graph.
    open_timeout = _Deadline(lib.RH_TIMEOUT_OPEN)
    #: Seconds for a remote call.
    call_timeout = _Deadline(lib.RH_TIMEOUT_CALL)

    def __init__(
        self,
        comm: Any = None,
        *,
        role: str = "auto",
        storage_ranks: int = 0,
        serving_threads: int = 0,
        group: str | None = None,
        timeout: float | None = None,
        open_timeout: float | None = None,
        call_timeout: float | None = None,
        round_bytes: int | None = None,
        max_in_flight: int | None = None,
        trace: Path | None = None,
    ) -> None:
        ranks = _runtime.join(comm)  # From here on, an uncaught exception ends the whole job.
        group_name, trace_name = c_text(group), c_text(trace)
        settings = options(
            "rh_world_options",
            role=choice("rh_role", role),
            storage_ranks=storage_ranks,
            serving_threads=serving_threads,
            group=group_name,
            timeout=timeout,
            open_timeout=open_timeout,
            call_timeout=call_timeout,
            round_bytes=round_bytes,
            max_in_flight=max_in_flight,
            trace=trace_name,
            log=lib.on_log,
            interrupted=lib.on_wait,
        )
        pointer = output("rh_world *", lib.glue_world_create, ranks, settings)
        self._handle = Handle("world", pointer)
        self._functions: list[CData] = []
        self._requests = Requests(self._handle)
        self._dropped = self._requests.dropped
        self._torch_group: Any = None
        self._gathering = threading.RLock()  # all_gather() makes two calls, with none between.
        _runtime.shutdowns.append(self._shut_down)

        info = lib.rh_world_describe(pointer)
        #: "storage", "compute" or "both".
        self.role: str = ffi.typeof("rh_role").elements[info.role].removeprefix("RH_ROLE_").lower()
        #: Among the ranks in this role.
        self.rank: int = info.rank
        #: The ranks in this role.
        self.size: int = info.size
        #: In the communicator that the world was made from.
        self.global_rank: int = info.global_rank
        #: The ranks of all roles.
        self.global_size: int = info.global_size
        #: Among the ranks of this role on this host.
        self.local_rank: int = info.local_rank
        #: The ranks of this role on this host.
        self.local_size: int = info.local_size
        #: The ranks that hold parts. One with both roles counts here and below.
        self.storage_ranks: int = info.storage_ranks
        #: The ranks that train.
        self.compute_ranks: int = info.compute_ranks
        #: The hosts that have storage ranks.
        self.storage_hosts: int = info.storage_hosts
        #: The hosts that have compute ranks.
        self.compute_hosts: int = info.compute_hosts
        #: Whether lookups and sampling are local calls, which no other rank need join.
        self.independent: bool = info.independent
        #: The name of this role's group.
        self.group = text(info.group)
        #: This rank's name, GROUP-RANK.
        self.worker = text(info.worker)
        #: The name of this rank's host.
        self.host = text(info.host)

    def __repr__(self) -> str:
        return f"<rankhop.World: {self.role} rank {self.rank} of {self.size}>"

    @property
    def is_active(self) -> bool:
        """False once closed, or broken by a timeout."""
        if not self._handle.is_open:
            return False
        with self._handle as pointer:
            return lib.rh_world_is_active(pointer)

    @property
    def comm(self) -> Any:
        """An mpi4py communicator of the ranks in this one's role, valid until close()."""
        with self._handle as pointer:
            return _runtime.mpi4py().Comm.f2py(lib.glue_world_comm(pointer))

    def barrier(self, timeout: float | None = None) -> None:
        """Wait for every rank in this one's role. Collective."""
        with self._handle as pointer:
            with self._together(always=True):
                seconds = lib.RH_DEFAULT_TIMEOUT if timeout is None else float(timeout)
            check(lib.rh_world_barrier(pointer, seconds))

    def all_gather(self, value: Any) -> list[Any]:
        """Each rank's plain value or arrays, in rank order. Collective."""
        with self._together(always=True):
            message = _values.encode(value)
        with self._gathering:
            longest = int(self._gather(np.array(len(message))).max())
            messages = self._gather(np.frombuffer(message.ljust(longest), np.uint8))
        return [_values.decode(each) for each in messages]

    def init_torch_distributed(self, backend: str | None = None, **settings: Any) -> None:
        """Form torch's default process group over the compute ranks, until close(). Collective.

        The backend is Gloo, with NCCL where there is a GPU. Settings go to init_process_group.
        """
        if self.role == "storage":
            raise RuntimeError("only compute ranks join the process group")
        _runtime.warn_if_repeated(self.global_size)
        with self._together(always=True):
            from . import _torch_group

            timeout = _torch_group.deadline(settings.pop("timeout", None), self.timeout)
            group = _torch_group.Group(self.rank, self.size, self.compute_hosts, timeout)
        group.join(self.all_gather(group.address)[0], backend, settings)
        self._torch_group = group

    def register(self, name: str, function: Callable[..., Any]) -> None:
        """Offer a function to request_server(). Call it before this rank starts serving."""

        def run(*args: Any, **kwargs: Any) -> Any:
            with self._handle:
                return function(*args, **kwargs)

        user = ffi.new_handle(run)
        with self._handle as pointer:
            check(lib.rh_world_register(pointer, c_text(name), lib.on_call, user))
        self._functions.append(user)

    def serve(self) -> None:
        """Start answering. On a storage rank it returns when the last client has left."""
        with self._handle as pointer:
            check(lib.rh_world_serve(pointer))

    def request_server(self, rank: int | None, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a registered function on a server, and return its result or raise its error.

        With rank None it runs on every server, and the result is a list.
        """
        return self.async_request_server(rank, name, *args, **kwargs).result()

    def async_request_server(
        self, rank: int | None, name: str, /, *args: Any, **kwargs: Any
    ) -> Future[Any]:
        """Begin request_server()."""
        return _remote.begin_call(self._requests, self.storage_ranks, rank, name, (args, kwargs))

    def counters(self) -> dict[str, float]:
        """This rank's totals of time, rows and traffic."""
        with self._handle as pointer:
            return {name: lib.rh_world_counter(pointer, i) for i, name in enumerate(_COUNTERS)}

    def reset_counters(self) -> None:
        """Set this rank's counters to 0."""
        with self._handle as pointer:
            lib.rh_world_reset_counters(pointer)

    @contextmanager
    def stage(self, name: str, *, waits: bool = False) -> Iterator[None]:
        """Show a block of the caller's code in the trace, if there is one.

        With waits, it counts as waiting for other ranks, as a gradient all-reduce does. summary()
        needs that to name a slow trainer.
        """
        label, start = c_text(name), time.monotonic()
        yield
        with self._handle as pointer:
            lib.rh_world_add_stage(pointer, label, time.monotonic() - start, waits)

    def summary(self) -> Summary:
        """The counters over all ranks in this one's role. Collective."""
        with self._handle as pointer:
            found = output("rh_summary *", lib.rh_world_summarize, pointer)
            return Summary(
                sum={name: found.sum[i] for i, name in enumerate(_COUNTERS)},
                max={name: found.max[i] for i, name in enumerate(_COUNTERS)},
                slowest_rank=found.slowest_rank,
                slowest_host=text(found.slowest_host),
            )

    def close(self) -> None:
        """Close the world and all that is open on it; batches stay valid. Collective."""
        if not self._handle.is_open:
            return
        self._handle.refuse_reentry()
        try:
            self._shut_down()
        finally:
            self._handle.close(lib.rh_world_destroy)
            self._dropped.clear()

    def _shut_down(self) -> None:
        if self._shut_down not in _runtime.shutdowns:  # An exit handler may run after ours.
            return
        _runtime.shutdowns.remove(self._shut_down)
        try:
            self._handle.stop_daemon_threads()
            if self._torch_group is not None and self.is_active:
                self._torch_group.close()
            with self._handle as pointer:
                check(lib.rh_world_shutdown(pointer))
        except BaseException:
            _runtime.note_broken_world()
            raise

    def _gather(self, value: Array) -> Array:
        gathered = np.empty((self.size, *value.shape), value.dtype)
        with self._handle as pointer:
            mine = (memory(value), value.nbytes, lib.RH_DEFAULT_TIMEOUT)
            check(lib.rh_world_all_gather(pointer, *mine, memory(gathered)))
        return gathered

    @contextmanager
    def _together(self, always: bool = False) -> Iterator[None]:
        """Around the Python that precedes a collective call: raise its errors on every rank.

        Unless always, the call is one that is local where requests are independent.
        """
        try:
            yield
        except Exception as error:
            if self.is_active and (always or not self.independent):
                message = c_text(describe(error).replace("\0", " "))
                with self._handle as pointer:
                    lib.rh_world_refuse(pointer, lib.RH_ERR_HANDLER, message)
            raise
