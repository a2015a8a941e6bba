"""A batch's edges, as each layer of a model needs them."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

_Array = TypeVar("_Array")

#: An edge type's edges as they were sampled: row pointers, a checksum, and the sources, targets and
#: edges that each hop added. It holds no class of ours, so a saved batch loads without rankhop.
Layout = tuple[Any, list[int], list[int], list[int], list[int]]


@dataclass(frozen=True, eq=False)
class Block(Generic[_Array]):
    """The edges of one layer. Its sources, targets and edges are the first ones of the batch."""

    #: The layer's input rows.
    num_sources: int
    #: 2 x num_edges, a view of the batch's own.
    edge_index: _Array
    #: Target i has the edges from row_ptr[i] to row_ptr[i + 1].
    row_ptr: _Array

    @property
    def num_targets(self) -> int:
        """The layer's output rows."""
        return self.row_ptr.shape[0] - 1  # type: ignore[attr-defined]

    @property
    def num_edges(self) -> int:
        """The edges that end at those."""
        return self.edge_index.shape[1]  # type: ignore[attr-defined]


def checksum(edge_index: Any) -> list[int]:
    """The same for an array and a tensor, on any device."""
    sources, targets = edge_index
    on_cpu = getattr(edge_index, "is_cpu", True)  # GPUs have no product of integer vectors.
    product = sources.dot(targets) if on_cpu else (sources * targets).sum()
    return [*edge_index.sum(1).tolist(), int(product)]


def check_unedited(edge_index: Any, layout: Layout, name: str) -> None:
    """Row pointers describe the edges that were sampled, and no others."""
    _, expected, _, _, edges = layout
    is_same = getattr(edge_index, "shape", None) == (2, sum(edges))
    if is_same and not getattr(edge_index, "is_meta", False):
        targets = edge_index[1]
        is_same = checksum(edge_index) == expected and not (targets[1:] < targets[:-1]).any()
    if not is_same:
        raise ValueError(f"the batch has no blocks, as the edge_index of {name} has been edited")


def layers(edge_index: Any, row_ptr: Any, layout: Layout) -> list[tuple[int, Any, Any]]:
    """The fields of each layer's Block, input layer first."""
    sources, targets, edges = (list(accumulate(counts)) for counts in layout[2:])
    return [
        (sources[hop + 1], edge_index[:, : edges[hop]], row_ptr[: targets[hop] + 1])
        for hop in reversed(range(len(edges)))
    ]


def by_layer(typed: dict[Any, list[Any]]) -> list[dict[Any, Any]]:
    return [dict(zip(typed, layer, strict=True)) for layer in zip(*typed.values(), strict=True)]
