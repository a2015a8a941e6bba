"""Time DGL on a workload folder; prints one JSON line per figure.

lookup     DistTensor pull, 2 trainers at once, 2 servers on loopback
loader     DistNodeDataLoader plus feature and label pulls, 2 trainers, 2 servers
epoch      that loader feeding training steps of GraphSAGE
embedding  steps on a DistEmbedding with SparseAdagrad, 2 trainers, 2 servers
single     dgl.dataloading.DataLoader on the whole graph, no communication
graphbolt  the same job as a GraphBolt pipeline
"""

import itertools
import json
import os
import tempfile
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

# isort: split
import embeddings
import harness as h
import training

# dgl is imported inside the jobs, so start-up time and memory include it.
os.environ["DGLBACKEND"] = "pytorch"
FANOUT = h.FANOUT[::-1]  # DGL lists the hop next to the seeds last


def act_as_machine() -> None:
    """Let two DistDGL machines share one host.

    DistDGL picks its machine by IP address and gives its shared memory the same
    names on every machine. Both are overridden; the data paths are untouched.
    """
    from dgl.distributed import kvstore, rpc_client

    machine, prefix = int(os.environ["PEER_MACHINE"]), os.environ["PEER_GRAPH"]
    allocate = kvstore.empty_shared_mem
    rpc_client.get_local_machine_id = lambda _: machine
    kvstore.empty_shared_mem = lambda name, *rest: allocate(prefix + name, *rest)


if "PEER_MACHINE" in os.environ:  # DGL's sampler processes import this file afresh
    act_as_machine()


def whole_graph(args: h.Args) -> Any:
    import dgl

    x = h.tensor(args, "x")
    graph = dgl.graph(tuple(h.tensor(args, "edge_index")), num_nodes=len(x))
    graph.ndata.update({"x": x, "y": h.tensor(args, "y")})
    return graph


def write_parts(rank: h.Rank) -> None:
    """Run partition_graph with node_part in place of METIS; it takes no assignment."""
    from dgl.distributed import partition as module

    args = rank.args
    module.metis_partition_assignment = lambda *_, **__: h.tensor(args, "node_part").long()
    old_id, _ = module.partition_graph(
        whole_graph(args),
        "graph",
        h.PARTS,
        str(args.parts),
        return_mapping=True,
        use_graphbolt=args.graphbolt,
    )
    np.save(args.parts / "old_id.npy", old_id.numpy())


def join(rank: h.Rank, role: str) -> str:
    """Set what DGL's ssh launcher would set, then serve or connect."""
    args = rank.args
    name = f"{args.scratch.name}-{rank.index}"
    os.environ.update(
        PEER_MACHINE=str(rank.index),
        PEER_GRAPH=name,
        DGL_DIST_MODE="distributed",
        DGL_ROLE=role,
        DGL_SERVER_ID=str(rank.index),
        DGL_NUM_SERVER="1",
        DGL_NUM_SAMPLER=str(args.workers),
        DGL_NUM_CLIENT=str(h.PARTS * (1 + args.workers)),
        DGL_CONF_PATH=str(args.scratch / f"{rank.index}.json"),
        DGL_IP_CONFIG=str(args.scratch / "ip_config.txt"),
        DGL_GRAPH_FORMAT="csc",
    )
    act_as_machine()
    import dgl

    dgl.distributed.initialize(os.environ["DGL_IP_CONFIG"], use_graphbolt=args.graphbolt)
    return name


def server(rank: h.Rank) -> None:
    join(rank, "server")


def connect(rank: h.Rank) -> tuple[Any, np.ndarray, np.ndarray]:
    """Return the DistGraph, and the workload id and owner of each renumbered node."""
    import dgl

    graph = dgl.distributed.DistGraph(join(rank, "client"))
    assert graph.get_partition_book().partid == rank.index
    assert graph.local_partition is not None
    old_id = np.load(rank.args.parts / "old_id.npy")
    return graph, old_id, h.load(rank.args, "node_part")[old_id]


def lookup(rank: h.Rank) -> None:
    import dgl
    import torch

    graph, old_id, owner = connect(rank)
    x = graph.ndata["x"]
    for batch in rank.args.batches:
        pool = [torch.from_numpy(ids) for ids in h.lookup_ids(rank, owner, batch)]
        h.check_rows(rank.args, "x", old_id[pool[0]], x[pool[0]])
        rank.measure(batch, ((len(x[ids]), 0) for ids in itertools.cycle(pool)))
    dgl.distributed.exit_client()


def time_loader(rank: h.Rank, batches: Iterator[tuple], old_id: np.ndarray | None = None) -> None:
    """Time batches of (input nodes, seeds, x, y, edge count)."""
    nodes, seeds, x, y, _ = next(batches)
    for name, ids, rows in (("x", nodes, x), ("y", seeds, y)):
        h.check_rows(rank.args, name, ids if old_id is None else old_id[ids], rows)
    rank.measure(h.SEEDS_PER_BATCH, ((len(x), edges) for _, _, x, _, edges in batches))


def with_features(graph: Any, source: Any) -> Iterator[tuple]:
    def pull(table: Any, ids: Any) -> Any:  # index_select beats [] on a plain tensor
        return table.index_select(0, ids) if hasattr(table, "index_select") else table[ids]

    x, y = graph.ndata["x"], graph.ndata["y"]
    for nodes, seeds, blocks in h.epochs(source):
        yield (
            nodes,
            seeds,
            pull(x, nodes),
            pull(y, seeds),
            sum(b.num_edges() for b in blocks),
        )


BATCHING = {"batch_size": h.SEEDS_PER_BATCH, "shuffle": True, "drop_last": True}


