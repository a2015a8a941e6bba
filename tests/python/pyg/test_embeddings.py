"""Embeddings, their optimisers, checkpoints and retrieval, against torch in one process."""

import copy
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import HeteroData

import rankhop
from rankhop.nn import Embedding, rank, topk
from rankhop.optim import SGD, Adagrad, Adam

COUNTS = {"user": 43, "item": 17}
WIDTH = 11
LAYOUTS = [{}, {"storage_ranks": 1}, {"storage_ranks": 2}, {"serving_threads": 1}]


class RowwiseAdagrad(torch.optim.Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for rows in (each for each in group["params"] if each.grad is not None):
                gradient, state = rows.grad.to_dense(), self.state[rows]
                state["sum"] = state.get("sum", 0) + gradient.square().mean(1, keepdim=True)
                rows -= group["lr"] * gradient / (state["sum"].sqrt() + 1e-10)


METHODS = {
    "sgd": (SGD, torch.optim.SGD),
    "adagrad": (Adagrad, torch.optim.Adagrad),
    "rowwise": (lambda groups, lr: Adagrad(groups, lr, rowwise=True), RowwiseAdagrad),
    "adam": (Adam, torch.optim.SparseAdam),
}


def make_data(users=COUNTS["user"]):
    data = HeteroData()
    data["user"].num_nodes = users
    data["item"].x = torch.arange(COUNTS["item"] * WIDTH).view(-1, WIDTH).half() % 5
    data["user", "buys", "item"].edge_index = torch.tensor([[0, 1], [1, 2]])
    return data


@pytest.fixture(scope="module")
def folder(write):
    return write("embeddings", make_data(), 5, method="random")


@pytest.fixture
def graph(world, folder):
    with rankhop.open(folder, world) as graph:
        yield graph


def in_layout(world, folder, layout, work):
    """work(graph) on the compute ranks of a new world. Every rank gets the last one's result."""
    if layout.get("storage_ranks", 0) >= world.size:
        pytest.skip("too few ranks")
    with rankhop.World(**layout) as inner:
        graph = rankhop.open(folder, inner)
        if inner.independent and inner.role != "compute":
            inner.serve()
        result = None if inner.role == "storage" else work(graph)
    return world.all_gather(result)[-1]


def all_rows(embedding):
    return embedding(torch.arange(embedding.num_embeddings)).detach()


def loss_of(tables, step, rank):
    """Ids repeat, a batch is often empty, users are read twice, and some steps have no items."""
    random = torch.Generator().manual_seed(100 * step + rank)
    count = 0 if (step + rank) % 4 == 0 else 12
    users, items = (torch.randint(each, (count, 2), generator=random) for each in COUNTS.values())
    loss = (tables["user"](users) - 1).square().sum() / 8
    if step % 5:
        loss = loss + (tables["user"](users[:, 0]) * tables["item"](items)[:, 1]).sin().sum()
    return loss


def make_optimizer(make, params):
    optimizer = make([{"params": params["user"]}, {"params": params["item"], "lr": 0.02}], lr=0.05)
    return optimizer, torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.98)


def make_model(graph, method, random_seed=0):
    tables = {name: Embedding(graph, name, WIDTH, random_seed=random_seed) for name in COUNTS}
    return tables, *make_optimizer(METHODS[method][0], tables)


def train(tables, optimizer, scheduler, steps, ranks, size=1):
    for step in steps:
        optimizer.zero_grad()
        (sum(loss_of(tables, step, rank) for rank in ranks) / size).backward()
        optimizer.step()
        scheduler.step()


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_50_steps_equal_torchs(world, folder, layout):
    def work(graph):
        for method, (_, reference) in METHODS.items():
            ours, *steppers = make_model(graph, method)
            theirs = {
                name: torch.nn.Embedding.from_pretrained(all_rows(each), False, sparse=True)
                for name, each in ours.items()
            }
            first, size = all_rows(ours["item"]), graph.world.size
            train(ours, *steppers, range(50), [graph.world.rank])
            weights = {name: each.weight for name, each in theirs.items()}
            train(theirs, *make_optimizer(reference, weights), range(50), range(size), size)
            assert (all_rows(ours["item"]) - first).abs().mean() > 0.02
            for name, each in ours.items():
                assert_close(all_rows(each), weights[name].detach(), rtol=1e-4, atol=2e-5)
            steppers[0].close()
            for each in ours.values():
                graph.drop_attr(each.attr)

    in_layout(world, folder, layout, work)


