"""Python functions behind the library's remote calls. An answer is a pair: a result and None, or
the description of an exception and its traceback."""

import threading
import traceback
from typing import Any

from . import _values
from ._ffi import CData, c_text, callback, describe, ffi, lib, output, rebuild
from ._future import Future, Requests


class RemoteTraceback(Exception):
    """The cause of an exception that came from a server, which shows where it arose there."""


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


@callback(on_error=lib.RH_ERR_HANDLER)
def on_call(user: CData, payload: CData, size: int, answer: CData) -> int:
    try:
        args, kwargs = _values.decode(ffi.buffer(payload, size) if size else b"")
        message = _values.encode((ffi.from_handle(user)(*args, **kwargs), None))
    except BaseException as error:
        # Only the main thread has a caller to stop, as a signal's handler means to.
        if not isinstance(error, Exception) and _on_main_thread():
            raise
        message = _values.encode((describe(error), traceback.format_exc()))
    return lib.rh_answer_append(answer, message, len(message))


def _read_answer(reply: CData, index: int, origin: str) -> Any:
    size = ffi.new("size_t *")
    data = lib.rh_reply_data(reply, index, size)
    value, trace = _values.decode(ffi.buffer(data, size[0]) if size[0] else b"")
    if trace is not None:
        raise rebuild(f"{origin}: {value}") from RemoteTraceback(f"\n{trace}")
    return value


def begin_call(
    requests: Requests, servers: int, rank: int | None, name: str, arguments: object
) -> Future[Any]:
    if rank is not None and not 0 <= rank < servers:
        raise IndexError(f"there is no server {rank} among {servers}")
    payload = _values.encode(arguments)
    # No ffi.gc: in a dropped cycle it would free this cell, which the library is yet to write.
    reply = ffi.new("rh_reply **")

    def finish() -> Any:
        ranks = range(servers) if rank is None else [rank]
        try:
            values = [
                _read_answer(reply[0], index, f"{name} on server {server}")
                for index, server in enumerate(ranks)
            ]
        finally:
            lib.rh_reply_release(reply)
        return values if rank is None else values[0]

    server = lib.RH_EVERY_SERVER if rank is None else rank
    with requests.world as pointer:
        call = (pointer, server, c_text(name), payload, len(payload), lib.RH_DEFAULT_TIMEOUT, reply)
        return requests.future(output("rh_request *", lib.rh_call_begin, *call), reply, finish)
