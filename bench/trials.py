"""What the comparison runs: sections of trials, each a command that prints figures as JSON."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness as h
import hubs as hub_graph
import molecules
import parallel as in_parallel
from cuts import METHODS
from figures import Figure
from workloads import Workloads

BENCH = Path(__file__).resolve().parent
TWO_HOSTS = BENCH.parent / "tests/support/two_hosts.sh"
LINKS = {"TCP": [], "1 Gbit/s": ["--rate", "1gbit"]}
NARROW = {"float8": "float8_e4m3fn", "qint8": "qint8"}
SCALE_RANKS = (2, 4, 8, 16, 32, 64)
SIMULATED_RANKS = (2, 16, 64, 256, 1024)
SCALE_BATCH = 64
TRAIN_STEPS = 8
SERIAL = ("--prefetch", 0, "--threads", 1)

Words = list[object]


@dataclass(frozen=True)
class Trial:
    row: str  # a format for the fields of each figure
    contender: str
    command: Words
    read: Callable[[list[Figure]], list[Figure]] = list  # the figures, from the lines printed


@dataclass(frozen=True)
class Setup:
    build: Path
    dgl_python: Path
    workloads: Workloads
    seconds: float

    def ranks(self, count: int) -> Words:
        if count == 1:
            return []  # mpiexec would bind the rank and its threads to one core
        return [*shlex.split(os.environ.get("MPIEXEC", "mpiexec")), "-n", count]

    def window(self, job: str) -> Words:
        """A lookup is hundreds of times shorter than a loader's step, and training's is longer."""
        factors = {"lookup": 1 / 3, "gather": 1 / 3, "exchange": 1 / 3, "epoch": 3}
        return ["--seconds", self.seconds * factors.get(job, 1)]

    def rankhop(
        self, job: str, graph: str, *options: object, ranks: int = 2, cut: int = 0
    ) -> Words:
        parts = self.workloads.parts(graph, cut)
        program = [self.build / "rankhop-bench", job, parts, "--json", "--launched", "{now}"]
        return [*self.ranks(ranks), *program, *self.window(job), *options]

    def limit(self, job: str, graph: str) -> Words:
        program = [self.build / "bench/limit", job, self.workloads.arrays(graph), "--json"]
        return [*self.ranks(2), *program, *self.window(job)]

    def python(self, job: str, graph: str, *options: object) -> Words:
        folders = self.workloads.arrays(graph), self.workloads.parts(graph)
        program = [sys.executable, BENCH / "python_epoch.py", job, *folders]
        return [*self.ranks(2), *program, *self.window(job), *options]

    def train(self, graph: str, hidden: int) -> Words:
        """Two short epochs, of which the first warms up."""
        program = [self.build / "rankhop-train", self.workloads.parts(graph), "--json"]
        batches = ["--fanout", ",".join(map(str, h.FANOUT)), "--batch-size", h.SEEDS_PER_BATCH]
        work = ["--hidden", hidden, "--dropout", 0, "--max-steps", TRAIN_STEPS, "--epochs", 2]
        return [*self.ranks(2), *program, *batches, *work]

    def partition(self, ranks: int, *options: object, jobs: int = 1) -> Words:
        """So many jobs at once, after the last trial's data sets are removed.

        Memory is touched first. A virtual machine gives free pages back to its host, and getting
        them again can take longer than the job.
        """
        out = self.workloads.folder / "partitioned"
        launch = self.ranks(ranks) or ["env", "OMPI_MCA_ess_singleton_isolated=1"]
        program = [*launch, self.build / "bench/partition"]
        steps: list[Words] = [["rm", "-rf", out], ["mkdir", out]]
        steps += [[sys.executable, "-c", "b'1' * (3 << 30)"]]
        steps += [[*program, out / str(job), *options] for job in range(jobs)]
        lines = [shlex.join(map(str, step)) for step in steps]
        return ["sh", "-ec", f"{'; '.join(lines[:-jobs])}; {' & '.join(lines[-jobs:])}; wait $!"]

    def peer(self, name: str, job: str, graph: str, *options: object) -> Words:
        python = self.dgl_python if name == "dgl" else sys.executable
        program = [python, BENCH / f"{name}_peer.py", job, self.workloads.arrays(graph)]
        return [*program, *self.window(job), "--timeout", 600, *options]


def on_two_hosts(shaping: list[str], command: Words) -> Words:
    """Each pretend host sees all the cores, so give its rank one, as mpiexec does on one host."""
    first, second = (sorted(os.sched_getaffinity(0)) * 2)[:2]
    pin = f'exec taskset -c $((OMPI_COMM_WORLD_RANK ? {second} : {first})) "$@"'
    program = command.index("-n") + 2
    return [TWO_HOSTS, *shaping, *command[:program], "sh", "-c", pin, "sh", *command[program:]]


def second_epoch(lines: list[Figure]) -> list[Figure]:
    return [{"seeds_per_s": line["seeds_per_second"]} for line in lines if line.get("epoch") == 2]


def epoch(s: Setup) -> Iterator[Trial]:
    for graph in ("small", "large"):
        row = f"`{graph}`, {{hidden}}"
        yield Trial(row, "PyG", s.peer("pyg", "epoch", graph, "--threads", 1))
        yield Trial(row, "DistDGL", s.peer("dgl", "epoch", graph, "--threads", 1))
        yield Trial(row, "rankhop", s.python("epoch", graph))
        yield Trial(row, "LABOR", s.python("epoch", graph, "--draw", "labor"))
        for hidden in h.HIDDEN:
            command = s.train(graph, hidden)
            yield Trial(row.format(hidden=hidden), "rankhop-train", command, second_epoch)
        yield Trial(row, "limit", s.python("products", graph))


def epoch_tcp(s: Setup) -> Iterator[Trial]:
    for graph in ("small", "large"):
        row = f"`{graph}`, {{hidden}}"
        yield Trial(row, "DistDGL", [TWO_HOSTS, *s.peer("dgl", "epoch", graph, "--threads", 1)])
        yield Trial(row, "rankhop", on_two_hosts([], s.python("epoch", graph)))
        yield Trial(row, "LABOR", on_two_hosts([], s.python("epoch", graph, "--draw", "labor")))


def lookup(s: Setup) -> Iterator[Trial]:
    row = "lookup, {batch:,} rows"
    yield Trial(row, "PyG", s.peer("pyg", "lookup", "small"))
    yield Trial(row, "rankhop", s.rankhop("lookup", "small"))
    yield Trial(row, "DistDGL", s.peer("dgl", "lookup", "small"))
    yield Trial(row, "share=host", s.rankhop("lookup", "small", "--share", "host"))
    yield Trial(row, "bare Alltoallv", s.limit("exchange", "small"))
    yield Trial(row, "limit", s.limit("gather", "small"))


def loader(s: Setup) -> Iterator[Trial]:
    row = "loader, {graph}"
    for graph in ("small", "large"):
        yield Trial(row, "PyG", s.peer("pyg", "loader", graph))
        yield Trial(row, "rankhop", s.rankhop("loader", graph))
        yield Trial(row, "DistDGL", s.peer("dgl", "loader", graph))
        yield Trial(row, "share=host", s.rankhop("loader", graph, "--share", "host"))
        if graph == "small":
            yield Trial(
                row, "1 storage, 1 compute", s.rankhop("loader", graph, "--storage-ranks", 1)
            )
        yield Trial(row, "limit", s.limit("loader", graph))


def single(s: Setup) -> Iterator[Trial]:
    for graph in ("small", "large"):
        yield Trial("one process, {graph}", "DGL", s.peer("dgl", "single", graph))
        yield Trial("one process, {graph}", "rankhop", s.rankhop("loader", graph, ranks=1))


def kinds(s: Setup) -> Iterator[Trial]:
    """Batches carry what PyG's do. PyG has the number of workers with which it is fastest."""
    table = {
        "hetero": ("typed", 0, ""),
        "temporal": (
            "timed",
            0,
            "--time-attr edge_time --seed-time-attr seed_time --attrs x,y,edge_time",
        ),
        "weighted": ("timed", 2, "--weight-attr edge_weight --attrs x,y,edge_weight"),
        "link": ("small", 0, "--seed-type node__to__node --negatives binary"),
    }
    for kind, (graph, workers, options) in table.items():
        helpers = ("--workers", workers, "--threads", 1) if workers else ()
        yield Trial(kind, "PyG", s.peer("pyg", kind, graph, *helpers))
        yield Trial(kind, "rankhop", s.rankhop("loader", graph, *options.split()))


