import plain
import pytest
import torch
from torch_geometric.data import Data, HeteroData

import rankhop


def make_homogeneous():
    torch.manual_seed(0)
    return Data(
        x=torch.randn(plain.NODES, 6),
        y=torch.randint(3, (plain.NODES,)),
        half=torch.randn(plain.NODES, 2).bfloat16(),
        time=torch.randperm(plain.NODES),
        train_mask=torch.rand(plain.NODES) < 0.3,
        # Without repeated edges, whose order in time would be a tie.
        edge_index=torch.randperm(plain.NODES**2)[:200].expand(2, -1)
        // torch.tensor([[1], [60]])
        % 60,
        edge_attr=torch.randn(200, 2),
        edge_time=torch.randperm(200),
        weight=torch.rand(200) + 0.1,
    )


def make_heterogeneous():
    torch.manual_seed(1)
    data = HeteroData()
    counts = {"user": 40, "item": 25}
    for name, count in counts.items():
        data[name].x = torch.randn(count, 6)
        data[name].time = torch.randperm(count)
    data["user"].train_mask = torch.rand(40) < 0.4
    data["shop"].num_nodes = 3
    data["shop"].time = torch.arange(3)
    for source, relation, target in map(
        str.split, ["user buys item", "item sold user", "user knows user"]
    ):
        pairs = torch.randperm(counts[source] * counts[target])[:80]
        store = data[source, relation, target]
        store.edge_index = torch.stack([pairs // counts[target], pairs % counts[target]])
        store.edge_time = torch.randperm(80)
        store.weight = torch.rand(80) + 0.1
    return data


@pytest.fixture(scope="session")
def homogeneous(world, write):
    """A Data, and the same as a rankhop graph."""
    data = make_homogeneous()
    return data, rankhop.open(write("homogeneous", data), world)


@pytest.fixture(scope="session")
def heterogeneous(world, write):
    data = make_heterogeneous()
    return data, rankhop.open(write("heterogeneous", data), world)


@pytest.fixture(params=["homogeneous", "heterogeneous"])
def either(request):
    return request.getfixturevalue(request.param)
