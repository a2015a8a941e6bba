"""The process group, and the examples, which run here on two of the three ranks or on all."""

import copy
import socket

import link_prediction
import movielens
import node_classification
import numpy as np
import pytest
import torch
import torch.distributed as dist
import torch_geometric.loader
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel
from torch.testing import assert_close
from torch_geometric.data import HeteroData
from torch_geometric.nn import GraphSAGE

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader


def on_two_ranks(world, folder, work):
    """work(graph) on two compute ranks, with the third as storage. Every rank gets the result."""
    with rankhop.World(storage_ranks=1) as inner:
        graph = rankhop.open(folder, inner)
        result = inner.serve() if inner.role == "storage" else work(graph)
    return world.all_gather(result)[1]


def test_the_group_holds_the_compute_ranks_until_close(world, homogeneous, shared):
    def work(graph):
        graph.world.init_torch_distributed()
        with pytest.raises(RuntimeError, match="already"):
            graph.world.init_torch_distributed()
        total = torch.tensor(graph.world.rank + 1)
        dist.all_reduce(total)
        return dist.get_world_size(), total.item()

    assert on_two_ranks(world, shared / "homogeneous", work) == (2, 3)
    assert not dist.is_initialized()


def test_the_group_honours_the_master_port(world, monkeypatch):
    with socket.socket() as reserved, rankhop.World() as inner:
        # Bound but not listening, it keeps the port from being given to another process.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        taken = socket.create_server(reserved.getsockname())
        port = world.all_gather(reserved.getsockname()[1])[0]
        monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
        monkeypatch.setenv("MASTER_PORT", str(port))
        with pytest.raises(OSError, match="in use"):
            inner.init_torch_distributed()
        taken.close()
        inner.init_torch_distributed()
        dist.barrier()
        with pytest.raises(OSError, match="in use"):
            socket.create_server(("127.0.0.1", port))
        dist.barrier()


def test_gradients_with_5_1_and_0_seeds_equal_one_processs(homogeneous, shared):
    data, _ = homogeneous
    torch.manual_seed(0)
    model = GraphSAGE(6, 8, 2, 3)
    single = copy.deepcopy(model)
    expected = cross_entropy(single(data.x, data.edge_index)[:6], data.y[:6])
    expected.backward()
    with rankhop.World() as world:
        world.init_torch_distributed()
        graph = rankhop.open(shared / "homogeneous", world)
        seeds = [[0, 1, 2, 3, 4], [5], []][world.rank]
        loader = NeighborLoader(graph, [-1, -1], seeds, batch_size=5, dealing="own")
        still = torch.optim.SGD(model.parameters(), lr=0)
        parallel = DistributedDataParallel(Layerwise(model))
        loss = node_classification.train_epoch(parallel, loader, still, "cpu")
    assert loss == pytest.approx(expected.item())
    for ours, theirs in zip(model.parameters(), single.parameters(), strict=True):
        assert_close(ours.grad, theirs.grad)


def test_the_node_example_learns_cora(world, write, shared, real_data):
    cora = real_data / "cora"
    folder = write("cora", cora, 2)
    out, checkpoint = shared / "logits.npy", shared / "model.pt"

    def run(*flags):
        args = node_classification.parse([str(each) for each in (folder, "--out", out, *flags)])
        return on_two_ranks(world, folder, lambda graph: node_classification.run(graph, args))

    scores = [run("--random-seed", seed) for seed in range(4)]
    run("--random-seed", 4, "--checkpoint", checkpoint, "--epochs", 10)
    scores.append(run("--random-seed", 4, "--checkpoint", checkpoint))
    print("accuracies", scores)
    assert np.mean(scores) >= 0.77

    saved = torch.load(checkpoint)
    assert (saved["loader"]["epoch"], saved["optimizer"]["state"][0]["step"]) == (20, 60)
    model = GraphSAGE(1433, 64, 2, 7).eval()
    model.load_state_dict(saved["model"])
    inputs = map(torch.from_numpy, (np.load(cora / "x.npz")["x"], np.load(cora / "edge_index.npy")))
    assert_close(torch.from_numpy(np.load(out)), model(*inputs), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("example", [node_classification, link_prediction])
@pytest.mark.parametrize("visible", [1, 4])
def test_the_examples_set_a_gpu_that_the_rank_sees(world, monkeypatch, example, visible):
    chosen = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: visible)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    expected = torch.device("cuda", world.local_rank if visible > 1 else 0)
    assert [example.choose_device("cuda", world)] == chosen == [expected]


class PlainScorer(link_prediction.LinkScorer):
    """The example's model, on whole batches."""

    def forward(self, batch):
        rows = self.encode(batch)
        for conv in self.convs:
            rows = conv({name: each.relu() for name, each in rows.items()}, batch.edge_index_dict)
        users, movies = batch[link_prediction.RATES].edge_label_index
        return (rows["user"][users] * rows["movie"][movies]).sum(dim=1)


def auc_with_pygs_loader(arrays, args, ranks):
    data = HeteroData()
    for name, array in arrays.items():
        type, field = name.split(".")
        data[tuple(type.split("__")) if "__" in type else type][field] = torch.from_numpy(array)
    ratings = data[link_prediction.RATES]

    def batches(links):
        mask = ratings[f"{links}_mask"]
        for batch in torch_geometric.loader.LinkNeighborLoader(
            data,
            args.fanout,
            edge_label_index=(link_prediction.RATES, ratings.edge_index[:, mask]),
            edge_label_time=ratings.time[mask] - 1,
            time_attr="time",
            temporal_strategy="last",
            neg_sampling="binary",
            batch_size=args.batch_size * ranks,
            shuffle=links == "train",
        ):
            batch.step_seed_count = len(batch[link_prediction.RATES].input_id)
            yield batch

    torch.manual_seed(args.random_seed)
    model = PlainScorer(*data["movie"].x.shape, args.hidden, len(args.fanout))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(args.epochs):
        link_prediction.train_epoch(model, batches("train"), optimizer, "cpu", 1)
    return link_prediction.auc(
        *torch.cat(link_prediction.predict(model, batches("test"), "cpu")).numpy().T
    )


def test_the_link_example_matches_pygs_loader(world, write, real_data):
    arrays = movielens.read(real_data / "movielens-small")
    flags = [str(write("movielens", arrays, 2)), "--storage-ranks", "1", "--epochs", "1"]
    ours = link_prediction.main(flags)
    theirs = (
        auc_with_pygs_loader(arrays, link_prediction.parse(flags), 2) if world.rank == 0 else None
    )
    (_, theirs), (ours, _), _ = world.all_gather((ours, theirs))
    print("AUC", ours, "with PyG's loader", theirs)
    assert ours > 0.8
    assert ours == pytest.approx(theirs, abs=0.02)
