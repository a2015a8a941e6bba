"""A graph straight from memory, for trying things out."""

import tempfile
from contextlib import ExitStack
from typing import Any

from ._graph import Graph, open_graph
from ._partition import partition
from ._world import World

_own_worlds: list[World] = []


def from_data(data: Any, world: World | None = None, **options: Any) -> Graph:
    """A graph from a Data, or any other data that partition() takes, with no folder. Collective.

    Without a world it makes one, which later calls share and graph.world gives. Rank 0's data
    passes through a temporary folder, so all ranks must be on one host. The options are those of
    partition().
    """
    if world is None:
        if not (_own_worlds and _own_worlds[-1].is_active):
            _own_worlds.append(World())
        world = _own_worlds[-1]
    with ExitStack() as temporary:
        folder = None
        with world._together(always=True):
            if world.role != "both" or world.compute_hosts > 1:
                raise NotImplementedError(
                    "from_data needs one host and no storage ranks; use rankhop.partition once, "
                    "and then rankhop.open"
                )
            if world.rank == 0:
                folder = temporary.enter_context(tempfile.TemporaryDirectory()) + "/graph"
                partition(data, folder, **{"parts": world.size, **options})
        graph = open_graph(_await_writer(world, folder), world)
        world.barrier()
        return graph


def _await_writer(world: World, folder: str | None) -> str:
    """Partitioning may take as long as opening."""
    timeout, world.timeout = world.timeout, world.open_timeout
    try:
        return world.all_gather(folder)[0]
    finally:
        if world.is_active:
            world.timeout = timeout
