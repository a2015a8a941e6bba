"""PyG's convolutions on a block: from the rows of its sources, those of its targets.

Rows are summed before they are projected, since a block has far fewer targets than sources, and the
sum of the input features needs no gradient. An option with no such kernel, and a layer with hooks,
goes through PyG's own bipartite call.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import dropout, leaky_relu, linear, normalize
from torch_geometric.nn import GATConv, GCNConv, GINConv, Linear, SAGEConv
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation
from torch_geometric.utils import scatter

from ._aggregate import aggregate, mean_weights
from ._blocks import Block
from ._project import project

#: For GCNConv, the weight of each edge and of each node's added loop; for GATConv, the edges'
#: attributes. They cover the whole batch, and a block takes the first ones.
EdgeValues = tuple[Tensor | None, Tensor | None]

# Summing a head's input beats projecting every source, until the input is this many times wider.
_WIDEST_SUMMED_INPUT = 4


def has_hooks(module: torch.nn.Module) -> bool:
    """Its own or MessagePassing's. A lazy layer has one until it has seen its input."""
    kinds = ("ward_hooks", "ward_pre_hooks")
    return any(hooks for name, hooks in vars(module).items() if name.endswith(kinds))


def has_kernel(conv: Any) -> bool:
    """Whether its weights can be used directly, without calling it or its linear maps."""
    kind, aggregation = type(conv), type(conv.aggr_module)
    if has_hooks(conv) or has_hooks(conv.aggr_module) or conv.explain:
        return False
    if kind in (SAGEConv, GCNConv, GATConv):
        maps = [each for each in conv.children() if each is not conv.aggr_module]
        if any(type(each) is not Linear or has_hooks(each) for each in maps):
            return False
    if kind in (SAGEConv, GINConv):
        return aggregation in (SumAggregation, MeanAggregation)
    return kind in (GCNConv, GATConv) and aggregation is SumAggregation


def run(
    conv: Any, x: Tensor, block: Block, values: EdgeValues, use_kernel: bool, with_relu: bool
) -> Tensor:
    """A ReLU that follows is done here, as the kernels can spare the matrix that it would take."""
    edges = None if values[0] is None else values[0][: block.num_edges]
    loops = None if values[1] is None else values[1][: block.num_targets]
    if use_kernel and type(conv) is SAGEConv:
        return _sage(conv, x, block, with_relu)
    if use_kernel and type(conv) is GCNConv:
        return _gcn(conv, x, block, edges, loops, with_relu)
    if use_kernel:
        out = _gat(conv, x, block, edges) if type(conv) is GATConv else _gin(conv, x, block)
    elif type(conv) is GCNConv:
        out = _propagate_gcn(conv, x, block, edges, loops)
    else:
        attrs = {} if edges is None else {"edge_attr": edges}
        out = conv((x, x[: block.num_targets]), block.edge_index, **attrs)
    return out.relu() if with_relu else out


def _sum_or_mean(conv: Any, x: Tensor, block: Block) -> tuple[Tensor, Tensor]:
    is_mean = type(conv.aggr_module) is MeanAggregation
    return aggregate(x, block, mean_weights(block, x.dtype) if is_mean else None)


def _sage(conv: SAGEConv, x: Tensor, block: Block, with_relu: bool) -> Tensor:
    if conv.project:
        sums, targets = _sum_or_mean(conv, conv.lin(x).relu(), block)[0], x[: block.num_targets]
    else:
        sums, targets = _sum_or_mean(conv, x, block)
    right = conv.lin_r if conv.root_weight else None
    out = project(sums, targets, conv.lin_l, right, with_relu and not conv.normalize)
    if not conv.normalize:
        return out
    return normalize(out, dim=-1).relu() if with_relu else normalize(out, dim=-1)


def _gin(conv: GINConv, x: Tensor, block: Block) -> Tensor:
    sums, targets = _sum_or_mean(conv, x, block)
    return conv.nn(torch.addcmul(sums, 1 + conv.eps, targets))


def _gcn(
    conv: GCNConv,
    x: Tensor,
    block: Block,
    edges: Tensor | None,
    loops: Tensor | None,
    with_relu: bool,
) -> Tensor:
    sums, targets = aggregate(x, block, edges)
    if loops is not None:
        sums = torch.addcmul(sums, loops[:, None], targets)
    out = conv.lin(sums).to(conv.lin.weight.dtype)
    out = out if conv.bias is None else out.add_(conv.bias)
    return out.relu_() if with_relu else out


