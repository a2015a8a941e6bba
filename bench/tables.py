"""The tables of docs/performance.md, by the names of their places there."""

from collections.abc import Sequence
from statistics import median

import cuts
import embeddings
import hubs
import model
import molecules
import parallel
from figures import Results, Section, digits, markdown, spread
from harness import PARTS, SEEDS_PER_BATCH


def cell(section: Section, row: str, contender: str) -> str:
    runs = section.runs(row, contender)
    if runs and "seeds_per_s" in runs[0]:
        return spread([run["seeds_per_s"] / 1e3 for run in runs], "k")
    return spread([run["median_ms"] * 1e3 for run in runs], " µs")


def ratio(section: Section, row: str, contender: str, baseline: str) -> str:
    return spread(section.ratios(row, contender, baseline), "x")


def side_by_side(sections: Sequence[Section], contenders: Sequence[str], compared: int = 0) -> str:
    """Each contender's figure, and then the last few against the first."""
    rated = contenders[len(contenders) - compared :]
    header = ["Work", *contenders, *(f"{name} / {contenders[0]}" for name in rated)]
    rows = (
        [row]
        + [cell(section, row, name) for name in contenders]
        + [ratio(section, row, name, contenders[0]) for name in rated]
        for section in sections
        for row in section.rows
        if any(section.runs(row, name) for name in contenders[1:])
    )
    return markdown(header, rows)


def step_ms(section: Section, row: str, contender: str) -> list[float]:
    rates = section.values(row, contender, "seeds_per_s")
    return [1e3 * PARTS * SEEDS_PER_BATCH / rate for rate in rates]


def steps(section: Section, contenders: Sequence[str]) -> str:
    """Milliseconds for a training step, and then rankhop's two draws against DistDGL."""
    rated = ("rankhop", "LABOR")
    header = ["Graph, hidden units", *contenders, *(f"{name} / DistDGL" for name in rated)]
    rows = (
        [row]
        + [spread(step_ms(section, row, name)) for name in contenders]
        + [ratio(section, row, name, "DistDGL") for name in rated]
        for row in section.rows
    )
    return markdown(header, rows)


def headline(section: Section) -> str:
    """The README's table, with medians alone."""
    pairs = [("rankhop", "DistDGL"), ("LABOR", "DistDGL"), ("rankhop", "PyG")]
    header = ["Graph, hidden units", "Step, ms", "Times DistDGL", "With LABOR", "Times PyG"]
    rows = (
        [row, digits(median(step_ms(section, row, "rankhop")))]
        + [f"{median(each):.1f}" if (each := section.ratios(row, *pair)) else "" for pair in pairs]
        for row in section.rows
    )
    return markdown(header, rows)


def ratios(sections: Sequence[Section]) -> str:
    pairs = [
        ("rankhop", "PyG"),
        *((name, "DistDGL") for name in ("rankhop", "share=host", "limit")),
    ]
    rows = (
        [row, *(ratio(section, row, *pair) for pair in pairs)]
        for section in sections
        for row in section.rows
    )
    return markdown(["Work", *map(" / ".join, pairs)], rows)


def footprint(loader: Section) -> str:
    contenders = ("PyG", "DistDGL", "rankhop", "share=host")
    fields = {"peak memory": ("peak_pss_mib", " MiB"), "launch to first batch": ("startup_s", " s")}
    rows = (
        [f"{row}: {title}"] + [spread(loader.values(row, name, field), unit) for name in contenders]
        for title, (field, unit) in fields.items()
        for row in loader.rows
    )
    return markdown(["Work", *contenders], rows)


def profile(loader: Section) -> str:
    columns = [(row, name) for row in loader.rows for name in ("rankhop", "share=host")]
    counted = [loader.values(row, name, "per_batch") for row, name in columns]
    shown = [name for name in counted[0][0] if name not in ("batches", "cached_rows")]

    def line(counter: str) -> list[str]:
        factor = 1e3 if counter.endswith("_seconds") else 1
        medians = (median(run[counter] for run in runs) for runs in counted)
        title = counter.replace("_seconds", ", ms").replace("_", " ")
        return [title, *(digits(factor * value) for value in medians)]

    header = ["For each batch", *(f"{row.split()[-1]}, {name}" for row, name in columns)]
    return markdown(header, map(line, shown))


