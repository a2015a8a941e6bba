"""Which models give the same rows a block at a time as on the whole batch."""

import re
from typing import Any

import torch
from torch.nn.modules.batchnorm import _NormBase
from torch_geometric import nn
from torch_geometric.nn.aggr import Aggregation
from torch_geometric.nn.models.basic_gnn import BasicGNN

from ._convs import has_hooks

_CONVS = (nn.SAGEConv, nn.GCNConv, nn.GATConv, nn.GATv2Conv, nn.GINConv)
# The others, such as LSTMAggregation, may read padding up to the batch's largest degree.
_AGGREGATIONS = re.compile(
    "(Attentional|DeepSets|DegreeScaler|Fused|Max|Mean|Median|Min|Mul|Multi|PowerMean|Quantile"
    "|Softmax|Std|Sum|Var|VariancePreserving)Aggregation"
)
# Each normalises a row by itself, or by statistics that check_norms() finds inside it.
_NORMS = (
    "Identity",
    "LayerNorm",
    "RMSNorm",
    "GroupNorm",
    "BatchNorm",
    "BatchNorm1d",
    "SyncBatchNorm",
    "DiffGroupNorm",
)
_INSTEAD = "; write the model's loop over blocks(batch)"


def check_model(model: Any) -> None:
    if not isinstance(model, BasicGNN) or type(model).forward is not BasicGNN.forward:
        raise TypeError(
            f"only the forward() of PyG's GraphSAGE, GCN, GAT and GIN can be run a layer at a "
            f"time, not that of {type(model).__name__}{_INSTEAD}"
        )
    if has_hooks(model):
        raise ValueError("the model's hooks would not be called; put them on the Layerwise")
    for conv in model.convs:
        if cause := _fault(conv):
            raise ValueError(f"{type(conv).__name__} cannot be run on blocks: {cause}")


def _fault(conv: Any) -> str | None:
    if type(conv) not in _CONVS:
        return f"it is none of {', '.join(each.__name__ for each in _CONVS)}{_INSTEAD}"
    if conv.flow != "source_to_target":
        return f"with flow={conv.flow!r}, messages go away from the seeds"
    if type(conv) is nn.GCNConv and conv.cached:
        return "with cached=True, it would use one batch's edges for all"
    if type(conv) is nn.GCNConv and has_hooks(conv):
        return "it takes no pair of inputs, so its hooks would not be called"
    for each in conv.aggr_module.modules():
        name = type(each).__name__
        if isinstance(each, Aggregation) and not _AGGREGATIONS.fullmatch(name):
            return f"the result of its aggr, {name}, may depend on the whole batch"
    return None


def check_norms(model: BasicGNN, training: bool | None = None) -> None:
    """Refuse statistics over the batch, as a block has only some of its rows.

    training is the mode that the model will run in, or None for each module's own.
    """
    for module in model.modules():
        name = type(module).__name__
        if isinstance(module, _NormBase) and module.track_running_stats:
            if module.training if training is None else training:
                raise ValueError(
                    f"{name} takes statistics over the whole batch while training, and a block "
                    "has only some of its rows; use norm='LayerNorm' with "
                    "norm_kwargs={'mode': 'node'}, or put the norm in eval() mode"
                )
        elif isinstance(module, _NormBase) or not _is_by_row(module, module in model.norms):
            raise ValueError(
                f"the norm {module} may take statistics over the whole batch, and a block has only "
                "some of its rows; use norm='LayerNorm' with norm_kwargs={'mode': 'node'}"
            )


def _is_by_row(module: torch.nn.Module, is_norm: bool) -> bool:
    kind = type(module)
    if not is_norm and not kind.__module__.startswith(nn.norm.__name__):
        return True
    is_known = (
        kind.__module__.startswith(("torch.", "torch_geometric.")) and kind.__name__ in _NORMS
    )
    return is_known and getattr(module, "mode", "node") == "node"