@pytest.mark.parametrize("method", ["adam", "rowwise"])
def test_a_resumed_run_has_the_same_bits_on_other_parts(world, folder, write, shared, method):
    path, ranks = shared / "resumed", [world.rank]

    def whole(graph):
        tables, optimizer, scheduler = make_model(graph, method)
        train(tables, optimizer, scheduler, range(7), ranks)
        optimizer.save(path, {"scheduler": scheduler.state_dict(), "dense": torch.ones(2)})
        train(tables, optimizer, scheduler, range(7, 15), ranks)
        return [all_rows(each).numpy().tobytes() for each in tables.values()]

    def resumed(graph):
        tables, optimizer, scheduler = make_model(graph, method, random_seed=1)
        extra = optimizer.load(path)
        assert extra["dense"].tolist() == [1, 1]
        scheduler.load_state_dict(extra["scheduler"])
        train(tables, optimizer, scheduler, range(7, 15), ranks)
        return [all_rows(each).numpy().tobytes() for each in tables.values()]

    other, layout = write(f"other-{method}", make_data(), 2), {"serving_threads": 1}
    assert in_layout(world, folder, {}, whole) == in_layout(world, other, layout, resumed)


def test_a_checkpoint_loads_onto_a_graph_that_has_grown(world, graph, write, shared):
    tables, optimizer, scheduler = make_model(graph, "adagrad")
    train(tables, optimizer, scheduler, range(3), [world.rank])
    optimizer.save(shared / "grows")
    before = all_rows(tables["user"])
    files = sorted((shared / "grows").glob("embedding-0-0-*.npy"))
    assert np.array_equal(np.concatenate([np.load(each) for each in files]), before)

    def work(grown):
        users = Embedding(grown, "user", WIDTH, random_seed=5)
        first = all_rows(users)
        users.load(shared / "grows")
        assert torch.equal(all_rows(users), torch.cat([before, first[43:]]))

    in_layout(world, write("grown", make_data(50), 3), {"storage_ranks": 1}, work)


def test_first_values(graph):
    users = Embedding(graph, "user", 256, std=0.5, random_seed=3)
    assert all_rows(users).std() == pytest.approx(0.5, rel=0.03)
    assert np.array_equal(graph.lookup(users.attr, [7]), users([7]).detach())
    items = Embedding(graph, "item", WIDTH, initial="x")
    assert torch.equal(all_rows(items), make_data()["item"].x.float())
    with pytest.raises(ValueError, match="width 4 cannot start from 'x', of width 11"):
        Embedding(graph, "item", 4, name="other", initial="x")
    again = Embedding(graph, "item", WIDTH, initial="embedding")  # Both types have one.
    assert torch.equal(all_rows(again), all_rows(items))
    with pytest.raises(TypeError, match="name of an attribute, not a Tensor"):
        Embedding(graph, "item", WIDTH, initial=all_rows(items))


def test_one_ranks_mistake_fails_on_all_and_changes_nothing(world, graph, shared):
    last = world.rank == world.size - 1
    users = Embedding(graph, "user", WIDTH)
    optimizer, before = Adam(users, 0.1), all_rows(users)
    with pytest.raises(IndexError, match="43"):
        users([43 if last else 0])
    with pytest.raises(TypeError, match="integers"):
        users([0.5 if last else 0])

    (users([1, 2]).sum() * (torch.nan if last else 1)).backward()
    with pytest.raises(ValueError, match="not finite for node 1"):
        optimizer.step()
    optimizer.param_groups[0]["nonfinite"] = "skip"
    optimizer.step()
    assert optimizer.skipped_steps == 1

    gradient = torch.ones(100_000, WIDTH)  # So large that it is not copied.
    users(np.full(len(gradient), 3)).backward(gradient)
    if last:
        gradient.zero_()
    with pytest.raises(RuntimeError, match="overwritten"):
        optimizer.step()
    optimizer.zero_grad()

    users([3]).sum().backward()
    for lr, text in [(-1, "learning_rate is -1"), (0.2, "learning_rate: 0.2")][: world.size]:
        optimizer.param_groups[0]["lr"] = lr if last else 0.1
        with pytest.raises(ValueError, match=text):
            optimizer.step()
    with pytest.raises(TypeError, match="could not be loaded again"):
        optimizer.save(shared / "unreadable", np.ones(2))
    with pytest.raises(ValueError, match="shape"):
        graph.add(users.attr, [1], np.ones((1, WIDTH + last)))
    assert torch.equal(all_rows(users), before)


