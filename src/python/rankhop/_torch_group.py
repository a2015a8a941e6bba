"""A torch.distributed process group over a world's compute ranks."""

import os
import socket
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

_LOOPBACK = "127.0.0.1"
# Gloo counts milliseconds in 32 bits.
_NO_DEADLINE = timedelta(days=24)


def deadline(given: timedelta | None, seconds: float) -> timedelta:
    return given or timedelta(seconds=seconds) or _NO_DEADLINE


def _host_store(host: str, size: int, timeout: timedelta) -> Any:
    """Start the store through which the ranks find each other, on any free port unless told."""
    port = int(os.environ.get("MASTER_PORT") or 0)
    settings = {}
    if host == _LOOPBACK:  # Left alone, torch would listen on every interface.
        listener = socket.create_server((host, port))
        port = listener.getsockname()[1]
        settings = {"master_listen_fd": listener.detach()}
        if torch.__version__ < "2.16":  # From then on libuv is the only back end.
            settings["use_libuv"] = False
    return dist.TCPStore(host, port, size, True, timeout, wait_for_workers=False, **settings)


class Group:
    """The default process group. Every rank makes one, and joins at the address of rank 0's."""

    def __init__(self, rank: int, size: int, hosts: int, timeout: timedelta) -> None:
        if dist.is_initialized():
            raise RuntimeError("torch.distributed already has a process group")
        host = os.environ.get("MASTER_ADDR") or (_LOOPBACK if hosts == 1 else socket.gethostname())
        self._rank, self._size, self._timeout = rank, size, timeout
        self._store: Any = _host_store(host, size, timeout) if rank == 0 else None
        self.address = (host, self._store.port) if self._store is not None else None

    def join(self, address: tuple[str, int], backend: str | None, settings: dict[str, Any]) -> None:
        store, self._store = self._store, None
        if store is None:
            store = dist.TCPStore(
                *address, self._size, False, self._timeout, wait_for_workers=False
            )
        if backend is None:
            has_gpu = torch.cuda.is_available() and dist.is_nccl_available()
            backend = "cpu:gloo,cuda:nccl" if has_gpu else "gloo"
        place = {"rank": self._rank, "world_size": self._size}
        dist.init_process_group(backend, store=store, timeout=self._timeout, **place, **settings)
        self._group: Any = dist.group.WORLD
        # Before PyTorch 2.8, freeing a group joins its back ends' threads with the GIL held, which
        # deadlocks if one is letting go of a tensor. A back end that is freed last releases it.
        devices = self._group._device_types if torch.__version__ < "2.8" else []
        self._backends = [self._group._get_backend(device) for device in devices]

    def close(self) -> None:
        """End it, unless the caller has. Its sockets close, which tells ranks waiting on them."""
        if dist.is_initialized() and dist.group.WORLD is self._group:
            dist.destroy_process_group()
        self._group = None
        self._backends.clear()
