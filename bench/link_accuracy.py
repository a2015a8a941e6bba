"""The two examples on sharded embeddings, beside the same models in one plain torch process.

mpirun -n 2 python bench/link_accuracy.py recommendation ml-latest-small
mpirun -n 2 python bench/link_accuracy.py knowledge_graph wn18rr

The plain runs share the examples' models and losses. They sample and evaluate without rankhop, and
their batches are as large as a whole step's. Other options go to the example.
"""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import HeteroData

import rankhop

sys.path.append(str(Path(__file__).resolve().parents[1] / "src/examples"))

import knowledge_graph as kg
import recommendation as rec

Triples = tuple[np.ndarray, np.ndarray, np.ndarray]


def plain_embedding(
    count: int, hidden: int, std: float, sparse: bool = False
) -> torch.nn.Embedding:
    embedding = torch.nn.Embedding(count, hidden, sparse=sparse)
    torch.nn.init.normal_(embedding.weight, std=std)
    return embedding


def with_all_nodes(data: HeteroData, rates: torch.Tensor, rated_by: torch.Tensor) -> HeteroData:
    batch = HeteroData()
    for name in data.node_types:
        batch[name].n_id = torch.arange(data[name].num_nodes)
    batch[rec.RATES].edge_index, batch[rec.RATED_BY].edge_index = rates, rated_by
    return batch


def draw_in_edges(edges: torch.Tensor, fanout: int) -> torch.Tensor:
    """A uniform subset of each target's edges."""
    order = (edges[1] + torch.rand(edges.shape[1], dtype=torch.float64)).argsort()
    targets = edges[1, order]
    return edges[:, order[torch.arange(len(order)) - torch.searchsorted(targets, targets) < fanout]]


@torch.no_grad()
def plain_recall(embeddings: rec.Embeddings, data: HeteroData) -> float:
    seen = data[rec.RATES].edge_index
    z = rec.encode(embeddings, with_all_nodes(data, seen, seen.flip(0)))
    scores = z["user"] @ z["movie"].t()
    scores[seen[0], seen[1]] = -torch.inf
    users, movies = data[rec.RATES].edge_label_index
    return rec.mean_recall(users, (scores.topk(rec.K).indices[users] == movies[:, None]).any(dim=1))


def plain_recommendation(splits: tuple[HeteroData, ...], args: argparse.Namespace) -> float:
    data, links = splits[0], splits[0][rec.RATES].edge_index
    embeddings = {
        name: plain_embedding(data[name].num_nodes, args.hidden, 0.1) for name in data.node_types
    }
    optimizer = torch.optim.Adagrad([each.weight for each in embeddings.values()], lr=args.lr)
    for _ in range(args.epochs):
        for seeds in torch.randperm(links.shape[1]).split(args.batch_size):
            others = links[
                :, torch.ones(links.shape[1], dtype=torch.bool).index_fill(0, seeds, False)
            ]
            drawn = (draw_in_edges(each, args.fanout) for each in (others, others.flip(0)))
            batch = with_all_nodes(data, *drawn)
            batch["user"].src_index, batch["movie"].dst_pos_index = links[:, seeds]
            batch["movie"].dst_neg_index = torch.randint(data["movie"].num_nodes, seeds.shape)
            optimizer.zero_grad()
            (rec.summed_loss(embeddings, batch) / len(seeds)).backward()
            optimizer.step()
    return plain_recall(embeddings, splits[2])


def number_triples(table: pd.DataFrame) -> Triples:
    """The ends and relations, numbered in the order of their names, and the places in SPLITS."""
    ends, types = (
        np.unique(table[columns].to_numpy(str).T, return_inverse=True)[1]
        for columns in (["head", "tail"], "relation")
    )
    links = table[[f"split-{name}-links" for name in kg.SPLITS]].to_numpy()
    return ends.reshape(2, -1), types, links.argmax(axis=1)