def directions(s: Setup) -> Iterator[Trial]:
    """The graphs are symmetric, so both directions draw as many edges. y is the narrowest row."""
    table = {
        "`large`, structure": ("large", "--attrs y"),
        "`large`, with features": ("large", ""),
        "`small`, weighted": ("timed", "--weight-attr edge_weight --attrs y,edge_weight"),
        "`small`, temporal": (
            "timed",
            "--time-attr edge_time --seed-time-attr seed_time --attrs y",
        ),
    }
    for row, (graph, options) in table.items():
        for way in ("in", "out"):
            yield Trial(row, way, s.rankhop("loader", graph, "--direction", way, *options.split()))


def pagerank(s: Setup) -> Iterator[Trial]:
    for eps in ("1e-3", "1e-4"):
        options = ("--draw", "ppr", "--fanout", 32, "--ppr-eps", eps)
        yield Trial(eps, "rankhop", s.rankhop("loader", "large", *options))


def hubs(s: Setup) -> Iterator[Trial]:
    for row, (plain, added) in hub_graph.TRIALS.items():
        yield Trial(row, "without", s.rankhop("loader", "hubs", *plain.split()))
        yield Trial(row, "with", s.rankhop("loader", "hubs", *f"{plain} {added}".split()))


def graphs(s: Setup) -> Iterator[Trial]:
    """Only counts are read from the trials of balance, so the ranks may outnumber the cores."""

    def python(job: str, name: str, ranks: int, *options: object) -> Words:
        folders = s.workloads.arrays(name), s.workloads.parts(name)
        return [
            *s.ranks(ranks),
            sys.executable,
            BENCH / "python_graphs.py",
            job,
            *folders,
            *options,
        ]

    def as_seeds(lines: list[Figure]) -> list[Figure]:
        return [line | {"seeds_per_s": line["graphs_per_s"]} for line in lines]

    in_c = s.rankhop("loader", "molecules", "--batches", molecules.BATCH)
    yield Trial("loader", "PyG", s.peer("graphs", "loader", "molecules"))
    yield Trial("loader", "rankhop", python("loader", "molecules", 2))
    yield Trial("loader", "with `balance`", python("loader", "molecules", 2, "--balance"))
    yield Trial("loader", "in C", in_c, as_seeds)
    yield Trial("balance", "without `balance`", python("balance", "sizes", 4))
    yield Trial("balance", "with `balance`", python("balance", "sizes", 4, "--balance"))