def directions(section: Section) -> str:
    def line(row: str) -> list[str]:
        speeds = (cell(section, row, way) for way in ("in", "out"))
        first = (spread([median(section.values(row, way, "startup_s"))]) for way in ("in", "out"))
        return [row, *speeds, ratio(section, row, "in", "out"), " s, ".join(first) + " s"]

    header = ["Work", "In-edges", "Out-edges", "Time, out / in", "Launch to first batch"]
    return markdown(header, map(line, section.rows))


def pagerank(section: Section) -> str:
    def line(row: str) -> list[str]:
        runs = section.runs(row, "rankhop")
        edges = median(run["per_batch"]["scanned_edges"] for run in runs) / SEEDS_PER_BATCH
        rounds = median(run["per_batch"]["rounds"] for run in runs)
        memory = median(run["rank_peak_rss_mib"] for run in runs)
        return [row, cell(section, row, "rankhop"), *map(digits, (edges, rounds, memory))]

    header = ["`ppr_eps`", "Seeds a second", "Edges for a seed", "Rounds", "A rank's peak, MiB"]
    return markdown(header, map(line, section.rows))


def calls(section: Section) -> str:
    idle = section.values("call-idle", "rankhop", "idle_cpu_percent")
    rows = [
        ["empty call to a busy server", cell(section, "call-busy", "rankhop")],
        ["empty call after 0.1 s of rest", cell(section, "call-idle", "rankhop")],
        ["an idle storage rank's use of a core", spread(idle, "%")],
    ]
    return markdown(["Work", "rankhop"], rows)


def sample_on(section: Section) -> str:
    """The trainer's processor time for a batch, and its rate, by where the structure is made."""
    places = ("compute", "storage")

    def line(row: str) -> list[str]:
        here, there = (section.values(row, place, "cpu_ms") for place in places)
        shares = spread([100 * b / a for a, b in zip(here, there, strict=True)], "%")
        rates = (cell(section, row, place) for place in places)
        return [row, spread(here, " ms"), spread(there, " ms"), shares, *rates]

    header = ["Batch", "Trainer's time", "On storage", "Share left", "Seeds/s", "On storage"]
    return markdown(header, map(line, section.rows))


def make_all(results: Results) -> dict[str, str]:
    """The tables whose sections have been run."""
    main = [results[name] for name in ("lookup", "loader") if name in results]
    made = {}
    if main:
        contenders = ("PyG", "DistDGL", "rankhop", "share=host", "bare Alltoallv", "limit")
        made |= {"ratios": ratios(main), "speeds": side_by_side(main, contenders)}
    trainers = ("PyG", "DistDGL", "rankhop", "LABOR", "rankhop-train", "limit")
    makers = {
        "epoch": (lambda s: steps(s, trainers), "epoch"),
        "epoch_tcp": (lambda s: steps(s, trainers[1:4]), "epoch_tcp"),
        "footprint": (footprint, "loader"),
        "profile": (profile, "loader"),
        "single": (lambda s: side_by_side([s], ("DGL", "rankhop"), 1), "single"),
        "kinds": (lambda s: side_by_side([s], ("PyG", "rankhop"), 1), "kinds"),
        "network": (lambda s: side_by_side([s], ("DistDGL", "rankhop", "cache 21M"), 2), "network"),
        "narrow": (lambda s: side_by_side([s], ("rankhop", "float8", "qint8"), 2), "network"),
        "storage": (lambda s: side_by_side([s], ("DistDGL", "1 storage, 1 compute"), 1), "loader"),
        "directions": (directions, "directions"),
        "pagerank": (pagerank, "pagerank"),
        "hubs": (hubs.table, "hubs"),
        "graphs": (molecules.table, "graphs"),
        "balance": (molecules.balance_table, "graphs"),
        "embedding": (embeddings.speed_table, "embedding"),
        "embedding_memory": (embeddings.memory_table, "embedding_memory"),
        "cuts": (cuts.table, "cuts"),
        "calls": (calls, "calls"),
        "sample_on": (sample_on, "sample_on"),
        "scale": (model.scale_table, "scale"),
        "parallel": (parallel.speed_table, "parallel"),
        "parallel_scale": (parallel.scale_table, "parallel_scale"),
        "simulated": (model.simulated_table, "simulated"),
        "check": (model.check_table, "costs"),
        "model": (model.papers_table, "scale", "costs"),
    }
    for name, (make, *needed) in makers.items():
        if set(needed) <= set(results):
            made[name] = make(*(results[section] for section in needed))
    return made
