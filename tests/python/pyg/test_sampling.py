"""Sampling options that PyG's loaders lack, held to what PyG computes from the whole graph."""

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm

import rankhop
import rankhop.pyg

NODES = 12


@pytest.fixture(scope="module")
def loops(world, write):
    """Some nodes have several loops, some have none, and the last has no edges."""
    torch.manual_seed(2)
    ends = torch.cat([torch.randint(NODES - 1, (2, 60)), torch.tensor([[0, 0, 0, 1]] * 2)], dim=1)
    data = Data(edge_index=ends, weight=torch.rand(64).double() + 0.1, num_nodes=NODES)
    return data, rankhop.open(write("loops", data), world)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("add_self_loops", "improved"), [(False, False), (True, False), (True, True)]
)
def test_degrees_give_pygs_normalisation(loops, weighted, add_self_loops, improved):
    data, graph = loops
    name = "weight" if weighted else None
    sampler = rankhop.Sampler(graph, [], degrees=True, degree_weight_attr=name)
    others, own, last = torch.from_numpy(sampler.sample(range(NODES)).degrees).T
    fill = 2 if improved and weighted else 1
    scale = (others + (last.nan_to_num(fill) if add_self_loops else own)) ** -0.5

    weight = data.weight if weighted else None
    _, wanted = gcn_norm(
        data.edge_index, weight, NODES, improved, add_self_loops, dtype=torch.double
    )
    source, target = data.edge_index
    got = scale[source].nan_to_num(posinf=0) * (data.weight if weighted else 1) * scale[target]
    got = got[source != target] if add_self_loops else got
    assert_close(got, wanted[: len(got)])


def test_labor_takes_as_many_edges_from_fewer_nodes(homogeneous):
    def totals(draw):
        options = {"batch_size": 30, "dealing": "own", "draw": draw}
        loader = rankhop.pyg.NeighborLoader(homogeneous[1], [1], torch.arange(30), **options)
        batches = [batch for _ in range(20) for batch in loader]
        return sum(b.num_edges for b in batches), sum(
            len(b.edge_index[0].unique()) for b in batches
        )

    (edges, sources), (labor_edges, labor_sources) = totals("independent"), totals("labor")
    assert labor_edges == edges
    assert labor_sources < 0.9 * sources
    with pytest.raises(ValueError, match="labor"):
        rankhop.pyg.NeighborLoader(homogeneous[1], [1], draw="labor", replace=True)


def test_bfloat16_labels_go_with_negatives(homogeneous):
    data, graph = homogeneous
    labels = torch.tensor([0, 1, 2.5], dtype=torch.bfloat16)
    (batch,) = rankhop.pyg.LinkNeighborLoader(
        graph,
        [2],
        data.edge_index[:, :3],
        labels,
        neg_sampling="binary",
        batch_size=3,
        dealing="own",
    )
    assert_close(batch.edge_label, torch.tensor([1, 2, 3.5, 0, 0, 0], dtype=torch.bfloat16))
