"""A graph's types and attributes, by the names that Python gives them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import DTYPES
from ._ffi import CData, text

#: A node type; or an edge type, as "source__relation__target" or as those three in a tuple.
TypeName = str | tuple[str, str, str]
#: "x", or with its type: "user.x" or ("user", "x").
AttrName = str | tuple[TypeName, str]

NODE = "node"
EDGE = "node__to__node"


def type_name(name: TypeName) -> str:
    return name if isinstance(name, str) else "__".join(name)


def is_edge_type(name: str) -> bool:
    return "__" in name


def end_types(edge_type: str) -> tuple[str, str]:
    source, *_, target = edge_type.split("__")
    return source, target


@dataclass(frozen=True)
class Attr:
    """An array with one row for each node or edge of a type."""

    type: str
    name: str
    dtype: np.dtype[Any]
    row_shape: tuple[int, ...]
    #: For labels that were text, the text of each class number.
    class_names: tuple[str, ...]


def read_attr(info: CData) -> Attr:
    return Attr(
        type=text(info.type.name),
        name=text(info.name),
        dtype=DTYPES[info.dtype],
        row_shape=tuple(info.shape[i] for i in range(info.ndim)),
        class_names=tuple(text(info.class_names[i]) for i in range(info.class_count)),
    )
