"""SIGTERM has its usual effect while METIS runs, though METIS takes that signal for itself."""

import signal
import subprocess
import sys

import pytest

import rankhop

PROGRAM = """
import os, signal, sys, threading, time
import numpy as np
import rankhop

folder, action, thread = sys.argv[1:]
actions = {"default": signal.SIG_DFL, "exit": lambda *_: sys.exit(3)}
actions["note"] = lambda *_: print("noted")
signal.signal(signal.SIGTERM, actions[action])

def metis_runs():
    caught = [line for line in open("/proc/self/status") if line.startswith("SigCgt")]
    return int(caught[0].split()[1], 16) >> (signal.SIGABRT - 1) & 1

def signal_soon():
    while not metis_runs():
        time.sleep(0.002)
    time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGTERM)

def partition():
    edges = np.random.default_rng(0).integers(0, 60_000, (2, 400_000))
    rankhop.partition({"edge_index": edges}, folder, 8, method="metis")

first, second = (partition, signal_soon) if thread == "main" else (signal_soon, partition)
other = threading.Thread(target=second, daemon=True)
other.start()
first()
other.join()
"""


@pytest.mark.parametrize(
    ("action", "thread", "status"),
    [
        ("default", "main", -signal.SIGTERM),
        ("default", "other", -signal.SIGTERM),
        ("exit", "main", 3),
        ("note", "other", 0),
    ],
)
def test_sigterm_during_metis(action, thread, status, tmp_path):
    try:
        rankhop.partition({"x": [1]}, tmp_path / "trial", 1, method="metis")
    except NotImplementedError:
        pytest.skip("this build has no METIS")
    words = [sys.executable, "-c", PROGRAM, tmp_path / "out", action, thread]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (status, "noted\n" * (action == "note")), done.stderr
    assert (tmp_path / "out").exists() == (action == "note")
