"""A model's output for every node of a graph, computed a layer at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GCNConv

from .._ffi import lib
from .._graph import Graph
from .._schema import TypeName, end_types
from ._blocks import blocks_of_type
from ._convert import to_tensor
from ._layerwise import Layerwise, _stores
from ._loaders import NeighborLoader
from ._models import check_norms


@torch.no_grad()
def infer(
    model: torch.nn.Module,
    graph: Graph,
    out: str = "logits",
    *,
    edge_type: TypeName | None = None,
    batch_size: int = 1024,
    split: str | None = None,
) -> None:
    """Compute the model, in eval mode and with every neighbour, for all nodes. Collective.

    model is a Layerwise, or a model that it takes. The rows go to the attribute out, which is
    created unless an earlier call has done so. A GCN takes its degrees from the whole graph. Of
    several edge types, edge_type names the one to follow, and of link splits, split does.
    """
    with graph.world._together(always=True):
        job = _Inference(_unwrap(model), graph, edge_type, batch_size)
        job.options["split"] = split
        job.check_writable(out, job.model.out_channels)
    layers = [f"{out}_layer{number}" for number in range(job.model.num_layers - 1)]
    sources, keeps_all = [job.layerwise._x, *layers], hasattr(job.model, "jk")
    with _evaluating(job.model):
        for number, target in enumerate(layers):
            job.compute(number, sources[number], target, job.model.hidden_channels)
            if number > 0 and not keeps_all:
                graph.drop_attr((job.node_type, sources[number]))
        kept = layers if keeps_all else layers[-1:]
        job.compute(len(layers), sources[-1], out, job.model.out_channels, kept)
    for name in kept:
        graph.drop_attr((job.node_type, name))


def _unwrap(model: Any) -> Layerwise:
    model = getattr(model, "_orig_mod", model)  # From torch.compile.
    if isinstance(model, DistributedDataParallel):
        return _unwrap(model.module)
    return model if isinstance(model, Layerwise) else Layerwise(model)


@contextmanager
def _evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, training in modes.items():
            module.training = training


class _Inference:
    def __init__(
        self, layerwise: Layerwise, graph: Graph, edge_type: TypeName | None, batch_size: int
    ) -> None:
        self.layerwise, self.model, self.graph = layerwise, layerwise.model, graph
        check_norms(self.model, training=False)
        if layerwise._had_rows and layerwise._x == "x":
            raise ValueError(
                "the model was last given rows in place of batch.x, but infer reads an attribute; "
                "name it, as in infer(Layerwise(layerwise.model, x='name'), graph)"
            )
        parameter = next(self.model.parameters())
        self.device, self.dtype = parameter.device, parameter.dtype
        if edge_type is None and len(graph.edge_types) > 1:
            raise ValueError(f"name one of {', '.join(graph.edge_types)} in edge_type")
        self.edge_type = graph._type(lib.RH_EDGE, edge_type)
        source, self.node_type = end_types(self.edge_type)
        if source != self.node_type:
            raise ValueError(f"{self.edge_type} does not join a node type to itself")
        graph.attr((self.node_type, layerwise._x))
        self.options: dict[str, Any] = {"batch_size": batch_size}
        self.edge_attrs = []
        conv, weight = self.model.convs[0], layerwise._edge_weight
        if getattr(conv, "edge_dim", None) is not None and layerwise._edge_attr is not None:
            self.edge_attrs.append((self.edge_type, layerwise._edge_attr))
        if type(conv) is GCNConv:
            is_stored = any((a.type, a.name) == (self.edge_type, weight) for a in graph.attrs)
            if weight == "edge_weight" and (layerwise._had_weights is False or not is_stored):
                weight = None
            if weight is not None:
                self.edge_attrs.append((self.edge_type, weight))
            if conv.normalize:
                self.options |= {"degrees": True, "degree_weight_attr": weight}

    def check_writable(self, name: str, width: int) -> bool:
        """Whether the attribute is there already, from an earlier call."""
        try:
            attr = self.graph.attr((self.node_type, name))
        except KeyError:
            return False
        if attr in self.graph.attrs or attr.row_shape != (width,) or name == self.layerwise._x:
            raise FileExistsError(f"{attr.type}.{name} holds other rows; choose another out")
        return True

    def compute(
        self, number: int, source: str, target: str, width: int, earlier: list[str] | None = None
    ) -> None:
        """Run one layer for all nodes. The last is given the earlier layers that are kept."""
        graph, world = self.graph, self.graph.world
        with world._together(always=True):
            exists = self.check_writable(target, width)
        if not exists:
            graph.create_attr(target, width, self.dtype, self.node_type)
        fanout = {None: [0], self.edge_type: [-1]}
        attrs = [(self.node_type, source), *self.edge_attrs]
        joined = earlier if earlier and hasattr(self.model, "jk") else []
        seeds = (self.node_type, None)
        with NeighborLoader(graph, fanout, seeds, attrs=attrs, **self.options) as loader:
            for batch in loader:
                nodes, _ = _stores(batch, self.edge_type)
                ids = nodes.n_id[: nodes.batch_size]
                others = [to_tensor(graph.lookup((self.node_type, name), ids)) for name in joined]
                with world._together():
                    rows = self._run(number, batch.to(self.device), source)
                    if earlier is not None:
                        others = [each.to(self.device) for each in others]
                        rows = self.layerwise._finish(rows, [*others, rows])
                graph.put((self.node_type, target), ids, rows)
        world.barrier()  # Where requests are independent, the rows are not all written until then.

    def _run(self, number: int, batch: Any, source: str) -> torch.Tensor:
        (block,) = blocks_of_type(batch, self.edge_type)
        x, (layer,) = self.layerwise._inputs(batch, self.edge_type, source, {number: block})
        return self.layerwise._run(layer, x)
