import plain
import pytest

import rankhop


@pytest.fixture(scope="session")
def arrays():
    return plain.homogeneous()


@pytest.fixture(scope="session")
def folder(write, arrays):
    return write("plain graph é", arrays)


@pytest.fixture(scope="session")
def graph(world, folder):
    return rankhop.open(folder, world)


@pytest.fixture(scope="session")
def typed(world, write):
    return rankhop.open(write("typed", plain.heterogeneous(), 2), world)
