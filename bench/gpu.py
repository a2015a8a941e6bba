"""Check batches on a GPU for right results, and time them beside PyG's own loader.

Run it in one process, with the rankhop package, PyG and a GPU. PyG's loader also needs pyg-lib or
torch-sparse. It prints a Markdown table, and fails if any check does.
"""

import argparse
import copy
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import make_graph
import torch
import torch_geometric
from torch.testing import assert_close
from torch_geometric.data import Data
from torch_geometric.nn import GAT, GCN, GIN, GraphSAGE

import rankhop
from rankhop.pyg import Layerwise, NeighborLoader, infer

FANOUT, SEEDS, WARM_UP = [15, 10, 5], 1024, 8
NARROW = ("float16", "float8_e4m3fn", "qint8")


def make_data(preset: make_graph.Preset) -> Data:
    arrays = make_graph.make(preset, 1, 0)
    names = ("edge_index", "x", "y", "train_idx")
    return Data(**{name: torch.from_numpy(arrays[name]) for name in names})


def store(data: Data, world: rankhop.World, folder: Path, dtype: str) -> rankhop.Graph:
    rankhop.partition(data, folder / dtype, 1, cast={"x": dtype}, force=True)
    return rankhop.open(folder / dtype, world)


def check_batches(graph: rankhop.Graph, device: torch.device, delivery: dict[str, Any]) -> None:
    """The device is kept behind the host, so that memory which is reused too soon would show."""
    options = {"input_nodes": "train", "batch_size": 256}
    ours = NeighborLoader(graph, FANOUT, **options, **delivery)
    work, kept = torch.ones(2048, 2048, device=device), []
    for batch in itertools.islice(ours, 40):
        for _ in range(20 * (device.type != "cpu")):
            work @ work
        kept.append(batch.to(device, non_blocking=True).clone())
    for batch, expected in zip(kept, NeighborLoader(graph, FANOUT, **options), strict=False):
        assert batch.x.device == batch.edge_index.device == device
        assert_close(batch.cpu().to_dict(), expected.to_dict(), rtol=0, atol=0)


def check_models(data: Data, graph: rankhop.Graph, device: torch.device) -> None:
    """Layerwise against the plain model on a batch, and infer against it on the whole graph."""
    options = {"batch_size": 64, "device": device, "device_cache_bytes": 2**16}
    batch = next(iter(NeighborLoader(graph, FANOUT, "train", **options)))
    for kind in (GraphSAGE, GCN, GAT, GIN):
        plain = kind(data.num_features, 32, len(FANOUT), 8).double().to(device)
        ours = Layerwise(copy.deepcopy(plain))
        outputs = ours(batch), plain(batch.x.double(), batch.edge_index)[: batch.batch_size]
        assert_close(*outputs)
        for output in outputs:
            output.square().sum().backward()
        assert_close(*([p.grad for p in model.parameters()] for model in (ours, plain)))
        infer(ours, graph)
        whole = plain.eval()(data.x.double().to(device), data.edge_index.to(device))
        assert_close(torch.from_numpy(graph.lookup("logits", range(len(whole)))), whole.cpu())


def check(world: rankhop.World, folder: Path, device: torch.device) -> None:
    data = make_data(make_graph.Preset(20_000, 200_000, 64, 8, 0.6))
    for dtype in ("float32", *NARROW):
        with store(data, world, folder, dtype) as graph:
            for cache in (0, 2**18):
                check_batches(graph, device, {"device": device, "device_cache_bytes": cache})
            if dtype == "float32":
                check_batches(graph, device, {"pin_memory": device.type != "cpu"})
                check_models(data, graph, device)
    print("Batches equal the host's, and Layerwise and infer equal the plain models.", flush=True)


def endless(loader: Iterable[Any]) -> Iterator[Any]:
    while True:
        yield from loader


def plain_forward(model: torch.nn.Module, batch: Any) -> torch.Tensor:
    """Only with pyg-lib do PyG's own batches have the counts that trim_to_layer needs."""
    hops = {}
    if torch_geometric.typing.WITH_PYG_LIB:
        hops["num_sampled_nodes_per_hop"] = batch.num_sampled_nodes
        hops["num_sampled_edges_per_hop"] = batch.num_sampled_edges
    return model(batch.x, batch.edge_index, **hops)[: batch.batch_size]


