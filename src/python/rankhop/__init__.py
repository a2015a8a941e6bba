"""Mini-batches for graph neural networks, from a graph spread over MPI ranks.

A method is local unless it says Collective: then every compute rank calls it, and an error on one
is raised on all. In a world whose requests are independent, lookups, queries and sampling are
local too. PyG's loaders are in rankhop.pyg, and embeddings in rankhop.nn and rankhop.optim.
"""

import importlib as _importlib
import typing as _typing

from ._arrays import bfloat16
from ._batch import Batch, blocks
from ._batch_builder import BatchBuilder, Drawn
from ._blocks import Block
from ._builder import Builder
from ._ffi import library_version as _library_version
from ._from_data import from_data
from ._future import Future
from ._graph import Graph
from ._graph import open_graph as open
from ._graph_loader import GraphLoader
from ._import_dgl import import_dgl
from ._import_pyg import import_pyg
from ._loader import Loader
from ._partition import partition, update
from ._partition_graphs import partition_graphs
from ._sampler import Sampler
from ._schema import Attr
from ._tables import Table, partition_tables
from ._world import Summary, World

__version__ = _library_version

__all__ = [
    "Attr",
    "Batch",
    "BatchBuilder",
    "Block",
    "Builder",
    "Drawn",
    "Future",
    "Graph",
    "GraphLoader",
    "Loader",
    "Sampler",
    "Summary",
    "Table",
    "World",
    "bfloat16",
    "blocks",
    "from_data",
    "import_dgl",
    "import_pyg",
    "open",
    "partition",
    "partition_graphs",
    "partition_tables",
    "update",
]

if _typing.TYPE_CHECKING:
    from . import nn as nn
    from . import optim as optim
else:

    def __getattr__(name: str) -> object:
        """These two need torch, so they are imported on first use."""
        if name in ("nn", "optim"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
