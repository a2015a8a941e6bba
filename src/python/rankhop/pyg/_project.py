"""SAGEConv's two matrix products, its bias and a ReLU, as one step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

_CHUNK_VALUES = 2**18  # Of the output, for each thread.
_CACHE_LINE = 64


def project(sums: Tensor, targets: Tensor, left: Any, right: Any | None, with_relu: bool) -> Tensor:
    """left(sums) + right(targets), for two linear maps of which only left may have a bias."""
    is_plain = not torch.compiler.is_compiling() and sums.is_cpu and sums.dtype == torch.float32
    # The product of no rows tells whether autocast is on.
    if is_plain and right is not None and linear(sums[:0], left.weight).dtype == sums.dtype:
        return _Project.apply(sums, targets, left.weight, right.weight, left.bias, with_relu)
    out = linear(sums, left.weight, left.bias)
    if right is not None:  # Autocast passes over what works in place.
        out.addmm_(targets.to(out.dtype), right.weight.to(out.dtype).t())
    return out.relu_() if with_relu else out


def _chunks(*matrices: Tensor) -> Any:
    rows = max(_CHUNK_VALUES // matrices[0].shape[1], 1) * torch.get_num_threads()
    return zip(*(each.split(rows) for each in matrices), strict=True)


def _empty(rows: int, columns: int) -> Tensor:
    """NumPy asks for huge pages, which cost less to fault in and to gather from."""
    memory = np.empty(rows * columns + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return torch.from_numpy(memory[start : start + rows * columns].reshape(rows, columns))


class _Project(torch.autograd.Function):
    """Each chunk of rows goes through all the steps while it is in the processor's cache."""

    @staticmethod
    def forward(
        ctx: Any,
        sums: Tensor,
        targets: Tensor,
        left: Tensor,
        right: Tensor,
        bias: Tensor | None,
        with_relu: bool,
    ) -> Tensor:
        out = _empty(len(sums), len(left))
        left_t, right_t = left.t().contiguous(), right.t().contiguous()
        start = left.new_zeros(len(left)) if bias is None else bias
        for rows, of_sums, of_targets in _chunks(out, sums, targets):
            torch.addmm(start, of_sums, left_t, out=rows).addmm_(of_targets, right_t)
            if with_relu:
                rows.relu_()
        ctx.save_for_backward(sums, targets, left, right, out if with_relu else None)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums, targets, left, right, out = ctx.saved_tensors
        needed = ctx.needs_input_grad
        if torch.is_grad_enabled():  # With create_graph, this is differentiated in its turn.
            rows = gradient if out is None else gradient * (out > 0)
            of_weights = rows.t() @ sums, rows.t() @ targets
            return rows @ left, rows @ right, *of_weights, rows.sum(0) if needed[4] else None, None
        inputs = [_empty(len(x), x.shape[1] * needed[i]) for i, x in enumerate((sums, targets))]
        weights, bias = [torch.zeros_like(left), torch.zeros_like(right)], left.new_zeros(len(left))
        matrices = (gradient, gradient if out is None else out, sums, targets, *inputs)
        for rows, outputs, *chunks in _chunks(*matrices):
            rows = rows if out is None else torch.ops.aten.threshold_backward(rows, outputs, 0)
            bias += rows.sum(dim=0)
            for i, weight in enumerate((left, right)):
                weights[i].addmm_(rows.t(), chunks[i])
                if needed[i]:
                    torch.mm(rows, weight, out=chunks[2 + i])
        found = (*inputs, *weights, bias, None)
        return tuple(each if wanted else None for each, wanted in zip(found, needed, strict=True))