@torch.no_grad()
def plain_ranks(entities: torch.Tensor, relations: torch.Tensor, triples: Triples) -> torch.Tensor:
    """The filtered ranks of each test triple's head and tail. Ties count half."""
    ends, types, splits = triples
    ranks = []
    for wanted, given in (ends.tolist(), ends[::-1].tolist()):
        known = defaultdict(list)
        for answer, *question in zip(wanted, given, types.tolist(), strict=True):
            known[tuple(question)].append(answer)
        for chunk in torch.from_numpy(np.flatnonzero(splits == 2)).split(256):
            asked = chunk.tolist()
            queries = entities[[given[i] for i in asked]] * relations[types[asked].tolist()]
            for i, scores in zip(asked, queries @ entities.t(), strict=True):
                own = scores[wanted[i]].item()
                scores[known[given[i], types[i]]] = -torch.inf
                above, level = (
                    np.count_nonzero(test(scores.numpy(), own)) for test in (np.greater, np.equal)
                )
                ranks.append(1 + above + level / 2)
    return torch.tensor(ranks, dtype=torch.float64).view(2, -1).t()


def corrupt(
    ends: torch.Tensor, types: torch.Tensor, count: int, stored: torch.Tensor
) -> torch.Tensor:
    """Redraw either end of each triple, until it is neither stored nor a loop."""
    made, open_ = ends.clone(), torch.arange(len(types))
    while len(open_):
        made[:, open_] = ends[:, open_]
        made[torch.randint(2, open_.shape), open_] = torch.randint(count, open_.shape)
        heads, tails = made[:, open_]
        keys = (types[open_] * count + heads) * count + tails
        found = stored[torch.searchsorted(stored, keys).clamp(max=len(stored) - 1)] == keys
        open_ = open_[found | (heads == tails)]
    return made


def plain_knowledge_graph(table: pd.DataFrame, args: argparse.Namespace) -> float:
    triples = number_triples(table)
    ends, types, splits = map(torch.from_numpy, triples)
    count = int(ends.max()) + 1
    stored = ((types * count + ends[0]) * count + ends[1])[splits == 0].sort().values
    model = kg.DistMult(
        plain_embedding(count, args.hidden, 0.01, True), int(types.max()) + 1, args.hidden
    )
    optimizer = torch.optim.Adagrad(model.parameters(), lr=args.lr)
    training = (splits == 0).nonzero().view(-1)
    for _ in range(args.epochs):
        for seeds in training[torch.randperm(len(training))].split(args.batch_size):
            copies = seeds.repeat(args.negatives)
            false = corrupt(ends[:, copies], types[copies], count, stored)
            ids, places = torch.cat([ends[:, seeds], false], dim=1).unique(return_inverse=True)
            scores = model(ids, places, types[seeds].repeat(1 + args.negatives))
            optimizer.zero_grad()
            (kg.summed_loss(scores, args.negatives) / len(seeds)).backward()
            optimizer.step()
    return (1 / plain_ranks(model.entities.weight, model.relations, triples)).mean().item()


EXAMPLES = {
    "recommendation": (rec, rec.read_splits, plain_recommendation),
    "knowledge_graph": (kg, kg.read_triples, plain_knowledge_graph),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=EXAMPLES)
    parser.add_argument("source", type=Path, help="the folder that the example prepares from")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each; at least 2")
    own, flags = parser.parse_known_args()
    example, read, run_plain = EXAMPLES[own.example]
    with rankhop.World(timeout=3600) as world, tempfile.TemporaryDirectory() as temporary:
        folder = world.all_gather(f"{temporary}/graph")[0]
        if world.rank == 0:
            example.main([folder, "--prepare", str(own.source)])
        world.barrier()
        runs = [[folder, *flags, "--random-seed", str(seed)] for seed in range(own.seeds)]
        sharded, plain = [example.main(each) for each in runs], []
        for args in map(example.parse, runs[world.rank :: world.size]):
            data = read(own.source)
            torch.manual_seed(args.random_seed)
            args.batch_size *= world.size
            plain.append(run_plain(data, args))
        plain = [score for scores in world.all_gather(plain) for score in scores]
        for name, scores in ((f"{world.size} ranks", sharded), ("one plain process", plain)):
            if world.rank == 0:
                print(f"{name}: {statistics.mean(scores):.4f} +- {statistics.stdev(scores):.4f}")


if __name__ == "__main__":
    main()