def train(
    loader: Iterable[Any], layerwise: bool, data: Data, args: argparse.Namespace
) -> tuple[float, float]:
    """Milliseconds that the trainer's thread spends getting a batch, and for a whole step."""
    device, preset = args.device, make_graph.PRESETS[args.preset]
    model = GraphSAGE(data.num_features, args.hidden, len(FANOUT), preset.classes).to(device)
    forward = Layerwise(model) if layerwise else lambda batch: plain_forward(model, batch)
    optimizer, batches = torch.optim.Adam(model.parameters()), endless(loader)
    waited = 0.0
    for step in range(-WARM_UP, args.steps):
        if step == 0:
            getattr(torch, device.type).synchronize()
            start, waited = time.perf_counter(), 0.0
        asked = time.perf_counter()
        batch = next(batches).to(device, non_blocking=True)
        waited += time.perf_counter() - asked
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(forward(batch), batch.y[: batch.batch_size]).backward()
        optimizer.step()
    getattr(torch, device.type).synchronize()
    return 1000 * waited / args.steps, 1000 * (time.perf_counter() - start) / args.steps


def contenders(
    data: Data, world: rankhop.World, folder: Path, device: torch.device
) -> Iterator[tuple[str, Callable[[], Iterable[Any]], bool]]:
    """A name, a way to make the loader, and whether the model is a Layerwise."""
    common = {"num_neighbors": FANOUT, "batch_size": SEEDS, "shuffle": True, "drop_last": True}
    graph, narrow = (store(data, world, folder, dtype) for dtype in ("float32", "qint8"))

    def ours(graph: rankhop.Graph = graph, **options: Any) -> Callable[[], Iterable[Any]]:
        return lambda: NeighborLoader(graph, input_nodes="train", **common, **options)

    if torch_geometric.typing.WITH_PYG_LIB or torch_geometric.typing.WITH_TORCH_SPARSE:
        workers = max(1, len(os.sched_getaffinity(0)) - 2)
        plain = Data(x=data.x, y=data.y, edge_index=data.edge_index)
        tuned = {"num_workers": workers, "persistent_workers": True, "pin_memory": True}
        theirs = torch_geometric.loader.NeighborLoader(
            plain, input_nodes=data.train_idx, is_sorted=True, **tuned, **common
        )
        yield f"PyG's loader, {workers} workers, `pin_memory`", lambda: theirs, False
    else:
        print("PyG's loader is left out: it needs pyg-lib or torch-sparse.\n")
    yield "rankhop, `device=`", ours(device=device), False
    yield "rankhop, `batch.to(device)`", ours(), True
    yield "rankhop, `pin_memory`", ours(pin_memory=True), True
    yield "rankhop, `device=`", ours(device=device), True
    for name, share in (("a fifth of the rows", 0.2), ("all rows", 1.1)):
        cached = ours(device=device, device_cache_bytes=int(share * data.x.nbytes))
        yield f"The same, {name} on the device", cached, True
    yield "rankhop, `device=`, `qint8` rows", ours(narrow, device=device), True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda:0")
    parser.add_argument("--preset", choices=make_graph.PRESETS, default="large")
    parser.add_argument("--hidden", type=int, default=256)
    parser.add_argument("--steps", type=int, default=150, help="0 for the checks alone")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder, rankhop.World() as world:
        check(world, Path(folder), args.device)
        if args.steps == 0:
            return
        print(f"PyTorch {torch.__version__}, PyG {torch_geometric.__version__}, {args.preset}\n")
        data = make_data(make_graph.PRESETS[args.preset])
        plain = "`trim_to_layer`" if torch_geometric.typing.WITH_PYG_LIB else "Whole batch"
        rows = ["| Loader | Model | Wait, ms | Step, ms | Steps' range |\n|---|---|--:|--:|--:|"]
        for name, make, layerwise in contenders(data, world, Path(folder), args.device):
            loader = make()
            trials = [train(loader, layerwise, data, args) for _ in range(args.repeats)]
            if isinstance(loader, rankhop.Loader):
                loader.close()
            waits, steps = zip(*trials, strict=True)
            model = "`Layerwise`" if layerwise else plain
            figures = " | ".join(f"{statistics.median(each):.1f}" for each in (waits, steps))
            rows.append(f"| {name} | {model} | {figures} | {min(steps):.1f} to {max(steps):.1f} |")
        print("\n".join(rows))


if __name__ == "__main__":
    main()
