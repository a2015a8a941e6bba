"""GraphSAINT's random-walk sampler, with its normalisation of the loss. A batch is the subgraph
that the walks induce. Run as `mpirun -n 2 python graph_saint.py graph`."""

import sys

import numpy as np
import torch
from torch_geometric.nn import GraphSAGE

import rankhop
from rankhop.pyg import NeighborLoader

LENGTH, COUNTED_EPOCHS = 2, 5


def walk(builder: rankhop.BatchBuilder) -> None:
    places = builder.seeds
    for _ in range(LENGTH):
        places = builder.draw(places, 1).neighbors
        builder.add_nodes(places)


SAMPLING = {"sample_fn": walk, "subgraph": "induced", "batch_size": 256, "shuffle": True}


def loss_weights(graph: rankhop.Graph) -> torch.Tensor:
    """A training node counts for less in each batch, the more batches it is in."""
    visits = np.zeros(graph.num_nodes(), np.float32)
    with rankhop.Loader(graph, attrs=[], random_seed=1, **SAMPLING) as loader:
        for _ in range(COUNTED_EPOCHS):
            for batch in loader:
                visits[batch.n_id] += 1
        batches = COUNTED_EPOCHS * len(loader) * graph.world.size
    train, weights = graph.node_set("train"), np.zeros_like(visits)
    weights[train] = batches / sum(graph.world.all_gather(visits[train])) / len(train)
    return torch.from_numpy(weights)


def train(graph: rankhop.Graph, epochs: int = 20) -> list[float]:
    graph.world.init_torch_distributed()
    torch.manual_seed(0)
    classes = int(graph.lookup("y", graph.node_set("train")).max()) + 1
    model = GraphSAGE(graph.attr("x").row_shape[0], 64, 2, classes, dropout=0.5)
    model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    weights, losses = loss_weights(graph), []
    loader = NeighborLoader(graph, [], attrs=["x", "y"], **SAMPLING)
    for _ in range(epochs):
        total = 0.0
        for batch in loader:
            weight = weights[batch.n_id]
            logits, labels = model(batch.x, batch.edge_index)[weight > 0], batch.y[weight > 0]
            each = torch.nn.functional.cross_entropy(logits, labels.view(-1), reduction="none")
            loss = each @ weight[weight > 0]
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        losses.append(float(np.mean(graph.world.all_gather(total))) / len(loader))
    return losses


if __name__ == "__main__":
    world = rankhop.World()
    for epoch, loss in enumerate(train(rankhop.open(sys.argv[1], world))):
        if world.rank == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")
