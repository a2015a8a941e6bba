"""Plain values and arrays as bytes, which decode without running any code.

A message is the length of a JSON text, that text, and then the bytes of each array, each padded
to a multiple of 8. What JSON lacks is written {kind: content}.
"""

import json
import math
from typing import Any

import numpy as np

from ._arrays import DTYPES, dtype_code, is_tensor, to_array

_LENGTH_BYTES = 8


def _padding(size: int) -> bytes:
    return b" " * (-size % 8)


def encode(value: Any) -> bytes:
    blocks: list[Any] = []

    def add_block(item: Any) -> list[Any]:
        array = to_array(item)
        code = dtype_code(array.dtype)
        blocks.extend((array.reshape(-1).view(np.uint8), _padding(array.nbytes)))
        return [code, array.shape]

    def pack(item: Any) -> Any:
        if item is None or isinstance(item, str):
            return item
        if isinstance(item, np.generic):
            return {"scalar": add_block(item)}
        if isinstance(item, bool | int | float):
            return item
        if isinstance(item, list):
            return [pack(each) for each in item]
        if isinstance(item, tuple):
            return {"tuple": [pack(each) for each in item]}
        if isinstance(item, dict):
            return {"dict": [[pack(key), pack(each)] for key, each in item.items()]}
        if isinstance(item, bytes | bytearray):
            return {"bytes": add_block(np.frombuffer(item, np.uint8))}
        if isinstance(item, np.ndarray) or is_tensor(item):
            return {"array": add_block(item)}
        raise TypeError(f"only plain values and arrays can be sent, not {type(item).__name__}")

    head = json.dumps(pack(value)).encode()
    head += _padding(len(head))
    return b"".join([len(head).to_bytes(_LENGTH_BYTES, "little"), head, *blocks])


def decode(message: Any) -> Any:
    """The value in a buffer, which it does not refer to afterwards."""
    data = memoryview(message)
    start = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    offset = start

    def unpack(item: Any) -> Any:
        nonlocal offset
        if isinstance(item, list):
            return [unpack(each) for each in item]
        if not isinstance(item, dict):
            return item
        ((kind, content),) = item.items()
        if kind == "tuple":
            return tuple(unpack(content))
        if kind == "dict":
            return dict(unpack(content))
        code, shape = content
        array = np.frombuffer(data, DTYPES[code], math.prod(shape), offset).reshape(shape)
        offset += array.nbytes + len(_padding(array.nbytes))
        if kind == "bytes":
            return array.tobytes()
        return array.copy()[()] if kind == "scalar" else array.copy()

    try:
        return unpack(json.loads(bytes(data[_LENGTH_BYTES:start])))
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError("the message was not written by rankhop's Python package") from error
