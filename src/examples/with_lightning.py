"""Train GraphSAGE with Lightning, on a data set with x, y and the node sets train and test.

mpirun -n 2 python with_lightning.py DIR

mpirun starts the processes, so Lightning must start none. It learns their places from the world.
"""

import argparse
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GraphSAGE

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader


class WorldEnvironment(LightningEnvironment):
    creates_processes_externally = True

    def __init__(self, world: rankhop.World) -> None:
        super().__init__()
        self.world = world

    def world_size(self) -> int:
        return self.world.size

    def global_rank(self) -> int:
        return self.world.rank

    def local_rank(self) -> int:
        return self.world.local_rank


class Classifier(lightning.LightningModule):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.model = Layerwise(GraphSAGE(features, 64, 2, classes))

    def training_step(self, batch: Any) -> torch.Tensor:
        labels = batch.y[: batch.batch_size].view(-1).long()
        loss = cross_entropy(self.model(batch), labels, reduction="sum")
        return loss * self.trainer.world_size / batch.step_seed_count

    def predict_step(self, batch: Any) -> torch.Tensor:
        return self.model(batch).argmax(dim=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=0.01)


def run(graph: rankhop.Graph, device: torch.device, epochs: int) -> float:
    world = graph.world
    world.init_torch_distributed()
    labels = graph.lookup("y", np.arange(world.rank, graph.num_nodes(), world.size))
    classes = 1 + max(world.all_gather(int(labels.max(initial=0))))
    model = Classifier(*graph.attr("x").row_shape, classes)
    trainer = lightning.Trainer(
        strategy=DDPStrategy(
            cluster_environment=WorldEnvironment(world),
            parallel_devices=[device] * world.local_size,
        ),
        accelerator=device.type,
        devices=world.local_size,
        num_nodes=world.compute_hosts,
        use_distributed_sampler=False,  # The loader deals the seeds.
        max_epochs=epochs,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    options: dict[str, Any] = {"batch_size": 32, "attrs": ["x", "y"], "device": device}
    trainer.fit(model, NeighborLoader(graph, [10, 10], "train", shuffle=True, **options))

    test = NeighborLoader(graph, [-1, -1], "test", **options)
    predictions = test.gather(trainer.predict(model, test)).numpy()
    return float((predictions == graph.lookup("y", graph.node_set("test")).ravel()).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="a data set, from rankhop partition")
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    with rankhop.World() as world:
        gpus = torch.cuda.device_count()
        device = torch.device(f"cuda:{world.local_rank % gpus}" if gpus else "cpu")
        accuracy = run(rankhop.open(args.folder, world), device, args.epochs)
        if world.rank == 0:
            print(f"test accuracy {accuracy:.4f}")


if __name__ == "__main__":
    main()
