"""The weights that GCNConv gives to a batch's edges, by the rules of PyG's gcn_norm."""

import torch
from torch import Tensor
from torch_geometric.nn import GCNConv


def gcn_norm(
    conv: GCNConv, edge_index: Tensor, weights: Tensor | None, n_id: Tensor, degrees: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The weight of each edge, and of the loop that is added to each node, if any is.

    degrees are the whole graph's, as a batch carries them. Each target's sampled edges are then
    scaled up to the weight of all its edges, so that a sample estimates the whole sum.
    """
    sources, targets = edge_index
    fill = 2.0 if conv.improved and weights is not None else 1.0  # PyG's own exception.
    if weights is None:
        weights = torch.ones(len(sources), device=n_id.device)
    weights = weights.to(torch.promote_types(conv.lin.weight.dtype, torch.float32))
    loops = None
    if conv.add_self_loops:
        # Where a seed is repeated, a loop of the graph joins two places in the batch.
        is_loop = sources == targets if degrees is None else n_id[sources] == n_id[targets]
        if degrees is None:
            loops = _last_loops(targets, is_loop, weights, len(n_id), fill)
        else:
            loops = degrees[:, 2].nan_to_num(fill).to(weights.dtype)
        weights = weights.masked_fill(is_loop, 0)

    totals = weights.new_zeros(len(n_id)).scatter_add(0, targets, weights)
    if degrees is not None:
        whole = (degrees[:, 0] if conv.add_self_loops else degrees[:, :2].sum(dim=1)).to(totals)
        scales = whole / totals.masked_fill(totals == 0, torch.inf)
        weights, totals = weights * scales.masked_fill(totals == 0, 1)[targets], whole
    roots = (totals if loops is None else totals + loops).rsqrt()
    roots = roots.masked_fill(roots.isinf(), 0)
    weights = roots.index_select(0, sources) * weights * roots.index_select(0, targets)
    return weights, None if loops is None else loops * roots * roots


def _last_loops(
    targets: Tensor, is_loop: Tensor, weights: Tensor, count: int, fill: float
) -> Tensor:
    """Of a node's loops, only the last counts. One that has none gets a loop of weight fill."""
    places = torch.arange(1, len(targets) + 1, device=targets.device) * is_loop
    last = targets.new_zeros(count).scatter_reduce(0, targets, places, "amax")
    return torch.cat([weights.new_full((1,), fill), weights]).index_select(0, last)
