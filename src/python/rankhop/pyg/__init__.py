"""PyG's loaders and stores over a rankhop graph."""

try:
    import torch_geometric  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError("rankhop.pyg needs PyG: pip install 'torch<2.16' torch_geometric") from error

from ._anchors import AnchorLoader
from ._blocks import Block, blocks
from ._graph_loader import DataLoader
from ._infer import infer
from ._layerwise import Layerwise
from ._loaders import LinkNeighborLoader, NeighborLoader
from ._stores import FeatureStore, GraphStore

__all__ = [
    "AnchorLoader",
    "Block",
    "DataLoader",
    "FeatureStore",
    "GraphStore",
    "Layerwise",
    "LinkNeighborLoader",
    "NeighborLoader",
    "blocks",
    "infer",
]
