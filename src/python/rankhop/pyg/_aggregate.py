"""Summing the rows of each target's sources: the kernel under every layer that Layerwise runs.

On a CPU, embedding_bag is faster than a sparse product, and several times faster than a gather
and a scatter, as it makes no row for each edge.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ._blocks import Block

_POSITION_BITS = 32


def aggregate(x: Tensor, block: Block, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """For each target, the weighted sum of its sources' rows, and its own row."""
    if weights is not None:
        weights = weights.to(x.dtype)
    learns_weights = weights is not None and weights.requires_grad
    if x.requires_grad and x.is_cpu and not learns_weights and not torch.compiler.is_compiling():
        return _Aggregate.apply(x, block, weights)
    return _sum(x, block.edge_index[0], block.row_ptr, weights), x[: block.num_targets]


def mean_weights(block: Block, dtype: torch.dtype) -> Tensor:
    """Weighting the edges costs less than embedding_bag's own mean, which divides every row."""
    return block.row_ptr.diff().to(dtype).reciprocal().index_select(0, block.edge_index[1])


def _sum(x: Tensor, columns: Tensor, row_ptr: Tensor, weights: Tensor | None) -> Tensor:
    return embedding_bag(columns, x, row_ptr[:-1], mode="sum", per_sample_weights=weights)


class _Aggregate(torch.autograd.Function):
    """The gradient is the same sum over the reversed edges, which writes each row once.

    Left to autograd, the sum and the targets' slice would each fill a matrix of zeros as large as
    x, and the two would then be added.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, block: Block, weights: Tensor | None) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(block.edge_index, weights)
        ctx.num_sources, x = len(x), x.detach()
        return _sum(x, block.edge_index[0], block.row_ptr, weights), x[: block.num_targets]

    @staticmethod
    def backward(ctx: Any, of_sums: Tensor, of_targets: Tensor) -> tuple[Tensor, None, None]:
        (sources, targets), weights = ctx.saved_tensors
        order = _order(sources)
        row_ptr = torch.bincount(sources + 1, minlength=ctx.num_sources + 1).cumsum(0)
        weights = None if weights is None else weights.index_select(0, order)
        gradient = _sum(of_sums.contiguous(), targets.index_select(0, order), row_ptr, weights)
        gradient[: len(of_targets)] += of_targets
        return gradient, None, None


def _order(sources: Tensor) -> Tensor:
    """A stable argsort. NumPy sorts plain integers in vector code, several times faster."""
    keys = sources.numpy().astype(np.uint64) << _POSITION_BITS
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    return torch.from_numpy((keys & (2**_POSITION_BITS - 1)).view(np.int64))