def embedding(s: Setup) -> Iterator[Trial]:
    program = [sys.executable, BENCH / "embeddings.py", s.workloads.parts("bare")]
    yield Trial("step", "DistDGL", s.peer("dgl", "embedding", "bare"))
    yield Trial("step", "rankhop", [*s.ranks(2), *program])


def embedding_memory(s: Setup) -> Iterator[Trial]:
    program = [sys.executable, BENCH / "embeddings.py", s.workloads.parts("bare", 8)]
    for ranks in (1, 2, 4, 8):
        yield Trial("{ranks}", "rankhop", [*s.ranks(ranks), *program])


def network(s: Setup) -> Iterator[Trial]:
    for link, shaping in LINKS.items():
        hosts, apart = [TWO_HOSTS, *shaping], partial(on_two_hosts, shaping)
        row, size = f"{link}: lookup, 4,096 rows", ("--batches", 4096)
        yield Trial(row, "DistDGL", hosts + s.peer("dgl", "lookup", "small", *size))
        yield Trial(row, "rankhop", apart(s.rankhop("lookup", "small", *size)))
        for name, dtype in NARROW.items():
            yield Trial(row, name, apart(s.rankhop("lookup", dtype, *size)))
        row = f"{link}: loader, small"
        yield Trial(row, "DistDGL", hosts + s.peer("dgl", "loader", "small"))
        yield Trial(row, "rankhop", apart(s.rankhop("loader", "small")))
        yield Trial(row, "cache 21M", apart(s.rankhop("loader", "small", "--cache", "21M")))
        for name, dtype in NARROW.items():
            yield Trial(row, name, apart(s.rankhop("loader", dtype)))


def calls(s: Setup) -> Iterator[Trial]:
    yield Trial("{job}", "rankhop", s.rankhop("call", "small", "--storage-ranks", 1))


def sample_on(s: Setup) -> Iterator[Trial]:
    """One storage rank and one compute rank."""
    places = {"one host": list, "1 Gbit/s": partial(on_two_hosts, LINKS["1 Gbit/s"])}
    for link, place in places.items():
        for graph, carried in (("small", ""), ("large", ""), ("small", "x,y")):
            row = f"{link}: `{graph}`, {'with rows' if carried else 'structure alone'}"
            for where in ("compute", "storage"):
                options = ("--storage-ranks", 1, "--sample-on", where, "--attrs", carried)
                yield Trial(row, where, place(s.rankhop("loader", graph, *options)))


