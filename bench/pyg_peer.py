"""Time PyTorch Geometric on a workload folder; prints one JSON line per figure.

lookup     LocalFeatureStore.lookup_features, 2 ranks at once over loopback RPC
loader     DistNeighborLoader with features and labels, 2 ranks
epoch      that loader feeding training steps of GraphSAGE, with trim_to_layer
single     NeighborLoader on the whole graph, no communication
partition  Partitioner (METIS) into 2 parts, files included
weighted   as single, drawing by edge weight
temporal   as single, with times on the edges
hetero     as single, with two node types and four edge types
link       as single, with LinkNeighborLoader and one binary negative for each link

weighted and temporal read the workload `timed`, and hetero reads `typed`: see workloads.py.
"""

import itertools
import json
import tempfile
import time
from importlib.metadata import version
from typing import Any

import harness as h
import training

# torch is imported inside the jobs, so start-up time and memory include it.

TRANSPORTS = {
    "tcp": {"_transports": ["uv"], "_channels": ["basic"]},
    "shm": {"_transports": ["shm", "uv"], "_channels": ["cma", "basic"]},
}


def whole_graph(args: h.Args, *more: str) -> Any:
    from torch_geometric.data import Data

    return Data(**{k: h.tensor(args, k) for k in ("x", "y", "edge_index", *more)})


def write_parts(rank: h.Rank) -> None:
    """Write Partitioner's layout by hand, as it takes no ready-made assignment."""
    import torch

    data, root = whole_graph(rank.args), rank.args.parts
    node_map = h.tensor(rank.args, "node_part").long()
    edge_map = node_map[data.edge_index[1]]
    torch.save(node_map, root / "node_map.pt")
    torch.save(edge_map, root / "edge_map.pt")
    meta = {"num_parts": h.PARTS, "is_hetero": False, "is_sorted": True}
    (root / "META.json").write_text(json.dumps(meta))
    for part in range(h.PARTS):
        nodes, edges = (torch.where(owner == part)[0] for owner in (node_map, edge_map))
        edges = edges[data.edge_index[1, edges].argsort(stable=True)]
        row, col = (side[edges] for side in data.edge_index)
        folder = root / f"part_{part}"
        folder.mkdir()
        graph = {
            "edge_id": edges,
            "row": row,
            "col": col,
            "size": (data.num_nodes,) * 2,
        }
        torch.save(graph, folder / "graph.pt")
        torch.save(
            {"global_id": nodes, "feats": {"x": data.x[nodes]}},
            folder / "node_feats.pt",
        )


def override_transport(choice: dict[str, list[str]]) -> None:
    """Replace the TensorPipe choices that PyG's init_rpc hard-codes."""
    from torch.distributed import rpc

    def init(rpc_backend_options: Any, original: Any = rpc.init_rpc, **rest: Any) -> None:
        names = ("num_worker_threads", "rpc_timeout", "init_method")
        kept = {k: getattr(rpc_backend_options, k) for k in names}
        new = rpc.TensorPipeRpcBackendOptions(**choice, **kept)
        original(rpc_backend_options=new, **rest)

    rpc.init_rpc = init


def context(rank: h.Rank) -> Any:
    from torch_geometric.distributed import DistContext

    if rank.args.transport != "stock":
        override_transport(TRANSPORTS[rank.args.transport])
    return DistContext(rank.index, rank.index, h.PARTS, h.PARTS, "peer")


def lookup(rank: h.Rank) -> None:
    import torch
    from torch_geometric.distributed import LocalFeatureStore, rpc

    args, ctx = rank.args, context(rank)
    store = LocalFeatureStore.from_partition(str(args.parts), rank.index)
    rpc.init_rpc(ctx, h.HOST, args.port, num_rpc_threads=args.rpc_threads)
    store.set_rpc_router(rpc.RPCRouter(rpc.rpc_partition_to_workers(ctx, h.PARTS, rank.index)))
    rpc.global_barrier()
    for batch in args.batches:
        pool = [torch.from_numpy(i) for i in h.lookup_ids(rank, store.node_feat_pb.numpy(), batch)]
        h.check_rows(args, "x", pool[0], store.lookup_features(pool[0]).wait())
        steps = ((len(store.lookup_features(ids).wait()), 0) for ids in itertools.cycle(pool))
        rank.measure(batch, steps)
    rpc.shutdown_rpc()


def loader_options(args: h.Args) -> dict[str, Any]:
    return {
        "num_neighbors": h.FANOUT,
        "batch_size": h.SEEDS_PER_BATCH,
        "shuffle": True,
        "drop_last": True,
        "num_workers": args.workers,
        "persistent_workers": args.workers > 0,
    }


def time_loader(rank: h.Rank, source: Any) -> None:
    batches = h.epochs(source)
    first = next(batches)
    h.check_rows(rank.args, "x", first.n_id, first.x)
    h.check_rows(rank.args, "y", first.n_id, first.y)
    rank.measure(h.SEEDS_PER_BATCH, ((len(b.x), b.edge_index.size(1)) for b in batches))


