"""Time rankhop, PyG, DGL and the limit loops in alternation, and print tables and a plot.

Each section keeps its figures in WORK/results, so sections can be run apart; the report covers
all that are there.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness as h
import plot
import tables
from figures import Figure, Results
from trials import BENCH, RUN_ONCE, SECTIONS, Setup, Trial
from workloads import Workloads

SKIPPED = 77
TRIAL_LIMIT_S = 900
DOCS = BENCH.parent / "docs"


class UnavailableError(Exception):
    """This machine cannot run the trial."""


def watch(process: subprocess.Popen[bytes], sample_memory: bool) -> float:
    """Wait for the process, sampling its session's memory as harness.py does the peers'."""
    peak, deadline = 0.0, time.monotonic() + TRIAL_LIMIT_S
    try:
        while process.poll() is None and time.monotonic() < deadline:
            peak = max(peak, h.pss_mib({process.pid}) if sample_memory else 0)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()
    return peak


def run_trial(trial: Trial) -> list[Figure]:
    words = [str(time.time() if word == "{now}" else word) for word in trial.command]
    is_peer = any(word.endswith("_peer.py") for word in words)
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=log,
            env=os.environ | h.MALLOC | {"RES_OPTIONS": h.torch_settings()["RES_OPTIONS"]},
            start_new_session=True,
        )
        peak = round(watch(process, not is_peer))
        out.seek(0)
        log.seek(0)
        if process.returncode == SKIPPED:
            raise UnavailableError(out.read().strip())
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(words)}\n{log.read()}")
        figures = trial.read([json.loads(line) for line in out])
    for figure in figures:
        figure.update(row=trial.row.format(**figure), contender=trial.contender)
        figure["end_pss_mib"] = figure.get("peak_pss_mib", 0)  # as the ranks saw it, after timing
        figure["peak_pss_mib"] = max(figure["end_pss_mib"], peak)
    return figures


def run_section(name: str, setup: Setup, rounds: int, results: Path) -> None:
    trials, figures = list(SECTIONS[name](setup)), []
    os.sync()  # or the new files would be written out during the first trials
    for number in range(1 if name in RUN_ONCE else rounds):
        for trial in trials[:: -1 if number % 2 else 1]:
            start = time.monotonic()
            made = run_trial(trial)
            figures += made
            rows = "; ".join(figure["row"] for figure in made)
            took = time.monotonic() - start
            print(f"{name} {number + 1}: {trial.contender}: {rows} ({took:.0f} s)", file=sys.stderr)
    (results / f"{name}.jsonl").write_text("".join(f"{json.dumps(f)}\n" for f in figures))


def publish(page: Path, made: dict[str, str]) -> None:
    """Replace the text between <!-- NAME --> and <!-- end --> for each table."""
    text = page.read_text()
    for name, table in made.items():
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        if not marker:
            sys.exit(f"{page} has no place for the table '{name}'")
        text = f"{before}{marker}{table}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each trial; default: 3")
    parser.add_argument("--seconds", type=float, default=2, help="a loader's window; default: 2")
    parser.add_argument("--report", action="store_true", help="run nothing; report what is kept")
    parser.add_argument("--publish", action="store_true", help="update the manual and README too")
    for set_by_bench_run in ("--build", "--work", "--dgl-python"):
        parser.add_argument(set_by_bench_run, type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section is named {', '.join(unknown)}")
    if args.rounds < 1 or not args.seconds > 0:
        parser.error("--rounds and --seconds must be above 0")
    return args


def main() -> None:
    args = arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    folder = args.work / "results"
    folder.mkdir(exist_ok=True)
    workloads = Workloads(args.work, args.build / "rankhop")
    setup = Setup(args.build, args.dgl_python, workloads, args.seconds)
    failed = []
    for name in [] if args.report else args.sections or SECTIONS:
        (folder / f"{name}.jsonl").unlink(missing_ok=True)
        try:
            run_section(name, setup, args.rounds, folder)
        except UnavailableError as reason:
            print(f"{name}: {reason}", file=sys.stderr)
        except RuntimeError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed.append(name)

    results = Results(folder)
    made = tables.make_all(results)
    print("\n\n".join(f"## {name}\n\n{table}" for name, table in made.items()))
    if args.publish:
        publish(DOCS / "performance.md", made)
        if "epoch" in results:
            publish(BENCH.parent / "README.md", {"epoch": tables.headline(results["epoch"])})
    picture = (DOCS if args.publish else folder) / "performance.png"
    if plot.draw(results, picture):
        print(f"\nThe plot is in {picture}")
    if failed:
        sys.exit(f"these sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