def test_a_damaged_or_foreign_checkpoint_is_refused(world, graph, shared):
    users = Embedding(graph, "user", WIDTH)
    with Adagrad(users) as optimizer:
        optimizer.save(shared / "sound")
        graph.add(users.attr, [0], np.ones((1, WIDTH)))
        before = all_rows(users)
        if world.rank == 0:
            shutil.copytree(shared / "sound", shared / "damaged")
            file = max((shared / "damaged").glob("embedding-*"))
            file.write_bytes(file.read_bytes()[:-1] + b"\1")
        world.barrier()
        with pytest.raises(ValueError, match="does not match its checksum"):
            optimizer.load(shared / "damaged")
    with pytest.raises(ValueError, match="state of Adagrad, not of Adam"):
        Adam(users).load(shared / "sound")
    assert torch.equal(all_rows(users), before)


def test_uses_that_would_go_wrong_in_silence_are_named(graph):
    users = Embedding(graph, "user", WIDTH)
    with pytest.warns(UserWarning, match="not being trained"):
        users([0]).sum().backward()
    assert not users.requires_grad_(False)([0]).requires_grad
    with pytest.raises(ValueError, match="not their parameters"):
        SGD(users.parameters())
    with pytest.raises(ValueError, match="cannot set 'momentum'"):
        SGD([{"params": users, "momentum": 0.9}])
    optimizer = SGD([users, Embedding(graph, "item", WIDTH)])
    with pytest.raises(ValueError, match=r"also trains Embedding\(item"):
        SGD(users)
    with pytest.raises(NotImplementedError, match="save"):
        optimizer.state_dict()
    for each in (users, optimizer):
        with pytest.raises(TypeError, match="copied"):
            copy.deepcopy(each)
    graph.drop_attr(users.attr)
    assert Embedding(graph, "user", WIDTH).attr == users.attr
    with pytest.raises(RuntimeError, match="dropped"):
        topk(graph, torch.ones(1, WIDTH), users, 1)


def test_a_second_model_on_one_graph_loads_the_firsts_checkpoint(graph, shared):
    def make(random_seed):
        types = ("user", "item", "user")
        return [
            Embedding(graph, each, 2, random_seed=random_seed + i) for i, each in enumerate(types)
        ]

    first, second, path = make(0), make(5), shared / "unnamed"
    assert [each.attr[1] for each in second] == ["embedding-3", "embedding-2", "embedding-4"]
    rates = (0.1, 0.2, 0.3)
    Adagrad([{"params": each, "lr": lr} for each, lr in zip(first, rates, strict=True)]).save(path)
    optimizer = Adagrad([{"params": second[i]} for i in (1, 0, 2)])
    optimizer.load(path)
    assert [group["lr"] for group in optimizer.param_groups] == [0.2, 0.1, 0.3]
    for ours, saved in zip(second, first, strict=True):
        assert torch.equal(all_rows(ours), all_rows(saved))
    second[1].load(path)
    with pytest.raises(ValueError, match="several embeddings of 'user'"):
        second[0].load(path)

    optimizer = Adagrad(second, lr=0.5)
    with pytest.warns(UserWarning, match="saved with different settings"):
        optimizer.load(path)
    assert optimizer.param_groups[0]["lr"] == 0.5


def test_a_new_optimiser_takes_over(graph):
    users = Embedding(graph, "user", 1, std=0)
    old = Adagrad(users, 1)
    users([0]).sum().backward()
    old.step()
    new = Adagrad(users, 1)
    users([0]).sum().backward()
    old.zero_grad()
    with pytest.raises(ValueError, match="optimiser is closed"):
        old.step()
    new.step()
    assert users([0]).item() == pytest.approx(-2)  # With the old state, -1.71.


