"""Complete a knowledge graph with DistMult on sharded embeddings, and report the filtered MRR.

The input is train.txt, valid.txt and test.txt, which may be gzipped, with lines of head, relation
and tail between tabs, as in WN18RR. Preparing takes pandas and pyarrow.

python knowledge_graph.py DIR --prepare wn18rr
mpirun -n 2 python knowledge_graph.py DIR --save model
"""

import argparse
import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn.parallel import DistributedDataParallel

import rankhop
from rankhop.pyg import LinkNeighborLoader

SPLITS = ("train", "valid", "test")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="the data set")
    parser.add_argument("--prepare", type=Path, help="write it, from the three files in a folder")
    parser.add_argument("--parts", type=int, default=2)
    parser.add_argument("--save", help="a folder for the trained model")
    parser.add_argument("--storage-ranks", type=int, default=0, help="ranks that only serve")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=1024, help="triples on each rank")
    parser.add_argument("--negatives", type=int, default=4, help="for each triple")
    parser.add_argument("--hidden", type=int, default=128)
    parser.add_argument("--lr", type=float, default=0.03)
    parser.add_argument("--random-seed", type=int, default=0)
    return parser.parse_args(arguments)


def read_triples(folder: Path) -> pd.DataFrame:
    """Each split has its own triples as links, and may send messages along the training ones."""
    layout = {"names": ["head", "relation", "tail"], "sep": "\t", "quoting": csv.QUOTE_NONE}
    tables = []
    for split in SPLITS:
        path = folder / f"{split}.txt"
        path = path if path.exists() else path.with_suffix(".txt.gz")
        table = pd.read_csv(path, dtype=str, na_filter=False, **layout)
        for name in SPLITS:
            table[f"split-{name}-links"] = split == name
            table[f"split-{name}-edges"] = split == "train"
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def write_triples(triples: pd.DataFrame, folder: str, parts: int) -> None:
    """The entities' names are kept as keys, and the relations' as the names of classes."""
    rankhop.partition(
        None, folder, parts, edges=triples, keys=True, text_columns="relation", link_splits=True
    )


def make_loader(graph: rankhop.Graph, split: str, **options: object) -> LinkNeighborLoader:
    """DistMult sends no messages, so there are no hops."""
    return LinkNeighborLoader(graph, [], split=split, relation_attr="relation", attrs=[], **options)


class DistMult(torch.nn.Module):
    """The relations are few, so they are ordinary parameters."""

    def __init__(self, entities: Callable[..., torch.Tensor], relations: int, hidden: int) -> None:
        super().__init__()
        self.entities = entities
        self.relations = torch.nn.Parameter(torch.randn(relations, hidden))

    def forward(self, ids: torch.Tensor, ends: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        """The score of each triple, whose ends are positions in ids."""
        rows = self.entities(ids)
        heads, tails = (rows.index_select(0, each) for each in ends)
        return (heads * self.relations.index_select(0, types) * tails).sum(dim=1)


def summed_loss(scores: torch.Tensor, negatives: int) -> torch.Tensor:
    """A softmax over each triple and its negatives. Of n triples, negative i goes with i % n."""
    return -scores.view(1 + negatives, len(scores) // (1 + negatives)).log_softmax(dim=0)[0].sum()


def train(graph: rankhop.Graph, args: argparse.Namespace) -> DistMult:
    world = graph.world
    world.init_torch_distributed()
    torch.manual_seed(args.random_seed)
    entities = rankhop.nn.Embedding(
        graph, None, args.hidden, std=0.01, random_seed=args.random_seed
    )
    model = DistMult(entities, len(graph.attr("relation").class_names), args.hidden)
    parallel = DistributedDataParallel(model)
    sparse = rankhop.optim.Adagrad([entities], lr=args.lr)
    dense = torch.optim.Adagrad(model.parameters(), lr=args.lr)
    loader = make_loader(
        graph,
        "train",
        neg_sampling=("binary", args.negatives),
        corrupt="either",
        strict_negatives=True,
        batch_size=args.batch_size,
        shuffle=True,
        dealing="global",
        random_seed=args.random_seed,
    )
    for _ in range(args.epochs):
        for batch in loader:
            scores = parallel(batch.n_id, batch.edge_label_index, batch.edge_label_type)
            # Gradients are averaged over ranks. This makes it the mean over the step's triples.
            (summed_loss(scores, args.negatives) * world.size / batch.step_seed_count).backward()
            for optimizer in (sparse, dense):
                optimizer.step()
                optimizer.zero_grad()
    if args.save:
        sparse.save(args.save, extra=model.state_dict())
    return model


def known_answers(
    graph: rankhop.Graph, neighbors: tuple[np.ndarray, ...], types: torch.Tensor
) -> np.ndarray:
    """Pairs of a question and a node that some stored triple, of any split, makes its answer."""
    offsets, answers, edges = neighbors
    questions = np.repeat(np.arange(len(types)), np.diff(offsets))
    same = graph.lookup("relation", edges) == types.numpy()[questions]
    return np.stack([questions[same], answers[same]])


@torch.no_grad()
def filtered_ranks(graph: rankhop.Graph, model: DistMult, split: str) -> torch.Tensor:
    """For each of a split's triples, the rank of its head and of its tail among all entities."""
    ranks = []
    with make_loader(graph, split, batch_size=1024) as loader:
        for batch in loader:
            (heads, tails), types = batch.n_id[batch.edge_label_index], batch.edge_label_type
            both = []
            for given, wanted, neighbors in (
                (tails, heads, graph.in_neighbors(tails)),
                (heads, tails, graph.out_neighbors(heads)),
            ):
                queries = model.entities(given) * model.relations[types]
                known = known_answers(graph, neighbors, types)
                both.append(rankhop.nn.rank(graph, queries, model.entities, wanted, exclude=known))
            ranks.append(torch.stack(both, dim=1))
        return loader.gather(ranks)


def run(graph: rankhop.Graph, args: argparse.Namespace) -> float:
    ranks = filtered_ranks(graph, train(graph, args), "test")
    mrr, hits = (1 / ranks).mean().item(), (ranks <= 10).double().mean().item()
    if graph.world.rank == 0:
        print(f"test: filtered MRR {mrr:.4f}, Hits@10 {hits:.4f}", flush=True)
    return mrr


def main(arguments: list[str] | None = None) -> float | None:
    args = parse(arguments)
    if args.prepare:
        return write_triples(read_triples(args.prepare), args.folder, args.parts)
    with rankhop.World(storage_ranks=args.storage_ranks) as world:
        graph = rankhop.open(args.folder, world)
        return world.serve() if world.role == "storage" else run(graph, args)


if __name__ == "__main__":
    main()
