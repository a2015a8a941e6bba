"""Partitioning on all ranks."""

import h5py
import numpy as np
import pytest

import rankhop


def contents(folder):
    found = {}
    for path in folder.iterdir():
        with h5py.File(path) as file:
            found[path.name] = file["checksums"][()].tolist()
    return found


def arrays():
    random = np.random.default_rng(0)
    return {"edge_index": random.integers(50, size=(2, 300)), "x": random.random((50, 3))}


def test_ranks_write_what_one_process_does(world, shared):
    owners = np.arange(50) % 4
    if world.rank == 0:
        rankhop.partition(arrays(), shared / "parallel-alone", 4, owners=owners)
        np.savez_compressed(shared / "parallel-packed.npz", **arrays(), names=np.array([None]))
    world.barrier()
    rankhop.partition(arrays(), shared / "parallel-arrays", 4, owners=owners, parallel=world)
    rankhop.partition(
        shared / "parallel-packed.npz", shared / "parallel-packed", 4, owners=owners, parallel=True
    )
    assert (
        contents(shared / "parallel-arrays")
        == contents(shared / "parallel-alone")
        == contents(shared / "parallel-packed")
    )


def test_one_rank_with_a_bad_argument_fails_all(world, shared):
    with pytest.raises(Exception, match="data must be a Data"):
        rankhop.partition(
            3 if world.rank == 0 else arrays(), shared / "parallel-no", 2, parallel=world
        )
    world.barrier()