def dist_loader(rank: h.Rank) -> tuple[Any, Any, np.ndarray]:
    """Return the DistGraph, a loader of this rank's seeds, and the workload id of each node."""
    import dgl
    import torch

    graph, old_id, owner = connect(rank)
    mine = np.isin(old_id, h.load(rank.args, "train_idx")) & (owner == rank.index)
    source = dgl.dataloading.DistNodeDataLoader(
        graph,
        torch.from_numpy(np.flatnonzero(mine)),
        dgl.dataloading.NeighborSampler(FANOUT),
        **BATCHING,
    )
    return graph, source, old_id


def loader(rank: h.Rank) -> None:
    import dgl

    graph, source, old_id = dist_loader(rank)
    time_loader(rank, with_features(graph, source), old_id)
    del source
    dgl.distributed.exit_client()


def epoch(rank: h.Rank) -> None:
    import dgl
    import torch

    class Sage(torch.nn.ModuleList):
        def forward(self, blocks: list[Any], rows: Any) -> Any:
            for layer, block in zip(self, blocks, strict=True):
                rows = layer(block, rows)
                rows = rows if layer is self[-1] else rows.relu()
            return rows

    def predict(model: Any, batch: tuple) -> tuple[Any, Any]:
        nodes, seeds, blocks = batch
        return model(blocks, graph.ndata["x"][nodes]), graph.ndata["y"][seeds]

    graph, source, _ = dist_loader(rank)
    training.join_group(rank)
    batches = h.epochs(source)
    for hidden in rank.args.hidden:
        pairs = itertools.pairwise(training.widths(rank.args, hidden))
        model = Sage(dgl.nn.SAGEConv(*pair, "mean") for pair in pairs)
        training.report(rank, hidden, training.steps(model, batches, predict))
    del batches, source
    dgl.distributed.exit_client()


def embedding(rank: h.Rank) -> None:
    import dgl
    import torch.distributed as dist

    graph, _, _ = connect(rank)
    training.join_group(rank)
    table = dgl.distributed.DistEmbedding(graph.num_nodes(), embeddings.WIDTH, "table")
    optimizer = dgl.distributed.optim.SparseAdagrad([table], lr=0.1)
    rank.startup_s = time.monotonic() - rank.launched
    seconds = embeddings.time_steps(table, optimizer, graph.num_nodes(), dist.barrier)
    rank.report(embeddings.IDS, seconds, (embeddings.IDS, 0))
    dgl.distributed.exit_client()


def single(rank: h.Rank) -> None:
    import dgl

    args = rank.args
    graph = whole_graph(args).formats("csc")
    source = dgl.dataloading.DataLoader(
        graph,
        h.tensor(args, "train_idx"),
        dgl.dataloading.NeighborSampler(FANOUT),
        num_workers=args.workers,
        persistent_workers=args.workers > 0,
        **BATCHING,
    )
    time_loader(rank, with_features(graph, source))


def graphbolt(rank: h.Rank) -> None:
    import dgl.graphbolt as gb

    args = rank.args
    indptr, indices, _ = whole_graph(args).adj_tensors("csc")
    graph = gb.fused_csc_sampling_graph(indptr.int(), indices.int())
    store = gb.BasicFeatureStore({("node", None, "x"): gb.TorchBasedFeature(h.tensor(args, "x"))})
    train = h.tensor(args, "train_idx")
    items = gb.ItemSet((train.int(), h.tensor(args, "y")[train]), names=("seeds", "labels"))
    pipe = gb.ItemSampler(items, **BATCHING).sample_neighbor(graph, FANOUT)
    source = gb.DataLoader(pipe.fetch_feature(store, ["x"]), num_workers=args.workers)

    def unpack(b: Any) -> tuple:
        edges = sum(len(hop.sampled_csc.indices) for hop in b.sampled_subgraphs)
        return b.input_nodes, b.seeds, b.node_features["x"], b.labels, edges

    time_loader(rank, map(unpack, h.epochs(source)))


def run_cluster(args: h.Args, label: dict[str, Any], job: h.Job) -> None:
    h.prepare(args, "dgl-graphbolt-parts" if args.graphbolt else "dgl-parts", write_parts)
    config = json.loads((args.parts / "graph.json").read_text())
    with tempfile.TemporaryDirectory(prefix="dgl-peer-") as scratch:
        args.scratch = Path(scratch)
        hosts = "".join(f"{h.address_of(i)} {h.free_port()}\n" for i in range(h.PARTS))
        (args.scratch / "ip_config.txt").write_text(hosts)
        for i in range(h.PARTS):
            named = config | {"graph_name": f"{args.scratch.name}-{i}"}
            (args.scratch / f"{i}.json").write_text(json.dumps(named))
            (args.scratch / f"part{i}").symlink_to(args.parts.resolve() / f"part{i}")
        try:
            h.run(args, label, [job] * h.PARTS, [server] * h.PARTS)
        finally:
            for segment in Path("/dev/shm").glob(f"*{args.scratch.name}-*"):
                segment.unlink()


def main() -> None:
    jobs = {job.__name__: job for job in (lookup, loader, epoch, embedding, single, graphbolt)}
    parser = h.parser(__doc__, jobs)
    parser.add_argument("--graphbolt", action="store_true", help="DistDGL samples with GraphBolt")
    args = parser.parse_args()
    ranks = h.PARTS if args.job in ("lookup", "loader", "epoch", "embedding") else 1
    args.threads = args.threads or h.cores_per(ranks)
    label = h.label("dgl", version("dgl"), args, ["graphbolt"])
    if ranks > 1:
        args.gradient_port = h.free_port()
        run_cluster(args, label, jobs[args.job])
    else:
        h.run(args, label, [jobs[args.job]])


if __name__ == "__main__":
    main()
