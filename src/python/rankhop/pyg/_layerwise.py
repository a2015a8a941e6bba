"""Running one of PyG's models on only the rows that each layer needs."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.nn import GCNConv
from torch_geometric.nn.models.basic_gnn import BasicGNN

from .._schema import end_types
from . import _convs
from ._blocks import Block, blocks_of_type, sampled
from ._convert import pyg_type
from ._gcn_norm import gcn_norm
from ._models import check_model, check_norms


class Layer(NamedTuple):
    """What one layer takes, besides its rows."""

    number: int
    block: Block
    values: _convs.EdgeValues
    use_kernel: bool


class Layerwise(torch.nn.Module):
    """PyG's GraphSAGE, GCN, GAT or GIN, computing each layer only where the next one needs it.

    It has the model's own parameters, and gives the model's outputs and gradients for the seeds.
    x, edge_weight and edge_attr name the fields that it reads. A GCN uses the edges' weights if the
    batch has them, and a GAT needs their attributes if it has an edge_dim; None leaves them unread.
    """

    def __init__(
        self,
        model: BasicGNN,
        *,
        x: str = "x",
        edge_weight: str | None = "edge_weight",
        edge_attr: str | None = "edge_attr",
    ) -> None:
        super().__init__()
        check_model(model)
        self.model = model
        self.training = model.training
        self._x, self._edge_weight, self._edge_attr = x, edge_weight, edge_attr
        #: Whether the last batch had weights, so that infer() does as training did.
        self._had_weights: bool | None = None
        #: Whether the last batch came with rows of the caller's, which infer() cannot make.
        self._had_rows = False

    def forward(self, batch: Any, x: Tensor | None = None) -> Tensor:
        """The rows of the seeds; for links, of their ends, which edge_label_index points to.

        x has a row for each node of the batch, and takes the place of its field.
        """
        x, layers = self._prepare(batch, x)
        earlier = []
        for layer in layers:
            x = self._run(layer, x)
            if hasattr(self.model, "jk"):
                earlier.append(x[: layers[-1].block.num_targets])
        return self._finish(x, earlier)

    @torch.compiler.disable
    def _prepare(self, batch: Any, x: Tensor | None) -> tuple[Tensor, list[Layer]]:
        names = list(sampled(batch)["layouts"])
        if len(names) != 1 or len(set(end_types(names[0]))) != 1:
            raise ValueError(
                f"Layerwise needs one edge type, from a node type to itself, but the batch has "
                f"{', '.join(names)}; write the model's loop over blocks(batch)"
            )
        check_model(self.model)  # It may have been changed since.
        check_norms(self.model)
        blocks = blocks_of_type(batch, names[0])
        if len(blocks) != self.model.num_layers:
            raise ValueError(
                f"the model has {self.model.num_layers} layers, but the batch has {len(blocks)} "
                "hops; give num_neighbors a number for each layer"
            )
        self._had_weights = self._edge_weight in _stores(batch, names[0])[1]
        self._had_rows = x is not None
        return self._inputs(batch, names[0], self._x if x is None else x, dict(enumerate(blocks)))

    def _inputs(
        self, batch: Any, edge_type: str, x: Tensor | str, blocks: dict[int, Block]
    ) -> tuple[Tensor, list[Layer]]:
        """The input rows, and a Layer for each of the numbered blocks."""
        nodes, edges = _stores(batch, edge_type)
        dtype = next(self.model.convs.parameters()).dtype
        count = next(iter(blocks.values())).num_sources
        rows = _rows(nodes, x, count, "x").to(dtype)
        layers, known = [], {}
        for number, block in blocks.items():
            conv = self.model.convs[number]
            settings = tuple(
                getattr(conv, name, None)
                for name in ("normalize", "add_self_loops", "improved", "edge_dim")
            )
            if settings not in known:
                values = self._edge_values(conv, nodes, edges, sampled(batch))
                of_edges, of_loops = (each if each is None else each.to(dtype) for each in values)
                known[settings] = of_edges, of_loops
            layers.append(Layer(number, block, known[settings], _convs.has_kernel(conv)))
        return rows, layers

    def _edge_values(
        self, conv: Any, nodes: Any, edges: Any, notes: dict[str, Any]
    ) -> _convs.EdgeValues:
        count, name = edges.edge_index.shape[1], self._edge_weight
        if getattr(conv, "edge_dim", None) is not None and self._edge_attr is not None:
            return _rows(edges, self._edge_attr, count, "edge_attr"), None
        if type(conv) is not GCNConv:
            return None, None
        if name == "edge_weight" and name not in edges:
            name = None
        weights = None if name is None else _rows(edges, name, count, "edge_weight").view(count)
        if not conv.normalize:
            return weights, None
        has_degrees, degree_weight = notes["degrees"]
        if has_degrees and degree_weight != name:
            raise ValueError(
                f"the model weighs edges by {name!r}, but the batch's degrees by "
                f"{degree_weight!r}; give the loader's degree_weight_attr and "
                "Layerwise's edge_weight the same name, and put it in attrs"
            )
        degrees = edges.degrees if has_degrees else None
        return gcn_norm(conv, edges.edge_index, weights, nodes.n_id, degrees)

    def _run(self, layer: Layer, x: Tensor) -> Tensor:
        """One turn of the loop in BasicGNN.forward()."""
        model = self.model
        conv, norm, act = model.convs[layer.number], model.norms[layer.number], model.act
        is_output = layer.number == model.num_layers - 1 and model.jk_mode is None
        only_relu = not is_output and type(act) is torch.nn.ReLU and type(norm) is torch.nn.Identity
        only_relu = only_relu and not (_convs.has_hooks(act) or _convs.has_hooks(norm))
        x = _convs.run(conv, x, layer.block, layer.values, layer.use_kernel, only_relu)
        if layer.block.num_edges == 0 and torch.is_grad_enabled():
            # PyG passes over some parameters then, and DDP would wait for their gradients.
            x = x + sum(each.flatten()[:0].sum().to(x.dtype) for each in conv.parameters())
        if is_output or only_relu:
            return x if is_output else model.dropout(x)
        if act is not None and model.act_first:
            x = act(x)
        x = norm(x)
        if act is not None and not model.act_first:
            x = act(x)
        return model.dropout(x)

    def _finish(self, x: Tensor, earlier: list[Tensor]) -> Tensor:
        x = self.model.jk(earlier) if hasattr(self.model, "jk") else x
        return self.model.lin(x) if hasattr(self.model, "lin") else x


def _stores(batch: Any, edge_type: str) -> tuple[Any, Any]:
    """Those of the nodes and of the edges."""
    if isinstance(batch, HeteroData):
        return batch[end_types(edge_type)[0]], batch[pyg_type(edge_type)]
    return batch, batch


def _rows(store: Any, given: Tensor | str, count: int, option: str) -> Tensor:
    """A field or a tensor, as a matrix."""
    if isinstance(given, str) and given not in store:
        raise KeyError(
            f"the batch has no field {given!r}; put it in the loader's attrs, or name another in "
            f"Layerwise's {option}"
        )
    rows = store[given] if isinstance(given, str) else given
    if rows.dim() not in (1, 2) or len(rows) != count:
        raise ValueError(f"{option} must be {count} rows of numbers, not {tuple(rows.shape)}")
    return rows if rows.dim() == 2 else rows[:, None]
