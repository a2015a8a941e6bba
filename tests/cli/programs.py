"""Run the programs as a user would."""

import json
import os
import shlex
import subprocess
from pathlib import Path

BUILD = Path(os.environ["RANKHOP_BUILD"])
RANKHOP = BUILD / "rankhop"
TRAIN = BUILD / "rankhop-train"
LAUNCHER = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
TIMEOUT = float(os.environ.get("RANKHOP_TEST_TIMEOUT", 120))


def command(*words, ranks=None):
    launcher = [*LAUNCHER, "-n", ranks] if ranks else []
    return [str(word) for word in [*launcher, *words]]


def run(*words, ranks=None, status=0, **options):
    done = subprocess.run(
        command(*words, ranks=ranks),
        **{"capture_output": True, "encoding": "utf-8", "timeout": TIMEOUT, **options},
    )
    assert done.returncode == status, done.stderr
    return done


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def json_lines(*words, **options):
    lines = run(*words, "--json", **options).stdout.splitlines()
    return [json.loads(line, parse_constant=refuse_constant) for line in lines]


def ask(*words, **options):
    (answer,) = json_lines(RANKHOP, *words, **options)
    return answer


def complaint(*words, status=1, **options):
    """What a failing program says, which must be all that it prints."""
    done = run(*words, status=status, **options)
    assert done.stdout == ""
    # A sanitizer also exits with 1.
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return done.stderr


def partition(source, out, parts=2, *options):
    run(RANKHOP, "partition", source, "--out", out, "--parts", parts, *options)
    return out
