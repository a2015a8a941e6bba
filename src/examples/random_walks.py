"""A sampler of your own: each seed's neighbours are the nodes that short walks from it visit most,
as in PinSAGE. Run as `mpirun -n 2 python random_walks.py graph`."""

import sys

import numpy as np

import rankhop

WALKS, LENGTH, NEIGHBORS = 20, 3, 5


def most_visited(builder: rankhop.BatchBuilder) -> None:
    walkers = np.repeat(np.arange(len(builder.seeds)), WALKS)  # Each one's seed, by position.
    places, visits = builder.seeds[walkers], []
    for _ in range(LENGTH):
        step = builder.draw(places, 1)  # A walk ends where there is no edge to take.
        walkers, places = walkers[step.origins], step.neighbors
        visits.append(np.stack((walkers, places)))

    (seeds, nodes), counts = np.unique(np.hstack(visits), axis=1, return_counts=True)
    order = np.lexsort((-counts, seeds))
    kept = order[np.arange(len(order)) - np.searchsorted(seeds, seeds) < NEIGHBORS]
    builder.add_edges(builder.add_nodes(nodes[kept]), seeds[kept])
    builder.attach("edge_weight", (counts[kept] / (WALKS * LENGTH)).astype(np.float32))


if __name__ == "__main__":
    graph = rankhop.open(sys.argv[1], rankhop.World())
    loader = rankhop.Loader(graph, sample_fn=most_visited, attrs=["x"], batch_size=256)
    edges = sum(graph.world.all_gather(sum(len(batch.edge_weight) for batch in loader)))
    if graph.world.rank == 0:
        print(f"{edges / graph.num_nodes():.2f} neighbours for each node")
