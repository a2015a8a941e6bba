"""Blocks of Data and HeteroData batches."""

import warnings
from functools import cached_property
from typing import Any

import torch
from torch_geometric.data import HeteroData

from .. import _blocks
from ._convert import pyg_type, store_of


class Block(_blocks.Block[torch.Tensor]):
    """The edges of one layer. Its sources, targets and edges are the first ones of the batch."""

    @cached_property
    def adj_t(self) -> torch.Tensor:
        """A sparse CSR tensor of ones, num_targets x num_sources.

        Parallel edges stay separate entries. That is right for SAGEConv and GINConv, but GATConv
        merges them, so give it edge_index.
        """
        sources = self.edge_index[0]
        ones = torch.ones(self.num_edges, device=sources.device)
        size = (self.num_targets, self.num_sources)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(
                self.row_ptr, sources, ones, size, device=sources.device, check_invariants=False
            )


def sampled(batch: Any) -> dict[str, Any]:
    """What to_data() noted of the batch."""
    notes = getattr(batch, "_rankhop", None)
    if notes is None:
        raise TypeError(
            f"blocks need a batch from a loader of rankhop.pyg, and this {type(batch).__name__} "
            "is not one"
        )
    if notes["no_blocks"]:
        raise ValueError(notes["no_blocks"])
    return notes


def _stamp(tensor: torch.Tensor) -> tuple[int, int] | None:
    """What changes when a tensor is written to or copied. Under inference_mode, nothing does."""
    return None if tensor.is_inference() else (tensor.data_ptr(), tensor._version)


def note_delivered(batch: Any) -> None:
    """Let blocks know the edges as unedited without their checksum, which waits for a device."""
    edges = {name: store_of(batch, name).edge_index for name in batch._rankhop["layouts"]}
    batch._rankhop["delivered"] = {name: (each, _stamp(each)) for name, each in edges.items()}


def blocks_of_type(batch: Any, name: str) -> list[Block]:
    layout = sampled(batch)["layouts"][name]
    store = batch
    if isinstance(batch, HeteroData):
        store = batch[pyg_type(name)] if pyg_type(name) in batch.edge_types else None
    edge_index: Any = getattr(store, "edge_index", None)
    delivered, stamp = sampled(batch).get("delivered", {}).get(name, (None, None))
    if stamp is None or edge_index is not delivered or _stamp(edge_index) != stamp:
        _blocks.check_unedited(edge_index, layout, name)
    row_ptr = layout[0].to(edge_index.device)
    return [Block(*fields) for fields in _blocks.layers(edge_index, row_ptr, layout)]


@torch.compiler.disable
def blocks(batch: Any) -> list[Any]:
    """A Block for each layer of a model, input layer first, on the device of the batch's edges.

    For a HeteroData, each layer has a dict of Blocks by edge type.
    """
    typed = {pyg_type(name): blocks_of_type(batch, name) for name in sampled(batch)["layouts"]}
    return _blocks.by_layer(typed) if isinstance(batch, HeteroData) else typed.popitem()[1]
