"""Reading what torch.save wrote, without torch, and running nothing that the file names."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array, bfloat16

_STORAGES: dict[str, Any] = {
    "BoolStorage": np.bool_,
    "ByteStorage": np.uint8,
    "CharStorage": np.int8,
    "ShortStorage": np.int16,
    "IntStorage": np.int32,
    "LongStorage": np.int64,
    "HalfStorage": np.float16,
    "BFloat16Storage": bfloat16,
    "FloatStorage": np.float32,
    "DoubleStorage": np.float64,
}
_DICTS = {
    ("collections", "OrderedDict"),
    ("collections", "defaultdict"),
    ("builtins", "dict"),
    ("__builtin__", "dict"),
}


def _tensor(storage: Array, offset: int, shape: Any, strides: Any, *_flags: object) -> Array:
    size = storage.itemsize
    if 0 in shape:
        return np.empty(shape, storage.dtype)
    if offset < 0 or not storage.size:
        raise ValueError("a tensor lies outside its storage")
    # NumPy checks that every element lies within the buffer.
    return np.ndarray(shape, storage.dtype, storage, offset * size, [n * size for n in strides])


class _Reader(pickle.Unpickler):
    """Makes dicts, lists, numbers and arrays. Each name in the file gets a stand-in of our own."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._folder = archive.namelist()[0].split("/")[0]
        order = f"{self._folder}/byteorder"
        self._order = ">" if order in archive.namelist() and archive.read(order) == b"big" else "<"
        super().__init__(archive.open(f"{self._folder}/data.pkl"))

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments)
        if (module, name) in _DICTS:
            return lambda *_factory: {}
        if module == "torch" and name in _STORAGES:
            return name
        raise ValueError(f"it names {module}.{name}, which is neither a tensor nor a dict")

    def persistent_load(self, identity: Any) -> Array:
        _, storage, key, *_ = identity
        dtype = np.dtype(_STORAGES[storage]).newbyteorder(self._order)
        return np.frombuffer(self._archive.read(f"{self._folder}/data/{key}"), dtype)


def load(path: Path) -> Any:
    """The contents of a .pt file, with each tensor as an array."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _Reader(archive).load()
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as a file of tensors: {error}") from error
