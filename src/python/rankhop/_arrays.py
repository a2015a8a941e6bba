"""NumPy arrays to and from C."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ffi import CData, check, ffi, lib, text

Array = NDArray[Any]
#: An array, a tensor or a list.
ArrayLike = Any
#: A NumPy or torch type, or its name.
DTypeLike = Any

#: NumPy has no bfloat16. This stands for it, and holds the bits where no arithmetic can reach them.
bfloat16 = np.dtype([("bfloat16", np.uint16)])


def _named_dtype(name: str) -> np.dtype[Any]:
    return bfloat16 if name == "bfloat16" else np.dtype(name)


DTYPES = {
    code: _named_dtype(text(lib.rh_dtype_name(code)))
    for code in ffi.typeof("rh_dtype").elements
    if lib.RH_BOOL <= code <= lib.RH_FLOAT64
}
_CODES = {dtype: code for code, dtype in DTYPES.items()}
# The types of one byte are only for storage, and are delivered as float32 by default.
DTYPES |= dict.fromkeys((lib.RH_FLOAT8_E4M3FN, lib.RH_QINT8), np.dtype(np.float32))


def dtype_code(dtype: DTypeLike) -> int:
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        dtype = _named_dtype(str(dtype).removeprefix("torch."))
    code = _CODES.get(np.dtype(dtype))
    if code is None:
        raise TypeError(f"rankhop holds booleans, integers and floats, not {np.dtype(dtype)}")
    return code


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def to_array(values: ArrayLike) -> Array:
    """The values in C order and native byte order, copied only if need be."""
    if is_tensor(values):
        torch = sys.modules["torch"]
        values = values.detach().cpu().to_dense()
        if values.dtype == torch.bfloat16:
            values = values.view(torch.int16).numpy().view(bfloat16)
    array = np.asarray(values, order="C")
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def to_ids(values: ArrayLike, count: int | None = None) -> Array:
    """Ids as int64. Given the count of their type, a boolean mask of that length will also do."""
    array = to_array(values)
    if array.dtype == np.int64:
        return array
    if array.dtype == np.bool_ and count is not None:
        if array.shape != (count,):
            raise IndexError(f"a mask must have the shape ({count},), not {array.shape}")
        return np.flatnonzero(array)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"ids must be integers, not {array.dtype}")
    if array.dtype == np.uint64 and array.size and int(array.max()) >= 2**63:
        raise IndexError(f"id {array.max()} is out of range")
    return array.astype(np.int64)


def to_pairs(first: ArrayLike, second: ArrayLike) -> tuple[Array, Array]:
    sources, targets = to_ids(first), to_ids(second)
    if sources.shape != targets.shape:
        raise ValueError(f"sources have the shape {sources.shape}, but targets {targets.shape}")
    return sources, targets


def convert(array: Array, dtype: np.dtype[Any]) -> Array:
    """The array in another element type. Only a floating result may be rounded."""
    if array.dtype == dtype:
        return array
    result = np.empty(array.shape, dtype)
    source, target = dtype_code(array.dtype), dtype_code(dtype)
    try:
        check(lib.rh_dtype_convert(source, memory(array), array.size, target, memory(result)))
    except IndexError as error:
        raise ValueError(*error.args) from None
    return result


def memory(array: Array, element: str = "char") -> CData:
    """A C array over a contiguous one, which it keeps alive."""
    return ffi.from_buffer(f"{element}[]", array)


def ids_memory(ids: Array) -> CData:
    return ffi.from_buffer("int64_t[]", ids)


def view(owned: CData, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """An array over C memory, which keeps the pointer, and so whatever owns the memory, alive."""
    size = math.prod(shape) * dtype.itemsize
    return np.ndarray(shape, dtype, ffi.buffer(owned, size) if size else None)
