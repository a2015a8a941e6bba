"""The edge attributes that hold a data set's link splits."""

import re

from ._graph import Graph
from ._schema import is_edge_type

LABEL, TIME, BLANK = "split-label", "split-time", "split-blank"
_MASK = re.compile(r"split-.+-(edges|links)", re.DOTALL)


def edges_mask(split: str) -> str:
    return f"split-{split}-edges"


def links_mask(split: str) -> str:
    return f"split-{split}-links"


def _is_mask(graph: Graph, type: str, name: str) -> bool:
    if not (graph._has_splits and is_edge_type(type) and _MASK.fullmatch(name)):
        return False
    attr = graph.attr((type, name))
    return attr.dtype == bool and not any(size != 1 for size in attr.row_shape)


def is_split(graph: Graph, type: str) -> bool:
    """Whether a type has the mask of some split."""
    return any(owner == type and _is_mask(graph, owner, name) for owner, name in graph._stored)


def is_reserved(graph: Graph, type: str, name: str) -> bool:
    """Whether an attribute describes splits, and so would give a model the answers."""
    return is_split(graph, type) if name in (LABEL, TIME, BLANK) else _is_mask(graph, type, name)


def type_with_links(graph: Graph, split: str) -> str | None:
    """The edge type of a split's links; or, if it has none, one that a loader can refuse it for."""
    types = [each for each in graph.edge_types if (each, links_mask(split)) in graph._stored]
    if len(types) > 1:
        raise ValueError(f"{split} has links of {', '.join(types)}; name one in edge_label_index")
    return next(iter(types or graph.edge_types), None)


def split_seeds(graph: Graph, type: str, split: str | None) -> dict[str, str | None]:
    """The attributes from which a loader takes a split's seeds, labels and times."""
    names = {"seeds": links_mask(str(split)), "labels": LABEL, "times": TIME}
    return {key: name if (type, name) in graph._stored else None for key, name in names.items()}
