"""Time PyG's DataLoader over an InMemoryDataset in 2 processes; prints a JSON line.

Each process holds the whole data set, and shuffles a fixed half of it. So the cache of Data objects
that a first epoch fills always hits, and is as small as it can be. It is filled before the timing.
"""

from collections.abc import Iterator

import harness as h
from molecules import BATCH


def loader(rank: h.Rank) -> None:
    import torch
    from torch_geometric.data import Data, InMemoryDataset
    from torch_geometric.loader import DataLoader

    args = rank.args
    ptr, edge_ptr = h.tensor(args, "ptr"), h.tensor(args, "edge_ptr")
    dataset = InMemoryDataset()
    dataset.data = Data(
        *(h.tensor(args, name) for name in ("x", "edge_index", "edge_attr", "graph.y"))
    )
    dataset.slices = {"x": ptr, "edge_index": edge_ptr, "edge_attr": edge_ptr}
    dataset.slices["y"] = torch.arange(len(ptr))
    half = range(rank.index, len(dataset), h.PARTS)
    for index in half:
        dataset.get(index)
    shuffled = torch.utils.data.SubsetRandomSampler(half)

    def steps() -> Iterator[h.Size]:
        for batch in h.epochs(DataLoader(dataset, BATCH, sampler=shuffled, drop_last=True)):
            yield batch.x.size(0), batch.edge_index.size(1)

    rank.measure(BATCH, steps())


def main() -> None:
    import torch_geometric

    args = h.parser(__doc__, ["loader"]).parse_args()
    args.threads = args.threads or h.cores_per(h.PARTS)
    h.run(args, h.label("PyG", torch_geometric.__version__, args, ()), [loader] * h.PARTS)


if __name__ == "__main__":
    main()