def dist_loader(rank: h.Rank) -> Any:
    from torch_geometric.distributed import (
        DistNeighborLoader,
        LocalFeatureStore,
        LocalGraphStore,
    )

    args = rank.args
    features = LocalFeatureStore.from_partition(str(args.parts), rank.index)
    graph = LocalGraphStore.from_partition(str(args.parts), rank.index)
    features.labels = h.tensor(args, "y")  # PyG wants them all on every rank
    train = h.tensor(args, "train_idx")
    return DistNeighborLoader(
        (features, graph),
        input_nodes=train[graph.node_pb[train] == rank.index],
        master_addr=h.HOST,
        master_port=args.port,
        current_ctx=context(rank),
        concurrency=args.concurrency,
        async_sampling=args.async_sampling,
        num_rpc_threads=args.rpc_threads,
        **loader_options(args),
    )


def loader(rank: h.Rank) -> None:
    time_loader(rank, dist_loader(rank))


def epoch(rank: h.Rank) -> None:
    def predict(model: Any, batch: Any) -> tuple[Any, Any]:
        logits = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        return logits[: batch.batch_size], batch.y[: batch.batch_size]

    training.join_group(rank)
    batches = h.epochs(dist_loader(rank))
    for hidden in rank.args.hidden:
        model = training.graph_sage(rank.args, hidden)
        training.report(rank, hidden, training.steps(model, batches, predict))


def node_loader(args: h.Args, data: Any, seeds: Any, **options: Any) -> Any:
    from torch_geometric.loader import NeighborLoader
    from torch_geometric.typing import WITH_PYG_LIB

    assert WITH_PYG_LIB, "pyg-lib is missing"
    return NeighborLoader(data, input_nodes=seeds, **loader_options(args), **options)


def single(rank: h.Rank) -> None:
    args, data = rank.args, whole_graph(rank.args)
    in_order = bool((data.edge_index[1].diff() >= 0).all())
    time_loader(rank, node_loader(args, data, h.tensor(args, "train_idx"), is_sorted=in_order))


def weighted(rank: h.Rank) -> None:
    args, data = rank.args, whole_graph(rank.args, "edge_weight")
    seeds = h.tensor(args, "train_idx")
    time_loader(rank, node_loader(args, data, seeds, weight_attr="edge_weight", is_sorted=True))


def temporal(rank: h.Rank) -> None:
    args, data = rank.args, whole_graph(rank.args, "edge_time")
    seeds = h.tensor(args, "train_idx")
    times = h.tensor(args, "seed_time")[seeds]
    time_loader(rank, node_loader(args, data, seeds, time_attr="edge_time", input_time=times))


def link(rank: h.Rank) -> None:
    from torch_geometric.loader import LinkNeighborLoader

    data, options = whole_graph(rank.args), loader_options(rank.args)
    time_loader(rank, LinkNeighborLoader(data, neg_sampling="binary", is_sorted=True, **options))


def hetero(rank: h.Rank) -> None:
    from torch_geometric.data import HeteroData

    args, data = rank.args, HeteroData()
    for path in sorted(args.folder.glob("*.*.npy")):
        kind, name = path.stem.split(".")
        if name in ("x", "y", "edge_index"):
            data[tuple(kind.split("__")) if "__" in kind else kind][name] = h.tensor(
                args, path.stem
            )
    seeds = ("paper", h.tensor(args, "paper.train_idx"))
    batches = h.epochs(node_loader(args, data, seeds, is_sorted=True))
    for kind, store in next(batches).node_items():
        h.check_rows(args, f"{kind}.x", store.n_id, store.x)
    rank.measure(h.SEEDS_PER_BATCH, ((b.num_nodes, b.num_edges) for b in batches))


def partition(rank: h.Rank) -> None:
    import torch
    from torch_geometric.distributed import Partitioner

    data = whole_graph(rank.args)
    with tempfile.TemporaryDirectory() as root:
        start = time.monotonic()
        Partitioner(data, h.PARTS, root).generate_partition()
        seconds = time.monotonic() - start
        src, dst = torch.load(f"{root}/node_map.pt")[data.edge_index]
    rank.startup_s = start - rank.launched
    cut = round(float((src != dst).float().mean()), 3)
    rank.report(data.num_nodes, [seconds], (data.num_nodes, data.num_edges), edge_cut=cut)


def main() -> None:
    known = (lookup, loader, epoch, single, partition, weighted, temporal, hetero, link)
    jobs = {job.__name__: job for job in known}
    parser = h.parser(__doc__, jobs)
    parser.add_argument("--concurrency", type=int, default=1)
    parser.add_argument("--async-sampling", action="store_true")
    parser.add_argument("--rpc-threads", type=int, default=2)
    parser.add_argument("--transport", choices=["stock", *TRANSPORTS], default="shm")
    args = parser.parse_args()
    ranks = h.PARTS if args.job in ("lookup", "loader", "epoch") else 1
    args.threads = args.threads or h.cores_per(ranks)
    if ranks > 1:
        h.prepare(args, "pyg-parts", write_parts)
        args.port, args.gradient_port = h.free_port(), h.free_port()
    knobs = ("concurrency", "async_sampling", "rpc_threads", "transport") if ranks > 1 else ()
    label = h.label("pyg", version("torch_geometric"), args, knobs)
    h.run(args, label, [jobs[args.job]] * ranks)


if __name__ == "__main__":
    main()
