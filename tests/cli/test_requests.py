"""The commands that run as MPI jobs: lookup, sample and serve."""

import json
import os
import subprocess

import numpy as np
import pytest
from programs import LAUNCHER, RANKHOP, ask, command, complaint, partition, run

BIG = 2**53 + 1
ODD = 'größe "x"\\'
BUYS, BOUGHT = "user__buys__item", "item__bought__user"
PAIRS = np.array([[0, 1, 2, 0, 1], [0, 0, 0, 1, 2]])
ARRAYS = {
    "user.age": np.array([BIG, -BIG, 7]),
    "user.code": np.array([2**64 - 1, 0, 1], np.uint64),
    "item.code": np.array([[np.nan, np.inf], [0.1, -np.inf], [0, 1], [2, 3]], np.float32),
    f"item.{ODD}": np.arange(16, dtype=np.float16).reshape(4, 2, 2),
    "item.appeal": np.array([0, 0, 0, 1.0]),
    f"{BUYS}.edge_index": PAIRS,
    f"{BUYS}.edge_time": np.array([BIG - 1, BIG, BIG + 1, 0, 0]),
    f"{BUYS}.edge_weight": np.array([0, 0, 2.5, 1, 1]),
    f"{BUYS}.edge_seen": np.array([True, False, True, True, True]),
    f"{BOUGHT}.edge_index": PAIRS[::-1],
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    np.savez(folder / "shop.npz", **ARRAYS)
    return partition(folder / "shop.npz", folder / "a shop é", 3, "--method", "range")


@pytest.mark.parametrize(
    ("ranks", "flags", "rows"),
    [
        (2, ["--attr", "age", "--load", "map"], [7, BIG, 7]),
        (3, ["--attr", "user.code", "--storage-ranks", 2], [1, 2**64 - 1, 1]),
        (None, ["--attr", "code", "--type", "item"], [[0, 1], [None, np.inf], [0, 1]]),
        (2, ["--attr", ODD, "--share", "host"], ARRAYS[f"item.{ODD}"][[2, 0, 2]].tolist()),
        (None, ["--attr", "edge_time", "--type", BUYS], [BIG + 1, BIG - 1, BIG + 1]),
    ],
)
def test_lookup_gives_exact_rows_once(shop, ranks, flags, rows):
    answer = ask("lookup", shop, "--ids", "2,0,2", *flags, ranks=ranks)
    assert answer == {"ids": [2, 0, 2], "rows": rows}


def test_programs_run_alone_share_no_session_folder(shop, tmp_path):
    if ") 4." not in run(LAUNCHER[0], "--version").stdout:
        pytest.skip("the shared folder is Open MPI 4's")
    os.utime(tmp_path, (0, 0))
    ask("lookup", shop, "--attr", "age", "--ids", 0, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert tmp_path.stat().st_mtime == 0


def test_lookup_prints_lines_for_a_file_of_ids(shop, tmp_path):
    (tmp_path / "ids").write_text("id\r\n1\r\n0\r\n")
    done = run(RANKHOP, "lookup", shop, "--attr", "item.code", "--ids", f"@{tmp_path}/ids")
    assert done.stdout == "1\t0.1 -inf\n0\tnan inf\n"


def test_names_stay_text(shop):
    assert ODD in ask("info", shop)["node_types"]["item"]["attributes"]


def test_lookup_translates_keys_both_ways(tmp_path):
    (tmp_path / "nodes.csv").write_text('id,kind\n"a,""b""",cat\nZoë,dog\n007,cat\n', "utf-8")
    (tmp_path / "edges.csv").write_text("source,target\nZoë,007\n", "utf-8")
    flags = ["--nodes", tmp_path / "nodes.csv", "--node-columns", "y=kind"]
    out = partition(tmp_path / "edges.csv", tmp_path / "parts", 2, *flags)
    answer = ask("lookup", out, "--attr", "y", "--keys", 'Zoë,"a,""b"""', ranks=2)
    assert (answer["ids"], answer["keys"]) == ([1, 0], ["Zoë", 'a,"b"'])
    assert [answer["class_names"][row] for row in answer["rows"]] == ["dog", "cat"]
    assert run(RANKHOP, "lookup", out, "--ids", "2,1").stdout == "2\t007\n1\tZoë\n"


def test_lookup_reads_a_file_of_keys_as_partition_reads_a_table(tmp_path):
    (tmp_path / "edges.csv").write_text('source,target\n5€,name\n"a ",a\n', "cp1252")
    out = partition(tmp_path / "edges.csv", tmp_path / "parts", 2)

    def ids(text, encoding, *flags, ranks=None):
        (tmp_path / "keys").write_text(text, encoding)
        return ask("lookup", out, "--keys", f"@{tmp_path / 'keys'}", *flags, ranks=ranks)["ids"]

    assert ids('user_id\na\n5€\n"a "\n', "cp1252", ranks=2) == [3, 0, 2]
    assert ids("5€\n", "iso8859-15", "--encoding", "ISO-8859-15") == [0]
    assert ids("name\na\n", "utf-8") == [1, 3]
    assert ids("name\na\n", "utf-16", "--header", "yes") == [3]


@pytest.mark.parametrize(
    ("ranks", "status", "line", "message"),
    [
        (2, 1, "lookup --attr age --ids 0,31337", "31337"),
        (2, 2, "lookup --attr age --ids x", "--ids: 'x'"),
        (None, 1, "lookup --attr code --ids 0", "user.code"),
        (None, 1, "lookup --attr age --keys bob", "has no keys"),
        (None, 2, f"sample --seeds 0 --seed-type {BUYS} --fanout 1", "SOURCE:TARGET"),
        (None, 1, "sample --seeds 0 --seed-type a__b__c --fanout 1", "no edge type 'a__b__c'"),
        (None, 1, "sample --seeds 0 --seed-type user --fanout 1 --fanout a__b__c=1", "a__b__c"),
        (None, 2, "sample --seeds 0 --fanout 1 --seed-labels 1", "--seed-labels needs links"),
        (None, 2, "sample --seeds 0:0 --fanout 1 --negative-ratio 3", "needs --negatives"),
        (None, 2, "sample --seeds 0 --fanout 1 --attrs age,user.age --json", "'user.age' twice"),
        (None, 1, "serve", "compute"),
    ],
)
def test_a_failure_is_reported_once(shop, ranks, status, line, message):
    said = complaint(RANKHOP, *line.split(), shop, ranks=ranks, status=status)
    assert message in said
    assert said.count(f"rankhop {line.split()[0]}: ") == 1


def test_serve_holds_the_graph_for_another_program(shop):
    client = [RANKHOP, "lookup", shop, "--attr", "age", "--ids", "1,0"]
    assert ask("serve", shop, ":", "-n", 2, *client, ranks=2)["rows"] == [-BIG, BIG]


def test_a_failure_to_load_reaches_the_clients(tmp_path):
    client = [RANKHOP, "lookup", tmp_path, "--attr", "x", "--ids", 0]
    said = complaint(RANKHOP, "serve", tmp_path, ":", "-n", 1, *client, ranks=1)
    assert "meta.h5" in said


@pytest.mark.parametrize(
    ("flags", "edge_ids"),
    [
        ("--fanout 2 --replace --weight-attr edge_weight", [2, 2]),
        (f"--fanout 0 --fanout {BUYS}=-1 --mask-attr edge_seen", [0, 2]),
        (f"--fanout 1 --time-attr edge_time --seed-times {BIG} --temporal last", [1]),
        (f"--fanout 9 --time-attr edge_time --seed-times {BIG + 1} --strict-time "
         "--time-window 1", [1]),
    ],
)  # fmt: skip
def test_sample_flags_reach_the_sampler(shop, flags, edge_ids):
    batch = ask("sample", shop, "--seed-type", "item", "--seeds", 0, *flags.split())
    assert batch["e_id"] == {BUYS: edge_ids, BOUGHT: []}


def test_sample_prints_hop_by_hop(shop):
    flags = ["--seed-type", "item", "--seeds", "2,1", "--fanout", "-1", "--disjoint"]
    text = run(RANKHOP, "sample", shop, *flags).stdout
    assert "user: 2 nodes\n  hop 1: 1/0 0/1\n" in text
    assert "item: 2 nodes\n  seeds: 2/0 1/1\n" in text
    assert f"{BUYS}: 2 edges\n  hop 1: 1:2 0:1\n" in text


def test_sample_links_with_negatives_labels_and_rows(shop):
    links = ["sample", shop, "--seed-type", BUYS, "--seeds", "1:0,0:1", "--fanout", "-1"]
    flags = f"--negatives binary --strict-negatives --exclude-targets --reverse-type {BOUGHT}"
    batch = ask(*links, *flags.split(), "--seed-labels", "4,6", "--attrs", "age", ranks=2)
    users, items = (np.array(batch["n_id"][name]) for name in ("user", "item"))
    sources, targets = batch["edge_label_index"]
    pairs = np.stack([users[sources], items[targets]], axis=1).tolist()
    assert pairs[:2] == [[1, 0], [0, 1]]
    assert [pair in PAIRS.T.tolist() for pair in pairs[2:]] == [False, False]
    assert batch["edge_label"] == [4, 6, 0, 0]
    assert not {1, 3} & {*batch["e_id"][BUYS], *batch["e_id"][BOUGHT]}
    assert batch["attributes"]["user"]["age"] == ARRAYS["user.age"][users].tolist()

    flags = (
        "--negatives triplet --negative-ratio 2 --negative-weight-attr appeal --subgraph induced"
    )
    assert (
        "links: 1:0 0:1\nnegatives: 1:3 1:3 0:3 0:3\n"
        in run(RANKHOP, *links, *flags.split()).stdout
    )
    batch = ask(*links, *flags.split())
    assert np.array(batch["n_id"]["item"])[batch["dst_neg_index"]].tolist() == [[3, 3], [3, 3]]
    assert batch["num_sampled_edges"] is None


def test_sample_takes_splits_and_relations_from_a_table(tmp_path):
    (tmp_path / "triples.csv").write_text(
        "head,tail,kind,split-train-edges\n0,1,0,true\n0,1,1,true\n2,1,0,true\n3,1,0,false\n"
    )
    flags = ["--method", "range", "--link-splits"]
    graph = partition(tmp_path / "triples.csv", tmp_path / "graph", 2, *flags)
    words = ["sample", graph, "--seeds", "0:1", "--fanout", -1, "--relation-attr", "kind"]
    assert "set split to one of: train" in complaint(RANKHOP, *words, "--seed-relations", 0)
    flags = "--split train --seed-relations 0 --exclude-targets --strict-negatives"
    flags += " --negatives binary --negative-ratio 3 --corrupt source"
    batch = ask(*words, *flags.split(), ranks=3)
    # Of the four sources, two are known to the split and one makes a loop.
    assert np.array(batch["n_id"])[batch["edge_label_index"]].tolist() == [[0, 3, 3, 3], [1] * 4]
    assert (batch["e_id"], batch["edge_label_type"]) == ([1, 2], [0] * 4)


def test_exclusion_warns_of_a_type_that_may_hold_the_reverses(shop):
    links = [RANKHOP, "sample", shop, "--seed-type", BUYS, "--seeds", "1:0", "--fanout", "-1"]
    assert f"leaves the edges of {BOUGHT}" in run(*links, "--exclude-targets").stderr
    assert not run(*links, "--exclude-targets", "--reverse-type", BOUGHT).stderr


def test_sample_follows_out_edges_in_their_stored_direction(shop):
    words = ["sample", shop, "--seed-type", "user", "--seeds", 1, "--fanout", -1]
    batch = ask(*words, "--direction", "out", "--storage-ranks", 1, ranks=3)
    assert (batch["n_id"], batch["e_id"]) == (
        {"user": [1], "item": [0, 2]},
        {BUYS: [1, 4], BOUGHT: []},
    )
    assert batch["edge_index"][BUYS] == [[0, 0], [0, 1]]
    assert not {"labels", "ppr_index", "ppr_score"} & batch.keys()


def test_sample_labels_anchors_and_warns_of_their_reverses(shop):
    words = ["sample", shop, "--positive-type", BUYS, "--seeds", "2,1", "--fanout", -1]
    done = run(RANKHOP, *words)
    assert f"{BOUGHT} has as many edges as {BUYS}" in done.stderr
    assert "labels: 2:0 1:0 1:2\n" in done.stdout
    done = run(RANKHOP, *words, "--fanout", f"{BOUGHT}=0", "--json")
    labels = {"edge_label_index": [[0, 1, 1], [0, 0, 1]], "label_id": [2, 1, 4]}
    assert (json.loads(done.stdout)["labels"], done.stderr) == ({BUYS: labels}, "")
    induced = run(RANKHOP, *words, "--fanout", f"{BOUGHT}=0", "--subgraph", "induced")
    assert "has as many edges" in induced.stderr and "fan-out" not in induced.stderr
    assert "not above 0" in complaint(RANKHOP, *words, "--max-positives", 0, status=2)


def test_sample_prints_pagerank_scores(shop):
    """A walk from item 1 stops there, or at its only buyer, and may go no further."""
    words = ["sample", shop, "--seed-type", "item", "--seeds", 1, "--fanout", 5, "--draw", "ppr"]
    words += ["--ppr-alpha", 0.75, "--fanout", f"{BOUGHT}=0"]
    batch = ask(*words)
    assert batch["n_id"] == {"user": [0], "item": [1]}
    assert batch["ppr_index"] == {"user": [[0], [0]], "item": [[0], [0]]}
    assert batch["ppr_score"] == {"user": [0.1875], "item": [0.75]}
    assert "scores of root 0: 0=0.1875\n" in run(RANKHOP, *words).stdout
    assert "not above 0" in complaint(RANKHOP, *words, "--ppr-eps", 0, status=2)


def test_the_random_seed_alone_decides_a_batch(tmp_path):
    run(RANKHOP, "generate", tmp_path / "arrays", "--nodes", 300)
    one, four = (partition(tmp_path / "arrays", tmp_path / str(parts), parts) for parts in (1, 4))
    flags = ["--seeds", "5,6,7,5", "--fanout", "3,2", "--random-seed"]
    batch = ask("sample", one, *flags, 2**64 - 1)
    assert batch["n_id"][:4] == [5, 6, 7, 5] and batch["batch"] is None
    edges = np.load(tmp_path / "arrays" / "edge_index.npy")
    assert np.array_equal(np.array(batch["n_id"])[batch["edge_index"],], edges[:, batch["e_id"]])
    assert ask("sample", four, *flags, 2**64 - 1, "--storage-ranks", 1, ranks=3) == batch
    assert ask("sample", one, *flags, 2**64 - 2) != batch


def test_seed_times_and_windows_may_have_units(tmp_path):
    (tmp_path / "edges.csv").write_text("src,dst,t\n1,0,2020-01-01\n2,0,2020-01-05\n3,0,2020-01-09")
    graph = partition(tmp_path / "edges.csv", tmp_path / "graph")
    assert ask("info", graph)["edge_types"]["node__to__node"]["attributes"]["t"]["time_unit"] == "s"
    words = ("sample", graph, "--seeds", "0,0", "--fanout", -1, "--time-attr", "t", "--seed-times")
    batch = ask(*words, "2020-01-05,2020-01-08T23:59:59.999Z", "--time-window", "95.5h")
    assert (batch["e_id"], batch["seed_time"]) == ([1], [1578182400, 1578527999])
    assert ask(*words, "1578182400,0", "--time-window", "4D")["e_id"] == [0, 1]
    assert "far outside" in run(RANKHOP, *words, "1578182400000,0").stderr
    for times in ("2020-02-30,2020-01-01", "2020-01-01,7", "2020-01-01,2020-01-01T12:00+01:00"):
        assert "is not a date" in complaint(RANKHOP, *words, times, status=2)


def test_induced_trees_beside_a_hub_take_little_memory(tmp_path):
    """Node 0 has a million in-edges, and is the one neighbour of each of 64 seeds."""
    seeds, others = np.arange(1, 65), np.arange(1, 1_000_001)
    edges = np.hstack([[others, 0 * others], [0 * seeds, seeds]])
    np.save(tmp_path / "edge_index.npy", edges)
    hub = partition(tmp_path / "edge_index.npy", tmp_path / "hub", 1)

    def edges_and_peak_mib(subgraph):
        words = ["--seeds", ",".join(map(str, seeds)), "--fanout", 1, "--disjoint", "--json"]
        words += ["--max-batch", "16M", "--subgraph", subgraph]
        words = command("timeout", 120, RANKHOP, "sample", hub, *words)
        with subprocess.Popen(words, stdout=subprocess.PIPE) as job:
            batch = json.load(job.stdout)
            peak = os.wait4(job.pid, 0)[2].ru_maxrss / 1024
        return len(batch["e_id"]), peak

    plain, induced = edges_and_peak_mib("directional"), edges_and_peak_mib("induced")
    assert (plain[0], induced[0]) == (64, 128)
    assert induced[1] - plain[1] < 160
