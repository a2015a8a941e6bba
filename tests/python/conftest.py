"""Under mpirun every rank runs every test, and the first failure on any rank ends the job."""

import os
import sys
from pathlib import Path

import pytest

import rankhop


@pytest.fixture(scope="session")
def world():
    """Its deadline comes just before the launch's own, so that a hang says where it is."""
    limit = float(os.environ.get("RANKHOP_TEST_TIMEOUT", 300))
    with rankhop.World(timeout=0.8 * limit) as world:
        yield world


@pytest.fixture(scope="session")
def shared():
    """A folder that every rank sees."""
    return Path(os.environ["RANKHOP_SCRATCH"])


@pytest.fixture(scope="session")
def write(world, shared):
    """Partition on rank 0 alone, and give every rank the path."""

    def write(name, data, parts=4, writer=rankhop.partition, **options):
        if world.rank == 0:
            writer(data, shared / name, *([parts] if parts else []), **options)
        world.barrier()
        return shared / name

    return write


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ["RANKHOP_TEST_DATA"])
    if not (folder / "cora").is_dir():
        pytest.skip(f"no test data in {folder}; set RANKHOP_TEST_DATA")
    return folder


def pytest_runtest_logreport(report):
    if report.failed and not report.nodeid.startswith("alone/"):
        print(f"\nFAILED {report.nodeid}\n{report.longreprtext}", file=sys.__stdout__, flush=True)
        os._exit(1)
