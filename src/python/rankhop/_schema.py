"""A graph's types and attributes, by the names that Python gives them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import DTYPES
from ._ffi import CData, text
from ._times import UNIT_NAMES

#: A node type; or an edge type, as "source__relation__target", as those three in a tuple, or as its
#: source and target alone.
TypeName = str | tuple[str, ...]
#: "x", or with its type: "user.x" or ("user", "x").
AttrName = str | tuple[TypeName, str]

NODE = "node"
EDGE = "node__to__node"
#: In a data set of whole graphs, the node type whose nodes are the graphs.
GRAPH = "graph"
#: Its attributes and sets whose names begin so are reserved. Two kinds of empty set tell how PyG
#: joins the graphs: with their num_nodes, and without stacking the attribute named after a prefix.
RESERVED = "__"
HAS_NUM_NODES = "__num_nodes"
CONCATENATED = "__concatenated_"


def type_name(name: TypeName, edge_types: Collection[str] = ()) -> str:
    """As in PyG, a pair is the only one of edge_types with those ends, or else has the relation
    "to"; and a tuple of one is a relation."""
    if isinstance(name, str):
        return name
    if len(name) == 1:
        related = [each for each in edge_types if edge_triple(each)[1] == name[0]]
        return related[0] if len(related) == 1 else name[0]
    if len(name) != 2 or any(map(is_edge_type, name)):
        return "__".join(name)
    plain = "__to__".join(name)
    matches = [each for each in edge_types if end_types(each) == tuple(name)]
    if len(matches) > 1 and plain not in matches:
        raise ValueError(f"{name} may be any of {', '.join(matches)}; name the relation too")
    return matches[0] if len(matches) == 1 else plain


def is_edge_type(name: str) -> bool:
    return "__" in name


def end_types(edge_type: str) -> tuple[str, str]:
    source, *_, target = edge_type.split("__")
    return source, target


def edge_triple(edge_type: str) -> tuple[str, str, str]:
    source, target = end_types(edge_type)
    return source, edge_type[len(source) + 2 : -len(target) - 2], target


@dataclass(frozen=True)
class Attr:
    """An array with one row for each node or edge of a type."""

    #: The node or edge type.
    type: str
    #: Its name within that type.
    name: str
    #: The element type that it is delivered in by default.
    dtype: np.dtype[Any]
    #: Empty where a row is one value.
    row_shape: tuple[int, ...]
    #: For labels that were text, the text of each class number.
    class_names: tuple[str, ...]
    #: For times, NumPy's name for what they count, such as "us", if that is known.
    time_unit: str | None = None


def read_attr(info: CData) -> Attr:
    return Attr(
        type=text(info.type.name),
        name=text(info.name),
        dtype=DTYPES[info.dtype],
        row_shape=tuple(info.shape[i] for i in range(info.ndim)),
        class_names=tuple(text(info.class_names[i]) for i in range(info.class_count)),
        time_unit=UNIT_NAMES.get(info.time_unit),
    )
