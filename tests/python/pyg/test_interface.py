"""The rest of what a PyG script does with a loader, a store or its data."""

import logging

import pytest
import torch
import torch_geometric.loader
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.distributed import Partitioner
from torch_geometric.sampler import NegativeSampling

import rankhop
from rankhop.pyg import FeatureStore, GraphStore, LinkNeighborLoader, NeighborLoader


def test_a_loader_behaves_like_pygs(world, homogeneous):
    data, graph = homogeneous

    def doubled(batch):
        batch.x = batch.x * 2
        return batch

    options = {
        "num_workers": 2,
        "prefetch_factor": 3,
        "persistent_workers": True,
        "is_sorted": True,
    }
    with NeighborLoader(
        graph, [2], shuffle=True, transform=doubled, pin_memory=True, **options
    ) as loader:
        assert (len(loader), len(loader.dataset)) == (20, 60)
        first = [batch.n_id[0].item() for batch in loader]
        for batch in loader:
            assert_close(batch.x, data.x[batch.n_id] * 2)
            break
        state = loader.state_dict()
        rest = [batch.n_id[0].item() for batch in loader]
        assert rest != first
        loader.load_state_dict(state)
        assert len(list(loader)) == 19
        loader.set_epoch(0)
        assert [batch.n_id[0].item() for batch in loader] == first


def test_seeds_by_name(heterogeneous):
    data, graph = heterogeneous
    members = int(data["user"].train_mask.sum())
    for seeds, count in [
        ("item", 25),
        (("item", None), 25),
        ("train", members),
        (("user", "train"), members),
    ]:
        loader = NeighborLoader(graph, [1], seeds, batch_size=50)
        assert next(iter(loader)).step_seed_count == len(loader.dataset) == count
    buys = ("user", "buys", "item")
    for links in (buys, (buys, None), "user__buys__item"):
        assert (
            next(iter(LinkNeighborLoader(graph, [1], links, batch_size=80))).step_seed_count == 80
        )


def test_all_edges_with_times_given(homogeneous):
    data, graph = homogeneous
    times = data.edge_time - 1
    (batch,) = LinkNeighborLoader(
        graph, [1], edge_label_time=times, time_attr="edge_time", batch_size=200
    )
    assert_close(batch.n_id[batch.edge_label_index], data.edge_index[:, batch.input_id])
    assert_close(batch.edge_label_time, times[batch.input_id])


@pytest.mark.parametrize(
    ("loader", "options", "kind"),
    [
        (NeighborLoader, {"worker_init_fn": print}, NotImplementedError),
        (NeighborLoader, {"batch_sampler": [[0]], "batch_size": 2}, ValueError),
        (NeighborLoader, {"input_nodes": torch.tensor([1.0])}, TypeError),
        (NeighborLoader, {"input_nodes": [1], "input_time": [1]}, ValueError),
        (NeighborLoader, {"input_nodes": [1], "input_id": [1, 2]}, ValueError),
        (NeighborLoader, {"master_addr": "here"}, TypeError),
        (LinkNeighborLoader, {"time_attr": "time"}, ValueError),
        (LinkNeighborLoader, {"neg_sampling": "triplet", "edge_label": "weight"}, ValueError),
        (
            LinkNeighborLoader,
            {"neg_sampling": NegativeSampling("binary", 1, torch.ones(59))},
            ValueError,
        ),
    ],
)
def test_what_cannot_be_honoured_raises_on_every_rank(world, homogeneous, loader, options, kind):
    with pytest.raises(kind):
        loader(homogeneous[1], [1], **(options if world.rank == 1 else {}))
    world.barrier()


@pytest.mark.parametrize("dtype", [torch.int64, torch.bfloat16])
@pytest.mark.parametrize(("least", "added"), [(0, 1), (1, 0), (-1, 0)])
def test_ranks_with_their_own_labels_keep_0_for_negatives_as_one(
    world, homogeneous, dtype, least, added
):
    labels = torch.tensor([[least, 2], [0 if least < 0 else 1, 2], []][world.rank], dtype=dtype)
    links = torch.ones(2, len(labels), dtype=torch.int64)
    options = {"dealing": "own", "neg_sampling": "binary", "batch_size": 2}
    (batch,) = LinkNeighborLoader(homogeneous[1], [1], links, labels, **options)
    assert_close(batch.edge_label, torch.cat([labels + added, torch.zeros_like(labels)]))


def test_a_stored_attribute_never_passes_for_a_field(world, write):
    values = torch.tensor([5, 6, 7])
    data = Data(edge_index=torch.tensor([[0, 1, 1], [1, 0, 1]]), num_nodes=2)
    data.edge_label = data.edge_label_time = data.num_sampled_edges = values
    with rankhop.open(write("fields", data, 2), world) as graph:
        for negatives in (None, "triplet"):
            batch = next(iter(LinkNeighborLoader(graph, [-1], neg_sampling=negatives)))
            assert not {"edge_label", "edge_label_time"} & {*batch.keys()}
            assert batch.num_sampled_edges == [len(batch.e_id)]
        batch = next(iter(LinkNeighborLoader(graph, [-1], attrs=["edge_label"])))
        assert_close(batch.edge_label, values[batch.e_id])


def test_an_edge_type_has_short_names(heterogeneous):
    data, graph = heterogeneous
    assert [sorted(types) for types in graph.metadata()] == [*map(sorted, data.metadata())]
    buys = data["buys"].edge_index
    for links in (("user", "item"), ("buys",), (("user", "item"), None), [["user", "item"], buys]):
        batch = LinkNeighborLoader(graph, [1], links)([3])
        ends = batch["buys"].edge_label_index
        assert [batch["user"].n_id[ends[0]], batch["item"].n_id[ends[1]]] == buys[:, 3].tolist()


