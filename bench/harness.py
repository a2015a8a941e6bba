"""Process control, timing and reporting shared by the peer benchmarks (Linux only)."""

import argparse
import contextlib
import ctypes
import json
import multiprocessing as mp
import os
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import numpy as np

HOST = "127.0.0.1"
PARTS = 2
FANOUT = [15, 10, 5]  # from the seeds outwards
SEEDS_PER_BATCH = 1024
HIDDEN = (64, 256)  # the widths of the models that are trained
WARM_UP_S = 1.0
EXIT_GRACE_S = 8.0
# Makes glibc reuse big freed blocks instead of faulting in new pages for each batch.
MALLOC = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "MALLOC_ARENA_MAX": "1",
}

Args = argparse.Namespace
Size = tuple[int, int]  # nodes and edges in one batch


@dataclass
class Rank:
    """One process's handle on the run."""

    index: int
    args: Args
    launched: float
    barrier: Barrier
    results: SimpleQueue
    startup_s: float | None = None

    def measure(self, batch: int, steps: Iterator[Size]) -> None:
        """Time `steps` for a fixed window while every other rank does the same."""
        next(steps)
        self.startup_s = self.startup_s or time.monotonic() - self.launched
        self.barrier.wait()
        warm = time.monotonic() + min(WARM_UP_S, self.args.seconds / 3)
        while time.monotonic() < warm:
            next(steps)
        stamps, sizes = [time.monotonic()], []
        while stamps[-1] - stamps[0] < self.args.seconds:
            sizes.append(next(steps))
            stamps.append(time.monotonic())
        self.barrier.wait()
        self.report(batch, np.diff(stamps), np.mean(sizes, axis=0))

    def report(self, batch: int, seconds: Any, size: Any, **extra: Any) -> None:
        self.results.put((batch, np.asarray(seconds), size, self.startup_s, extra))
        self.barrier.wait()


Job = Callable[[Rank], None]


