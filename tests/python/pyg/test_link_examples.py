"""The examples on sharded embeddings learn, and score themselves as plain torch scores them."""

import importlib
from pathlib import Path

import knowledge_graph
import pytest
import recommendation
import torch
from test_training import on_two_ranks

import rankhop


@pytest.fixture
def plain(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "bench")
    return importlib.import_module("link_accuracy")


def all_rows(graph, embedding):
    return torch.from_numpy(graph.lookup(embedding.attr, range(embedding.num_embeddings)))


def test_recommendation(world, write, real_data, plain):
    splits = recommendation.read_splits(real_data / "movielens-small")
    folder = write("ratings", splits, 2)
    args = recommendation.parse([str(folder), "--epochs", "1", "--hidden", "8", "--fanout", "3"])

    def work(graph):
        embeddings = recommendation.train(graph, args)
        rows = {name: all_rows(graph, each).__getitem__ for name, each in embeddings.items()}
        ours = recommendation.evaluate(graph, embeddings, "test", args.hidden)
        return ours, plain.plain_recall(rows, splits[2])

    ours, theirs = on_two_ranks(world, folder, work)
    assert ours == pytest.approx(theirs, abs=0.002)
    assert ours > 0.05  # Chance is 0.002.


def test_knowledge_graph(world, write, real_data, plain, shared):
    table = knowledge_graph.read_triples(real_data / "wn18rr")
    # One symmetric relation and one that is not, which are 2% of the triples.
    table = table[table.relation.isin(["_verb_group", "_member_of_domain_usage"])]
    folder = write("words", table, 2, knowledge_graph.write_triples)
    saved = shared / "word vectors"
    args = knowledge_graph.parse([str(folder), "--lr", "0.1", "--save", str(saved)])

    def train(graph):
        return knowledge_graph.filtered_ranks(graph, knowledge_graph.train(graph, args), "test")

    def rank_with_what_was_saved(graph):
        entities = rankhop.nn.Embedding(graph, None, args.hidden)
        relations = rankhop.optim.Adagrad(entities).load(saved)["relations"]
        rows = entities(graph.keys_to_ids(sorted({*table["head"], *table["tail"]})))
        return plain.plain_ranks(rows, relations, plain.number_triples(table))

    ours, theirs = (on_two_ranks(world, folder, each) for each in (train, rank_with_what_was_saved))
    assert abs(ours - theirs).mean() < 0.05  # Rounding may swap two scores.
    assert (1 / ours).mean() > 0.2
