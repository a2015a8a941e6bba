"""A model of a rank's traffic, time and memory, where owners are drawn at random.

It is checked against the sections `scale`, `costs` and `simulated`, and then applied to
ogbn-papers100M.
"""

import itertools
import math
from dataclasses import dataclass, replace

from figures import Figure, Section, digits, markdown
from harness import FANOUT, SEEDS_PER_BATCH
from make_graph import PRESETS

MIB = 2**20
HOPS = len(FANOUT)
ID_BYTES = 4
LABEL_BYTES = 8
STREAM_BYTES = 256 << 10  # of rows, for each peer in a round within a host
GIGABIT = 125e6 * 1448 / 1514  # bytes a second, less the headers of Ethernet, IP and TCP
BASIS = ("barrier", 2)
PAPERS_SEEDS = 1_207_179
PAPERS_BANDWIDTH = 10 * GIGABIT
PAPERS_BATCHES_HELD = 3  # two prefetched, and the trainer's


def handshake_messages(ranks: int) -> int:
    """Bruck's exchange with radix 4 sends one for each digit of each step."""
    steps = range(ranks.bit_length())
    return sum(digit * 4**step < ranks for step in steps for digit in (1, 2, 3))


@dataclass(frozen=True)
class Job:
    graph_nodes: int
    graph_edges: int
    row_bytes: int
    ranks: int
    nodes: float  # in one batch
    edges: float
    on_one_host: bool = False

    @property
    def remote(self) -> float:
        return (self.ranks - 1) / self.ranks

    @property
    def round_bytes(self) -> int:
        """The default of rh_world_options."""
        return min(max(self.ranks * MIB // 4, MIB), 64 * MIB)

    @property
    def bytes_sent(self) -> float:
        """A node costs its id and row, an edge two ids, and a node expanded its id and a count."""
        expanded = self.edges / FANOUT[-1]
        sampling = 2 * ID_BYTES * (self.edges + expanded)
        return self.remote * (self.nodes * (ID_BYTES + self.row_bytes) + sampling)

    @property
    def rounds(self) -> int:
        """One out and one back for each hop, one of ids, and the stream of rows."""
        streamed = self.round_bytes
        if self.on_one_host:
            streamed = min(streamed, (self.ranks - 1) * STREAM_BYTES)
        return 2 * HOPS + 1 + math.ceil(self.remote * self.nodes * self.row_bytes / streamed)

    @property
    def handshakes(self) -> int:
        """Two for each hop, and three around the stream."""
        return 2 * HOPS + 3

    @property
    def bytes_copied(self) -> float:
        """A remote row is copied by its owner and again by the rank that asked."""
        return self.nodes * self.row_bytes * (1 + self.remote)

    def memory(self, batches_held: int) -> float:
        parts = self.graph_nodes * (self.row_bytes + 12) + self.graph_edges * 3 * ID_BYTES
        batch = self.nodes * (self.row_bytes + 8) + self.edges * 24
        book = self.graph_nodes * ID_BYTES
        return parts / self.ranks + book + batches_held * batch + 2 * self.round_bytes


def job_of(figure: Figure) -> Job:
    large = PRESETS["large"]
    sizes = figure["ranks"], figure["mean_nodes"], figure["mean_edges"]
    on_one_host = figure["contender"] in ("rankhop", "memory")
    return Job(large.nodes, large.edges, 4 * large.features + LABEL_BYTES, *sizes, on_one_host)


def rank_memory(figure: Figure) -> float:
    return float(figure["end_pss_mib"] * MIB / figure["ranks"])


def process_memory(scale: Section) -> float:
    """What MPI and the program take: the part of the first run that the model leaves over."""
    first = scale.figures[0]
    return rank_memory(first) - job_of(first).memory(1)


def scale_table(scale: Section) -> str:
    def line(figure: Figure) -> list[str]:
        job, counted = job_of(figure), figure["per_batch"]
        pairs = [
            (counted["bytes_sent"] / MIB, job.bytes_sent / MIB),
            (counted["rounds"], job.rounds),
            (counted["handshakes"], job.handshakes),
            (counted["messages"], job.rounds * (job.ranks - 1)),
            (rank_memory(figure) / MIB, (job.memory(1) + process_memory(scale)) / MIB),
        ]
        return [figure["row"], *(f"{digits(seen)} ({digits(model)})" for seen, model in pairs)]

    header = ["Ranks", "MiB sent", "Rounds", "Handshakes", "Messages", "MiB of memory"]
    return markdown(header, map(line, scale.figures))


@dataclass(frozen=True)
class Costs:
    """In seconds."""

    edge: float
    copied_byte: float
    sent_byte: float
    message: float

    def step(self, job: Job) -> dict[str, float]:
        """Nothing overlaps, and every round sends a message to each other rank."""
        return {
            "Sampling and copying": job.edges * self.edge + job.bytes_copied * self.copied_byte,
            "On the wire": job.bytes_sent * self.sent_byte,
            "Messages": job.rounds * (job.ranks - 1) * self.message,
            "Handshakes": job.handshakes * handshake_messages(job.ranks) * self.message,
        }


def seconds_of(figure: Figure) -> float:
    return float(figure["batch"] * figure["ranks"] / figure["seeds_per_s"])


def fit(costs: Section, link: str) -> Costs:
    """From the batches of 256 seeds, and a lookup of almost nothing."""
    (empty,), (figure,) = costs.runs("empty", link), costs.runs("256", link)
    job, counted = job_of(figure), figure["per_batch"]
    collectives = empty["per_batch"]["rounds"] + empty["per_batch"]["handshakes"]
    known = Costs(
        edge=counted["sample_seconds"] / job.edges,
        copied_byte=counted["gather_seconds"] / job.bytes_copied,
        sent_byte=0,
        message=empty["median_ms"] / 1e3 / collectives,
    )
    rest = seconds_of(figure) - sum(known.step(job).values())
    return replace(known, sent_byte=rest / job.bytes_sent)


def check_table(costs: Section) -> str:
    links = {link: fit(costs, link) for link in ("memory", "TCP")}
    links["1 Gbit/s"] = replace(links["TCP"], sent_byte=1 / GIGABIT)

    def line(link: str, fitted: Costs) -> list[str]:
        (figure,) = costs.runs("1024", link)
        predicted = sum(fitted.step(job_of(figure)).values())
        unit_costs = [1e9 * fitted.edge, 1e-9 / fitted.copied_byte, 1e-9 / fitted.sent_byte]
        values = [*unit_costs, 1e6 * fitted.message, 1e3 * predicted, 1e3 * seconds_of(figure)]
        return [link, *map(digits, values)]

    header = ["Link", "ns an edge", "Copying, GB/s", "Sending, GB/s", "µs a message"]
    header += ["Predicted step, ms", "Measured step, ms"]
    return markdown(header, itertools.starmap(line, links.items()))


def simulated_table(simulated: Section) -> str:
    """A message costs what a barrier of two ranks does."""
    message = next(f["mean_us"] for f in simulated.figures if (f["row"], f["ranks"]) == BASIS)

    def cell(figure: Figure) -> str:
        ranks = figure["ranks"]
        peers = {"all-gather": 1, "8 rows": 8 if ranks > 16 else ranks - 1}
        messages = figure["handshakes"] * handshake_messages(ranks)
        messages += figure["rounds"] * peers.get(figure["row"], ranks - 1)
        return f"{digits(figure['mean_us'])} ({digits(messages * message)})"

    cells = {(figure["row"], figure["ranks"]): cell(figure) for figure in simulated.figures}
    sizes = sorted({ranks for _, ranks in cells})
    rows = ([row, *(cells.get((row, ranks), "") for ranks in sizes)] for row in simulated.rows)
    return markdown(["µs a call", *(f"{ranks:,} ranks" for ranks in sizes)], rows)


def papers_table(scale: Section, costs: Section) -> str:
    """A seed reaches as many nodes as in the scale runs, whose trees seldom overlap."""
    fitted = replace(fit(costs, "TCP"), sent_byte=1 / PAPERS_BANDWIDTH)
    small = scale.figures[0]
    sizes = [
        small[name] * SEEDS_PER_BATCH / small["batch"] for name in ("mean_nodes", "mean_edges")
    ]

    def papers(ranks: int) -> Job:
        return Job(111_059_956, 2 * 1_615_685_872, 4 * 128 + LABEL_BYTES, ranks, *sizes)

    def line(ranks: int) -> list[str]:
        parts = fitted.step(papers(ranks)).values()
        steps = math.ceil(PAPERS_SEEDS / (SEEDS_PER_BATCH * ranks))
        memory = papers(ranks).memory(PAPERS_BATCHES_HELD) + process_memory(scale)
        values = [*(1e3 * part for part in parts), steps, steps * sum(parts), memory / 2**30]
        return [f"{ranks:,}", *map(digits, values)]

    header = ["Ranks", *(f"{name}, ms" for name in fitted.step(papers(2)))]
    header += ["Steps", "Epoch, s", "GiB a rank"]
    table = markdown(header, (line(2**power) for power in range(4, 11)))
    parts = fitted.step(papers(1024))
    shares = [
        digits(100 * parts[name] / sum(parts.values())) for name in ("Handshakes", "Messages")
    ]
    return (
        f"{table}\n\nOn 1,024 ranks, handshakes take {shares[0]}% of a step, and the fixed cost of "
        f"the other messages {shares[1]}%."
    )