def _propagate_gcn(
    conv: GCNConv, x: Tensor, block: Block, edges: Tensor | None, loops: Tensor | None
) -> Tensor:
    """GCNConv takes no pair of inputs, so this does what its forward() does."""
    edge_index = block.edge_index
    if edges is not None and loops is not None:
        kept = edge_index[0] != edge_index[1]
        nodes = torch.arange(block.num_targets, device=x.device)
        edge_index = torch.cat([edge_index[:, kept], nodes.expand(2, -1)], dim=1)
        edges = torch.cat([edges[kept], loops])
    size = (len(x), block.num_targets)
    out = conv.propagate(edge_index, x=conv.lin(x), edge_weight=edges, size=size)
    return out if conv.bias is None else out + conv.bias


def _gat(conv: GATConv, x: Tensor, block: Block, edge_attr: Tensor | None) -> Tensor:
    weights = (conv.lin or conv.lin_src).weight.view(conv.heads, conv.out_channels, -1)
    edges, loops = _attention(conv, x, block, edge_attr)
    sums_first = x.shape[1] <= _WIDEST_SUMMED_INPUT * conv.out_channels
    heads = []
    for head, weight in enumerate(weights):
        sums, targets = aggregate(x if sums_first else linear(x, weight), block, edges[:, head])
        if loops is not None:
            sums = torch.addcmul(sums, loops[:, head, None], targets)
        heads.append(linear(sums, weight) if sums_first else sums)
    out = torch.cat(heads, dim=1) if conv.concat else torch.stack(heads).mean(dim=0)
    out = out.to(weights.dtype)
    if getattr(conv, "res", None) is not None:
        out = out + conv.res(x[: block.num_targets])
    return out if conv.bias is None else out + conv.bias


def _attention(
    conv: GATConv, x: Tensor, block: Block, edge_attr: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """Each head's weight for each edge, and for the loop that is added to each target."""

    def score(rows: Tensor, lin: Linear, attention: Tensor) -> Tensor:
        weights = lin.weight.view(conv.heads, conv.out_channels, -1)
        return linear(rows, (weights * attention[0, :, :, None]).sum(dim=1)).to(weights.dtype)

    (sources, targets), count = block.edge_index, block.num_targets
    as_source = score(x, conv.lin or conv.lin_src, conv.att_src)
    as_target = score(x[:count], conv.lin or conv.lin_dst, conv.att_dst)
    edges = as_source.index_select(0, sources) + as_target.index_select(0, targets)
    loops = as_source[:count] + as_target
    if edge_attr is not None:
        edges = edges + score(edge_attr, conv.lin_edge, conv.att_edge)
        if conv.add_self_loops:
            loops = loops + score(_loop_attr(conv, block, edge_attr), conv.lin_edge, conv.att_edge)
    edges, loops = leaky_relu(edges, conv.negative_slope), leaky_relu(loops, conv.negative_slope)
    if conv.add_self_loops:  # They take the place of the loops that were sampled.
        edges = edges.masked_fill((sources == targets)[:, None], -torch.inf)
    else:
        loops = torch.full_like(loops, torch.finfo(loops.dtype).min)

    index = targets[:, None].expand_as(edges)
    peaks = loops.detach().scatter_reduce(0, index, edges.detach(), "amax")
    edges, loops = (edges - peaks.index_select(0, targets)).exp(), (loops - peaks).exp()
    totals = loops.scatter_add(0, index, edges)
    edges = dropout(edges / totals.index_select(0, targets), conv.dropout, conv.training)
    loops = dropout(loops / totals, conv.dropout, conv.training)
    return edges, loops if conv.add_self_loops else None


def _loop_attr(conv: GATConv, block: Block, edge_attr: Tensor) -> Tensor:
    fill, (sources, targets) = conv.fill_value, block.edge_index
    if isinstance(fill, str):  # The loops that were sampled go to a row that is then dropped.
        rows = targets.masked_fill(sources == targets, block.num_targets)
        return scatter(edge_attr, rows, 0, block.num_targets + 1, fill)[:-1]
    fill = torch.as_tensor(1.0 if fill is None else fill).to(edge_attr)
    return fill.expand(block.num_targets, edge_attr.shape[1])
