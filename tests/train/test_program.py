"""rankhop-train as a user runs it."""

import contextlib
import json
import math
import os
import signal
import subprocess

import numpy as np
import pytest
from programs import RANKHOP, TIMEOUT, TRAIN, command, complaint, json_lines, partition, run


@pytest.fixture(scope="module")
def arrays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    run(RANKHOP, "generate", folder, "--nodes", 1000, "--features", 32, "--classes", 4)
    found = {path.stem: np.load(path) for path in folder.iterdir()}
    x, y = found["x"], found["y"]
    return found | {
        "few_idx": np.arange(6),
        "half": x.astype(np.float16),
        "signs": (x > 0).astype(np.uint8),
        "holes": np.where(np.arange(1000)[:, None] == 3, np.nan, x),
        "some": np.where(np.arange(1000) % 2, y, np.nan)[:, None],
        "prices": y + 0.5,
    }


def parts_of(folder, arrays):
    np.savez(folder / "graph.npz", **arrays)
    return partition(folder / "graph.npz", folder / "parts", 3)


@pytest.fixture(scope="module")
def graph(arrays, tmp_path_factory):
    return parts_of(tmp_path_factory.mktemp("graph"), arrays)


def figures(lines):
    return [{key: line[key] for key in line if "second" not in key} for line in lines]


def test_it_learns_alike_whoever_holds_the_graph(graph):
    words = [TRAIN, graph, "--epochs", 3, "--eval-every", 2]
    *epochs, last = lines = json_lines(*words, ranks=2)
    assert [line["epoch"] for line in epochs] == [1, 2, 3]
    assert [line["val_accuracy"] is None for line in epochs] == [True, False, True]
    assert math.log(4) > epochs[0]["loss"] > epochs[2]["loss"]
    assert last["test_accuracy"] > 0.75 and last["seeds_per_second"] > 0
    for flags in [["--storage-ranks", 1, "--cache", "16K"], ["--prefetch", 0, "--share", "host"]]:
        ranks = 3 if "--storage-ranks" in flags else 2
        assert figures(json_lines(*words, *flags, ranks=ranks)) == figures(lines)
    there = ["--sample-on", "storage"]
    served = json_lines(RANKHOP, "serve", graph, ":", "-n", 2, *words, *there, ranks=2)
    assert figures(served) == figures(lines)


def test_ranks_with_5_1_and_0_seeds_step_as_one_rank_with_6(graph):
    words = [TRAIN, graph, "--train-set", "few", "--fanout", "-1,-1", "--dropout", 0, "--epochs", 5]
    alone = json_lines(*words, "--batch-size", 6)
    spread = json_lines(*words, "--batch-size", 5, "--dealing", "global", ranks=3)
    losses = [line["loss"] for line in alone]
    assert losses[4] < losses[0] / 2
    assert [line["loss"] for line in spread] == pytest.approx(losses, rel=1e-3)


def test_it_says_where_its_time_went(graph, tmp_path):
    words = [TRAIN, graph, "--epochs", 2, "--max-steps", 3, "--trace", tmp_path / "trace.json"]
    first, _, last = json_lines(*words, "--storage-ranks", 1, ranks=3)
    assert (first["steps"], last["steps"]) == (3, 6)
    assert 0 < first["median_step_seconds"] < first["seconds"]
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["pid"] for event in events if event["name"] == "gather"} == {0, 1, 2}
    for stage in ["loading", "computing", "all_reduce"]:
        traced = sum(event["dur"] for event in events if event["name"] == stage) / 1e6
        assert traced / 2 > 0.99 * last["seconds_spent"][stage] > 0
    threads = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {"rankhop-sample", "rankhop-fetch"} <= threads
    assert "% computing" in run(*words).stderr


def test_other_element_types_and_missing_labels(graph):
    words = [TRAIN, graph, "--epochs", 3, "--fanout", "5,3,2", "--hidden", 24]
    for flags in [["--feature-attr", "half", "--label-attr", "some"], ["--feature-attr", "signs"]]:
        assert json_lines(*words, *flags)[-1]["test_accuracy"] > 0.6


def test_a_graph_without_sets_is_split_at_random(arrays, tmp_path):
    parts = parts_of(tmp_path, {name: arrays[name] for name in ("edge_index", "x", "y")})
    done = run(TRAIN, parts, "--epochs", 2, ranks=2)
    assert done.stderr.count("a random 60%") == 1
    *epochs, _, validation, test = done.stdout.splitlines()
    assert len(epochs) == 2 and "loss" in epochs[0] and "seeds/s" in epochs[0]
    assert validation.startswith("validation accuracy 0.")
    assert float(test.removeprefix("test accuracy")) > 0.75


@pytest.mark.parametrize(
    ("status", "flags", "message"),
    [
        (2, "--batch-size 0", "--batch-size: '0'"),
        (2, "--dropout 1", "less than 1"),
        (2, "--fanout=", "0 hops"),
        (2, "--eval-fanout 5", "--fanout has 2"),
        (1, "--label-attr nope", "--label-attr picks one"),
        (1, "--label-attr prices", "'prices' of node 999 is not a whole number"),
        (1, "--label-attr x", "32 values for a node"),
        (1, "--feature-attr holes", "'holes' holds NaN"),
        (1, "--hidden 2e9", "the limit is"),
    ],
)
def test_bad_input_is_named(graph, status, flags, message):
    assert message in complaint(TRAIN, graph, *flags.split(), status=status)


def test_ranks_must_agree_on_the_model(graph):
    said = complaint(TRAIN, graph, ":", "-n", 1, TRAIN, graph, "--hidden", 8, ranks=1)
    assert said.count("different training options") == 1


def test_a_stalled_rank_ends_the_job(graph, tmp_path):
    words = [TRAIN, graph, "--epochs", 10**6, "--timeout", 2, "--open-timeout", 60]
    noting_its_id = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', tmp_path / "pid", *words]
    launch = [*words, ":", "-n", 1, *noting_its_id]
    job = subprocess.Popen(
        command(*launch, ranks=1), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        # A busy machine may stall a rank first, which must end the job in the same way.
        if job.stdout.readline().startswith(b"epoch"):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int((tmp_path / "pid").read_text()), signal.SIGSTOP)
        said = job.communicate(timeout=TIMEOUT)[1].decode()
    finally:
        job.terminate()
    assert job.returncode != 0
    assert "timed out after 2 s" in said and "timeout" in said


@pytest.mark.parametrize(
    ("number", "grace", "epochs"),
    [(signal.SIGTERM, 100, 40), (signal.SIGUSR1, 100, 40), (signal.SIGTERM, 1, 10**6)],
)
def test_a_server_that_is_told_to_stop_lets_its_trainers_finish(
    graph, tmp_path, number, grace, epochs
):
    noting_its_id = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', tmp_path / "pid"]
    server = [*noting_its_id, RANKHOP, "serve", graph, "--grace", grace]
    trainer = [TRAIN, graph, "--epochs", epochs, "--fanout", 2]
    job = subprocess.Popen(
        command(*server, ":", "-n", 1, *trainer, ranks=1),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        assert b"serving" in job.stderr.readline()
        os.kill(int((tmp_path / "pid").read_text()), number)
        printed, said = job.communicate(timeout=TIMEOUT)
    finally:
        job.terminate()
    assert f"at most {grace} s" in said.decode()
    assert (job.returncode == 0) == (b"test accuracy" in printed) == (grace == 100)