def test_a_loader_is_called_with_positions_in_named_seeds(world, homogeneous):
    data, graph = homogeneous
    index = torch.tensor([world.rank, 5])
    loader = NeighborLoader(graph, [2, 2], "train", "time", time_attr="time", batch_size=50)
    batch, nodes = loader(index), data.train_mask.nonzero()[index, 0]
    assert (batch.n_id[:2].tolist(), batch.input_id.tolist()) == (nodes.tolist(), index.tolist())
    assert_close(batch.seed_time, data.time[nodes])
    with pytest.raises(IndexError):
        loader([99 if world.rank == 1 else 0])

    batch = LinkNeighborLoader(graph, [2], edge_label="weight")(index)
    assert_close(batch.n_id[batch.edge_label_index], data.edge_index[:, index])
    assert_close(batch.edge_label, data.weight[index])

    loader = NeighborLoader(graph, [1, 1, 1])
    assert len({tuple(loader(range(9)).e_id.tolist()) for _ in range(3)}) == 3


def test_names_with_two_readings_are_pointed_out(tmp_path, caplog):
    data = Data(edge_index=torch.tensor([[0, 1, 1], [1, 0, 1]]), num_nodes=2)
    data.class_idx = torch.tensor([0, 1, 1])
    rankhop.partition(data, tmp_path / "set", 1)
    assert "class_idx is taken for a node set" in caplog.text
    data["v1.0"] = torch.zeros(2)
    with pytest.raises(ValueError, match="rename the attribute 'v1"):
        rankhop.partition(data, tmp_path / "dot", 1)


def test_lookup_takes_tensors(homogeneous):
    data, graph = homogeneous
    for ids in (data.train_mask, data.edge_index.t()[:5, 0], torch.tensor([3], dtype=torch.int32)):
        assert_close(torch.from_numpy(graph.lookup("x", ids)), data.x[ids])
    assert_close(
        torch.from_numpy(graph.lookup("half", [1], torch.float32)), data["half"][[1]].float()
    )


def test_feature_store(world, homogeneous):
    data, graph = homogeneous
    store = FeatureStore(graph)
    for index in (torch.tensor([4, 1]), slice(2, 9, 3), 5):
        assert_close(store.get_tensor(None, "x", index), data.x[index])
    assert_close(store[None, "half", None], data["half"])
    assert store.get_tensor_size(None, "x") == (60, 6)
    assert store.get_tensor_size(None, "z") is None

    assert store.put_tensor(torch.ones(1, 2), None, "z", torch.tensor([world.rank]))
    assert store.update_tensor(torch.full([2], 5.0), None, "z", 3)
    assert store.get_tensor(None, "z", slice(5))[:, 0].tolist() == [1, 1, 1, 5, 0]
    with pytest.raises(TypeError, match="integers"):
        store.put_tensor(torch.ones(1, 2), None, "z", torch.tensor([0.5 if world.rank else 0]))
    assert "z" in [attr.attr_name for attr in store.get_all_tensor_attrs()]
    assert store.remove_tensor(None, "z", None)
    assert not store.remove_tensor(None, "z", None)


def test_pygs_own_loader_reads_the_stores(world, either):
    data, graph = either
    stores = FeatureStore(graph), GraphStore(graph)
    hetero = len(graph.node_types) > 1
    seeds = torch.tensor([world.rank, 8])
    seeds = ("user", seeds) if hetero else seeds
    loaders = [
        torch_geometric.loader.NeighborLoader(stores, [-1], seeds, batch_size=2),
        NeighborLoader(stores, [-1], seeds, batch_size=2, dealing="own"),
    ]
    ours, theirs = (next(iter(each))["user"] if hetero else next(iter(each)) for each in loaders)
    assert sorted(ours.n_id) == sorted(theirs.n_id)
    for batch in (ours, theirs):
        assert_close(batch.x, (data["user"] if hetero else data).x[batch.n_id])


def test_partition_keeps_counts_and_says_what_it_leaves(world, write, caplog):
    data = Data(
        edge_index=torch.tensor([[0], [1]]), num_nodes=5, val_idx=torch.tensor([4]), note="a"
    )
    data.edge_label_index = data.edge_index
    with caplog.at_level(logging.WARNING), rankhop.open(write("bare", data, 2), world) as graph:
        assert (graph.num_nodes(), graph.node_set("val").tolist()) == (5, [4])
        (batch,) = NeighborLoader(graph, [1], "val")
        assert batch.num_nodes == batch.batch_size
    for name in ("note", "edge_label_index"):
        assert (f"{name} is left out" in caplog.text) == (world.rank == 0)


def test_a_fresh_partitioner_folder_imports(world, write, shared, homogeneous):
    data = Data(**{name: homogeneous[0][name] for name in ("x", "edge_index", "edge_attr", "time")})
    if world.rank == 0:
        Partitioner(data, 3, str(shared / "by-pyg")).generate_partition()
    with rankhop.open(
        write("imported", shared / "by-pyg", None, rankhop.import_pyg), world
    ) as graph:
        assert (
            graph.owners(range(60)).tolist() == torch.load(shared / "by-pyg/node_map.pt").tolist()
        )
        assert_close(torch.from_numpy(graph.edge_ends(range(200))), data.edge_index)
        for name in ("x", "edge_attr", "time"):
            assert_close(torch.from_numpy(graph.lookup(name, range(len(data[name])))), data[name])