def parser(doc: str | None, jobs: Iterable[str]) -> argparse.ArgumentParser:
    p = argparse.ArgumentParser(
        description=doc, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    p.add_argument("job", choices=list(jobs))
    p.add_argument("folder", type=Path, help="written by make_graph.py")
    p.add_argument("--seconds", type=float, default=5, help="timed window per figure")
    p.add_argument("--timeout", type=float, default=110, help="limit for the whole job")
    p.add_argument("--threads", type=int, help="per process; default: cores / ranks")
    p.add_argument("--workers", type=int, default=0, help="sampler processes per rank")
    p.add_argument("--batches", type=int, nargs="+", default=[256, 4096, 65536])
    p.add_argument("--hidden", type=int, nargs="+", default=HIDDEN, help="widths of the model")
    p.add_argument("--remote", action="store_true", help="look up only the other rank's rows")
    p.add_argument("--stock-malloc", action="store_true", help="leave glibc's allocator untuned")
    return p


def label(peer: str, version: str, args: Args, knobs: Iterable[str]) -> dict[str, Any]:
    settings = {k: getattr(args, k) for k in ("threads", "workers", "stock_malloc", *knobs)}
    return {"peer": peer, "version": version, "settings": settings}


def load(args: Args, name: str, mapped: bool = False) -> np.ndarray:
    return np.load(args.folder / f"{name}.npy", mmap_mode="r" if mapped else None)


def tensor(args: Args, name: str) -> Any:
    import torch

    return torch.from_numpy(load(args, name))


def check_rows(args: Args, name: str, ids: Any, rows: Any) -> None:
    """Compare a spread of delivered rows with the workload's own file."""
    pick = np.linspace(0, len(ids) - 1, 64).astype(np.int64)
    table = load(args, name, mapped=True)
    if not np.array_equal(table[np.asarray(ids)[pick]], np.asarray(rows)[pick]):
        raise RuntimeError(f"the peer delivered wrong rows of {name}")


def lookup_ids(rank: Rank, owner: np.ndarray, batch: int) -> list[np.ndarray]:
    """Draw the uniformly random id batches that a lookup job cycles through."""
    pool = np.flatnonzero(owner != rank.index) if rank.args.remote else np.arange(len(owner))
    rng = np.random.default_rng([rank.index, batch])
    return list(rng.choice(pool, (max(2**21 // batch, 2), batch)))


def epochs(loader: Iterable[Any]) -> Iterator[Any]:
    while True:
        yield from loader


def cores_per(ranks: int) -> int:
    return max(len(os.sched_getaffinity(0)) // ranks, 1)


def free_port() -> int:
    with socket.socket() as s:
        s.bind((HOST, 0))
        return s.getsockname()[1]


def address_of(index: int) -> str:
    """Where a rank listens: on loopback, or on its own host under tests/support/two_hosts.sh."""
    return f"{os.environ['TWO_HOSTS_DATA']}.{index + 1}" if "TWO_HOSTS" in os.environ else HOST


def torch_settings() -> dict[str, str]:
    """The environment that keeps PyTorch on the addresses of address_of()."""
    return {
        "TP_SOCKET_IFNAME": "lo",
        "GLOO_SOCKET_IFNAME": "data" if "TWO_HOSTS" in os.environ else "lo",
        "RES_OPTIONS": "attempts:0",  # or PyTorch asks a name server about its own address
    }


def enter_host(index: int) -> None:
    """Move this process to the host that address_of() names."""
    if "TWO_HOSTS" in os.environ:
        with open(f"/var/run/netns/{os.environ['TWO_HOSTS']}-{index + 1}") as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0) != 0:
                raise OSError(ctypes.get_errno(), "cannot enter the network namespace")


def pss_mib(sessions: set[int | None]) -> float:
    """Sum the proportional set size of every process in the given POSIX sessions."""
    kib = 0
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if os.getsid(int(pid)) in sessions:
                text = Path(f"/proc/{pid}/smaps_rollup").read_text()
                kib += int(text.split("\nPss:")[1].split()[0])
    return kib / 1024


def figure(args: Args, reports: list[tuple], peak: float) -> dict[str, Any]:
    batches, seconds, sizes, startups, extras = zip(*reports, strict=True)
    ms = np.concatenate(seconds) * 1e3
    nodes, edges = np.mean(sizes, axis=0)
    unit = "rows_per_s" if args.job in ("lookup", "embedding", "partition") else "seeds_per_s"
    return {
        "job": args.job + ("-remote" if args.remote else ""),
        "graph": args.folder.resolve().name,
        "batch": batches[0],
        "ranks": len(reports),
        "timed_batches": len(ms),
        "median_ms": round(float(np.median(ms)), 3),
        "p99_ms": round(float(np.percentile(ms, 99)), 3),
        unit: round(sum(batches[0] / s.mean() for s in seconds)),
        "mean_nodes": round(nodes),
        "mean_edges": round(edges),
        "peak_pss_mib": round(peak),
        "startup_s": round(max(startups), 2),
        **extras[0],
    }


def child(job: Job, rank: Rank) -> None:
    os.setsid()  # lets the parent count and end this process with all its workers
    enter_host(rank.index)
    os.dup2(2, 1)  # standard output carries figures only
    mp.set_start_method("fork", force=True)  # as in a script started from a shell
    job(rank)


def run(
    args: Args, label: dict[str, Any], jobs: Sequence[Job], servers: Sequence[Job] = ()
) -> None:
    """Run one process per job and per server, and print each figure as a JSON line."""
    os.environ.update(torch_settings(), OMP_NUM_THREADS=str(args.threads))
    os.environ.update({} if args.stock_malloc else MALLOC)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    ctx = mp.get_context("spawn")
    barrier, results, start = (
        ctx.Barrier(len(jobs)),
        ctx.SimpleQueue(),
        time.monotonic(),
    )
    procs = [
        ctx.Process(target=child, args=(job, Rank(i, args, start, barrier, results)))
        for group in (servers, jobs)
        for i, job in enumerate(group)
    ]
    due = len({"lookup": args.batches, "epoch": args.hidden}.get(args.job, [None]))
    deadline, peak, reports = start + args.timeout, 0.0, []
    try:
        for proc in procs:
            proc.start()
        while any(proc.is_alive() for proc in procs) or not results.empty():
            peak = max(peak, pss_mib({proc.pid for proc in procs}))
            while not results.empty():
                reports.append(results.get())
                if len(reports) == len(jobs):
                    print(json.dumps(label | figure(args, reports, peak)), flush=True)
                    reports, due = [], due - 1
                    deadline = deadline if due else time.monotonic() + EXIT_GRACE_S
            if any(proc.exitcode for proc in procs) or time.monotonic() > deadline:
                break
            time.sleep(0.5)
        codes = [proc.exitcode for proc in procs]
        if codes != [0] * len(procs):
            print(f"exit codes (None: still running, now ended): {codes}", file=sys.stderr)
            if due:
                sys.exit(f"{args.job} failed or ran out of time")
    finally:
        for proc in procs:
            if proc.pid:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(proc.pid, signal.SIGKILL)
                proc.kill()
                proc.join()


def prepare(args: Args, name: str, write: Job) -> None:
    """Set `args.parts` to the peer's own on-disk partitions, writing them if stale."""
    args.parts = args.folder.resolve().parent / name / args.folder.resolve().name
    done, source = args.parts / "done", args.folder / "node_part.npy"
    if done.exists() and done.stat().st_mtime >= source.stat().st_mtime:
        return
    if load(args, "node_part").max() != PARTS - 1:
        sys.exit(f"{source} must have {PARTS} parts")
    shutil.rmtree(args.parts, ignore_errors=True)
    args.parts.mkdir(parents=True)
    run(args, {}, [write])
    done.touch()