def scale(s: Setup) -> Iterator[Trial]:
    """Only counts are read from these, so the ranks may outnumber the cores."""
    counted = ("--batches", SCALE_BATCH, "--steps", 4, *SERIAL)
    for ranks in SCALE_RANKS:
        command = s.rankhop("loader", "large", *counted, ranks=ranks, cut=SCALE_RANKS[-1])
        yield Trial("{ranks}", "rankhop", command)


def parallel(s: Setup) -> Iterator[Trial]:
    """The limit is half the time of two whole jobs at once, which exchange nothing."""

    def halved(lines: list[Figure]) -> list[Figure]:
        return [{"median_ms": max(line["median_ms"] for line in lines) / 2}]

    arrays = s.workloads.arrays("large")
    for row, inputs in in_parallel.inputs(arrays).items():
        options = *inputs, "map", arrays / "node_part.npy"
        yield Trial(row, "2", s.partition(2, *options))
        yield Trial(row, "1", s.partition(1, *options))
        yield Trial(row, "limit", s.partition(1, *options, jobs=2), halved)


def parallel_scale(s: Setup) -> Iterator[Trial]:
    """Only counts are read from these."""
    arrays = s.workloads.arrays("large")
    owners = in_parallel.fine_map(arrays)
    for row, options in in_parallel.inputs(arrays).items():
        for ranks in in_parallel.SCALE_RANKS:
            yield Trial(row, str(ranks), s.partition(ranks, *options, "map", owners))


def costs(s: Setup) -> Iterator[Trial]:
    """The model's costs, and the runs that it is checked against, with owners drawn at random."""
    cut = SCALE_RANKS[-1]
    places = {link: partial(on_two_hosts, shaping) for link, shaping in LINKS.items()}
    for link, place in {"memory": list, **places}.items():
        sizes = ("--batches", "1024" if link == "1 Gbit/s" else "256,1024", *SERIAL)
        yield Trial("{batch}", link, place(s.rankhop("loader", "large", *sizes, cut=cut)))
        yield Trial("empty", link, place(s.rankhop("lookup", "small", "--batches", 16)))


def simulated(s: Setup) -> Iterator[Trial]:
    for ranks in SIMULATED_RANKS:
        yield Trial("{job}", "rankhop", [BENCH / "simulate", s.build / "simgrid", ranks])


def cuts(s: Setup) -> Iterator[Trial]:
    """METIS has all the memory that it wants. Real graphs that are missing are left out."""
    data = Path(os.environ.get("RANKHOP_TEST_DATA", BENCH.parents[1] / "shared/data"))
    ratings = data / "movielens-small/ratings.csv"
    rated = ["--keys", "--undirected", "--edges", f"user__rates__movie={ratings}"]
    inputs: dict[str, tuple[Path, int, str, list[str]]] = {
        "`mesh`": (s.workloads.arrays("mesh"), 16, "256M", []),
        "`large`": (s.workloads.arrays("large"), 8, "256M", []),
        "`typed`": (s.workloads.arrays("typed"), 32, "64M", []),
        "Cora": (data / "cora", 4, "", []),
        "SNAP's as20": (data / "snap-as20/as20graph.txt", 8, "", []),
        "WN18RR": (data / "wn18rr/train.txt.gz", 8, "", []),
        "MovieLens": (ratings, 4, "", rated),
    }
    program = [sys.executable, BENCH / "cuts.py", s.build / "rankhop", s.workloads.folder / "cut"]
    for name, (path, parts, memory, options) in inputs.items():
        row = f"{name}, {parts} parts" + (f", {memory}" if memory else "")
        for method in METHODS if path.exists() else ():
            limit = ["--memory", memory] if memory and method != "metis" else []
            how = ["--parts", parts, "--method", method, *limit]
            yield Trial(row, method, [*program, *(options or [path]), *how])


SECTIONS: dict[str, Callable[[Setup], Iterator[Trial]]] = {
    section.__name__: section
    for section in (
        epoch,
        epoch_tcp,
        lookup,
        loader,
        single,
        kinds,
        directions,
        pagerank,
        hubs,
        graphs,
        embedding,
        embedding_memory,
        network,
        calls,
        sample_on,
        scale,
        parallel,
        parallel_scale,
        costs,
        simulated,
        cuts,
    )
}
RUN_ONCE = ("embedding_memory", "scale", "parallel_scale", "costs", "simulated", "cuts")
