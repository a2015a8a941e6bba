"""Batches of anchors with their labels, as in GiGL's DistABLPLoader."""

from typing import Any

from .._graph import Graph
from .._plan import label_type
from .._schema import TypeName, end_types
from ._loaders import NeighborLoader


class AnchorLoader(NeighborLoader):
    """A NeighborLoader whose seeds are anchors, each with its labels. Collective.

    An anchor's out-edges of positive_type are its positives, and those of negative_type its stored
    negatives. Their targets are sampled around as the anchors are, and neither type carries
    messages. batch[positive_type].edge_label_index has a column for each positive: the anchor's
    row, and then the target's. label_id has its edge id. max_positives and max_negatives limit an
    anchor to a random subset.
    """

    def __init__(
        self,
        data: Any,
        num_neighbors: Any,
        input_nodes: Any = None,
        *,
        positive_type: TypeName,
        negative_type: TypeName | None = None,
        max_positives: int | None = None,
        max_negatives: int | None = None,
        **kwargs: Any,
    ) -> None:
        self._positive_type = positive_type
        kwargs.update(positive_type=positive_type, negative_type=negative_type)
        kwargs.update(max_positives=max_positives, max_negatives=max_negatives)
        super().__init__(data, num_neighbors, input_nodes, **kwargs)

    def _nodes(self, graph: Graph, nodes: Any, times: Any, node_type: Any = None) -> dict[str, Any]:
        """Anchors whose type is not given have the one at which their labels start."""
        positives = label_type(graph, "positive_type", self._positive_type)
        if positives is None:
            raise TypeError("positive_type must be one edge type, not None")
        return super()._nodes(graph, nodes, times, end_types(positives)[0])