@pytest.mark.parametrize("count", [3, 100_000])
def test_a_gradient_may_share_memory_with_a_parameters(graph, count):
    users = Embedding(graph, "user", WIDTH, std=0)
    optimizer, ids = SGD(users, 1), torch.zeros(count, dtype=torch.int64)
    joined, added = (torch.nn.Parameter(torch.zeros(3, WIDTH)) for _ in range(2))
    for _ in range(2):
        (torch.cat([users(ids), joined]) * 2).sum().backward()
        ((users([[1, 1, 1]]) + added[None]) * 2).sum().backward()
    torch.nn.utils.clip_grad_norm_([joined, added], 0.1)
    optimizer.step()
    assert users([0, 1])[:, 0].tolist() == pytest.approx([-4 * count, -12])


def test_a_scaled_loss_and_weight_decay(graph):
    users = Embedding(graph, "user", WIDTH)
    optimizer, expected = SGD(users, 0.5, weight_decay=0.1), all_rows(users)
    (users([4]).bfloat16().sum() * 64).backward()
    optimizer.step(loss_scale=64)
    optimizer.step()  # The gradient was used up.
    expected[4] -= 0.5 * (1 + 0.1 * expected[4])
    assert_close(all_rows(users), expected)


@pytest.mark.parametrize("layout", LAYOUTS[:2], ids=str)
def test_topk_and_ranks_equal_a_sort(world, folder, layout):
    def work(graph):
        random = torch.Generator().manual_seed(graph.world.rank)
        count = [20, 0, 3][graph.world.rank % 3]
        queries = torch.randint(-2, 3, (count, WIDTH), generator=random).float()
        hidden = torch.rand(count, COUNTS["item"], generator=random) < 0.3
        scores = queries @ make_data()["item"].x.float().t()
        exclude = hidden.nonzero().t()
        best, ids = scores.masked_fill(hidden, -torch.inf).sort(descending=True, stable=True)
        ids[best == -torch.inf] = -1
        for attr in ("item.x", Embedding(graph, "item", WIDTH, initial="x")):
            found = topk(graph, queries, attr, 13, exclude=exclude)
            assert torch.equal(found[0], best[:, :13])
            assert torch.equal(found[1], ids[:, :13])

        targets = torch.randint(COUNTS["item"], (count, 1), generator=random)
        rivals = ~hidden.scatter(1, targets, True)
        gaps = scores - scores.gather(1, targets)
        for ties, share in {"optimistic": 0, "mean": 0.5, "pessimistic": 1}.items():
            expected = 1 + (((gaps > 0) + share * (gaps == 0)) * rivals).sum(1)
            found = rank(graph, queries, "item.x", targets[:, 0], exclude=exclude, ties=ties)
            assert torch.equal(found, expected.double())
        with pytest.raises(ValueError, match=r"shape \(n, 11\)"):
            topk(graph, torch.ones(2, 3), "item.x", 1)

    in_layout(world, folder, layout, work)


def test_the_manuals_program_runs(graph, folder, shared, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/embeddings.md").read_text()
    monkeypatch.chdir(shared)
    if graph.world.rank == 0:
        shutil.copytree(folder, "shop")
    graph.world.barrier()
    names = {"graph": graph}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    names["loader"].close()
    assert names["best"].shape == (2, 10)
    assert 4 not in names["best"]
    with rankhop.open("shop", graph.world) as later:
        assert_close(torch.from_numpy(later.lookup("item.vector", [0, 7])), names["items"]([0, 7]))


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_a_released_checkpoint_resumes(world):
    """It was saved after the first two of these steps, so it also holds the rows' first values."""

    def step(table, optimizer, ids):
        optimizer.zero_grad()
        (table(torch.tensor(ids)) - 1).square().sum().backward()
        optimizer.step()

    frozen = Path(__file__).resolve().parents[3] / "partitions"
    with rankhop.open(frozen / "format-1", world) as graph:
        first = all_rows(Embedding(graph, "user", 3, name="first", random_seed=5))
        plain = torch.nn.Embedding.from_pretrained(first, freeze=False, sparse=True)
        reference = torch.optim.SparseAdam(plain.parameters(), lr=0.25)
        for ids in ([0, 4, 4], [4, 10], [0, 4, 7]):
            step(plain, reference, ids)
        users = Embedding(graph, "user", 3)
        optimizer = Adam([users])
        assert optimizer.load(frozen / "checkpoint-1") == {"epoch": 7}
        step(users, optimizer, [0, 4, 7])
        assert_close(all_rows(users), plain.weight.detach())
