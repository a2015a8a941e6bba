"""Train GraphSAGE until a scheduler's warning, SIGUSR1. The next run goes on from that very step.

mpirun -n 2 python resumable.py DIR CHECKPOINT [EPOCHS]

A run that finishes writes CHECKPOINT.done, with the model's weights.
"""

import os
import signal
import sys

import torch
from torch_geometric.nn import GraphSAGE

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader


def save(state: object, path: str, world: rankhop.World) -> None:
    """A kill while saving leaves the file as it was."""
    if world.rank == 0:
        torch.save(state, f"{path}.tmp")
        os.replace(f"{path}.tmp", path)
    world.barrier()


def train(graph: rankhop.Graph, checkpoint: str, epochs: int, warnings: list[int]) -> None:
    world = graph.world
    world.init_torch_distributed()
    torch.manual_seed(0)
    labels = graph.lookup("y", range(world.rank, graph.num_nodes(), world.size))
    classes = 1 + max(world.all_gather(int(labels.max(initial=0))))
    model = GraphSAGE(*graph.attr("x").row_shape, 64, 2, classes)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = NeighborLoader(graph, [10, 10], "train", batch_size=64, shuffle=True, attrs=["x", "y"])
    saved = {"model": model, "optimizer": optimizer, "loader": loader}
    if os.path.exists(checkpoint):
        for name, state in torch.load(checkpoint, weights_only=True).items():
            saved[name].load_state_dict(state)

    parallel = torch.nn.parallel.DistributedDataParallel(Layerwise(model))
    for _ in range(loader.epoch, epochs):
        for batch in loader:
            labels = batch.y[: batch.batch_size]
            loss = torch.nn.functional.cross_entropy(parallel(batch), labels, reduction="sum")
            optimizer.zero_grad()
            (loss * world.size / batch.step_seed_count).backward()
            optimizer.step()
            # The signal reaches ranks at different moments, and all must stop at the same step.
            if any(world.all_gather(bool(warnings))):
                save({name: each.state_dict() for name, each in saved.items()}, checkpoint, world)
                return
    save(model.state_dict(), f"{checkpoint}.done", world)


def main(folder: str, checkpoint: str, epochs: str = "20") -> None:
    warnings: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _frame: warnings.append(number))
    with rankhop.World() as world:
        train(rankhop.open(folder, world), checkpoint, int(epochs), warnings)


if __name__ == "__main__":
    main(*sys.argv[1:])
