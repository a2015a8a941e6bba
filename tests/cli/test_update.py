"""rankhop update, and rankhop partition --keep-owners. The reference is an import of everything."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from programs import RANKHOP, ask, complaint, partition, run
from stored import contents

EDGES = "node__to__node"
DATA = Path(os.environ.get("RANKHOP_TEST_DATA", "../shared/data")).resolve()
RUNS_ALL = os.environ.get("RANKHOP_TEST_ALL") == "1"
FROZEN = Path("partitions/format-1").resolve()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(**files):
    """A text becomes NAME.csv, and anything else NAME.npy."""
    for name, each in files.items():
        if isinstance(each, str):
            Path(f"{name}.csv").write_text(each.replace(" ", "\n") + "\n")
        else:
            np.save(f"{name}.npy", each)


def imported(words, out="graph", parts=3):
    run(RANKHOP, "partition", *words.split(), "--out", out, "--parts", parts)
    return contents(Path(out))


def updated(words, path="graph"):
    run(RANKHOP, "update", path, *words.split())
    return contents(Path(path))


def refusal(words, status=1):
    before = sorted(os.listdir()), Path("graph/meta.h5").read_bytes()
    said = complaint(RANKHOP, "update", "graph", *words.split(), status=status)
    assert (sorted(os.listdir()), Path("graph/meta.h5").read_bytes()) == before
    return said


def without_owners(found):
    return {name: each for name, each in found.items() if not name.endswith(".owners")}


def assert_grown(before, after):
    for name, old in before.items():
        if name.endswith("edge_index"):
            assert [ends[: len(old[0])] for ends in after[name]] == old
        elif not name.endswith(".form"):
            assert after[name][: len(old)] == old, name


def arrays(name, nodes, edges):
    """Two ranges of the nodes and edges of a graph in which edge e ends at node e // 4."""
    random = np.random.default_rng(0)
    targets = np.arange(400) // 4
    whole = {
        "x": random.normal(size=(100, 2, 2)).astype(np.float32)[nodes],
        "val_mask": (random.random(100) < 0.3)[nodes],
        "when": np.arange(100).astype("datetime64[D]")[nodes],
        "train_idx": np.arange(100)[nodes][::2],
        "edge_index": np.stack([random.integers(0, targets + 1), targets])[:, edges],
        "edge_weight": random.random(400)[edges],
    }
    np.savez(name, **whole)
    return f"{name}.npz"


@pytest.fixture
def first():
    return imported(arrays("first", slice(60), slice(240)))


def test_arrays_in_two_instalments(first):
    after = updated(arrays("rest", slice(60, 100), slice(240, 400)))
    assert_grown(first, after)
    at_once = imported(arrays("all", slice(100), slice(400)), "all")
    assert without_owners(after) == without_owners(at_once)
    assert ask("info", "graph")["format_version"] == 1


@pytest.mark.skipif(not DATA.is_dir(), reason="no real graphs")
@pytest.mark.parametrize("ids", ["--keys", "--first-id 1"][: 1 + RUNS_ALL])
def test_collegemsg_in_ten_instalments(ids):
    lines = (DATA / "collegemsg/CollegeMsg.txt").read_text().splitlines(keepends=True)
    options = f"{ids} --edge-columns time=3"
    for i in range(10):
        Path(f"{i}.txt").write_text(
            "".join(lines[i * len(lines) // 10 : (i + 1) * len(lines) // 10])
        )
    now = imported(f"--edges 0.txt {options}", parts=4)
    for i in range(1, 10):
        before, now = now, updated(f"--edges {i}.txt {options}")
        assert_grown(before, now)
    at_once = imported(f"--edges {DATA}/collegemsg/CollegeMsg.txt {options}", "all", 5)
    assert len(now["node.owners"]) == 1899 and without_owners(now) == without_owners(at_once)
    seeds = ",".join(map(str, range(0, 1899, 19)))
    request = ["--seeds", seeds, "--fanout", "5,5", "--random-seed", 7, "--attrs", "time"]
    if ids == "--keys":
        request += ["--time-attr", "time", "--seed-times", ",".join(["1090000000"] * 100)]
    batch = ask("sample", "graph", *request, ranks=3)
    assert len(batch["e_id"]) > 500 and batch == ask("sample", "all", *request)


def test_keys_and_classes_follow_the_stored_ones():
    write(users="id,role,age bo,user,30 al,admin,41", links="src,dst bo,al")
    before = imported("--nodes users.csv --edges links.csv --cast age=int8")
    write(users="id,role,age 007,bot,1 cy,admin,", links="src,dst dee,007 al,cy")
    words = "--nodes users.csv --edges links.csv"
    assert "has no row for 1 new nodes of 'node', such as 'dee'" in refusal(f"{words} --fill age=0")
    after = updated(f"{words} --fill role=-1 --fill age=-2")
    assert_grown(before, after)
    assert after["node.keys"] == ["bo", "al", "007", "cy", "dee"]
    assert after["node.role.form"]["class_names"] == ["admin", "user", "bot"]
    assert after["node.role"] == [1, 0, 2, 0, -1]
    assert (after["node.age"], after["node.age.form"]["dtype"]) == ([30, 41, 1, -2, -2], "int8")
    assert after[f"{EDGES}.edge_index"] == [[0, 4, 1], [1, 2, 3]]

    write(some="id,role,age cy,guest,9 bo,bot,8", typo="id,score boo,1", old="id,age zed,300")
    assert "--replace" in refusal("--nodes some.csv")
    assert "'boo' is not a key" in refusal("--node-attr score=typo.csv --id 1")
    said = refusal("--nodes old.csv --fill role=-1")
    assert "old.csv, line 2" in said and "300" in said and "--cast age=DTYPE --replace" in said
    after = updated("--nodes some.csv --replace")
    assert (after["node.role"], after["node.age"]) == ([2, 0, 2, 3, -1], [8, 41, 1, 9, -2])

    write(links="src,dst al,nobody cy,bo")
    assert "'nobody' is not a key" in refusal("--edges links.csv --dangling error")
    assert updated("--edges links.csv --dangling drop")[f"{EDGES}.edge_index"][0] == [0, 4, 1, 3]


def test_a_revision_writes_only_what_changes(first):
    own = {each.name: each.stat().st_ino for each in Path("graph").glob("part-*")}
    write(score=np.arange(60.0), rank=-np.arange(240), few=[5, 3], x=np.ones((60, 3), np.float16))
    words = "--node-attr score=score.npy --edge-attr rank=rank.npy --node-set few=few.npy"
    after = updated(words)
    added = {
        "node.score": list(range(60)),
        f"{EDGES}.rank": list(range(0, -240, -1)),
        "node.few_idx": [5, 3],
    }
    assert {name: after[name] for name in first | added} == first | added
    assert own == {name: Path("graph", name).stat().st_ino for name in own}
    assert len(os.listdir("graph")) == 7

    assert "--replace" in refusal("--node-attr x=x.npy")
    assert "--replace" in refusal("--node-set train=few.npy")
    assert "--replace" in refusal("--cast edge_weight=float32", 1)
    after = updated(
        "--node-attr x=x.npy --node-set train=few.npy --cast edge_weight=float32 --replace"
    )
    assert (after["node.x"], after["node.train_idx"]) == ([[1] * 3] * 60, [5, 3])
    assert after[f"{EDGES}.edge_weight"] == np.float32(first[f"{EDGES}.edge_weight"]).tolist()
    assert len(os.listdir("graph")) == 10

    after = updated(
        "--drop-attr score --drop-attr node__to__node.rank --drop-set few --drop-set val"
    )
    assert not after.keys() & {*added, "node.val_idx"} and len(os.listdir("graph")) == 7
    assert updated("--rewrite") == after and len(os.listdir("graph")) == 4
    meta = Path("graph/meta.h5").read_bytes()
    assert "nothing changes" in run(RANKHOP, "update", "graph").stderr
    assert Path("graph/meta.h5").read_bytes() == meta


def test_damage_is_not_copied_under_a_new_checksum(first):
    part = Path("graph/part-00001.h5")
    weight = np.float64(first[f"{EDGES}.edge_weight"][4 * first["node.owners"].index(1)]).tobytes()
    part.write_bytes(part.read_bytes().replace(weight, bytes(8)))
    for words in ("--cast edge_weight=float32 --replace", "--rewrite"):
        assert "part-00001.h5" in refusal(words)
    assert f"{EDGES}.edge_weight" not in updated("--drop-attr edge_weight")


def test_narrow_rows_and_times_are_made_like_the_stored():
    write(x=np.float32([[127], [-3]]), t=np.array([1, 2], "datetime64[D]"), e=[[0], [1]])
    imported("--node-attr x=x.npy --node-attr t=t.npy --edges e.npy --cast x=qint8")
    words = "--node-attr x=x.npy --node-attr t=t.npy --node-count 3"
    write(x=[[200.0]], t=np.array([72], "datetime64[h]"))
    assert "where column 0 of the stored qint8 ends" in refusal(words)
    write(x=[[7.2]], t=np.array([73], "datetime64[h]"))
    assert "no whole int64 count of 'D'" in refusal(words)
    write(t=np.array([72], "datetime64[h]"))
    after = updated(words)
    assert (after["node.x"], after["node.t"]) == ([[127], [-3], [7]], [1, 2, 3])


def test_times_that_join_dates_need_a_unit():
    write(e="src,dst,t 0,1,1970-01-02", serial="src,dst,t 0,1,3", blank="src,dst,t 0,1,")
    imported("--edges e.csv")
    assert "serial.csv, line 2: 3 is a plain number" in refusal("--edges serial.csv")
    updated("--edges blank.csv")
    updated("--edges blank.csv --fill t=5")
    after = updated("--edges serial.csv --time-unit t=D")
    assert after[f"{EDGES}.t"] == [86400, -(2**63), 5, 3 * 86400]


def test_reverses_and_repeats():
    write(e="src,dst,w 0,1,5 0,1,6 2,2,7", more="src,dst,w 1,0,8 3,0,9 3,0,1")
    before = imported("--edges e.csv --undirected")
    assert "--undirected adds the reverses" in refusal("--edges more.csv", 2)
    after = updated("--edges more.csv --undirected --merge-edges")
    assert_grown(before, after)
    assert after[f"{EDGES}.edge_index"] == [[0, 0, 2, 1, 1, 3, 0], [1, 1, 2, 0, 0, 0, 3]]
    assert after[f"{EDGES}.w"] == [5, 6, 7, 5, 6, 9, 9]
    again = run(RANKHOP, "update", "graph", "--edges", "more.csv", "--undirected", "--merge-edges")
    assert "nothing changes" in again.stderr
    assert len(updated("--edges more.csv --directed")[f"{EDGES}.w"]) == 10
    assert "not every stored edge" in refusal("--edges more.csv --undirected", 2)


def test_new_types_and_reverse_types():
    write(a="user,item,stars 0,1,5 1,0,3", b="user,item,stars 2,1,4 0,2,1", c="item,tag 1,0 2,1")
    buys, tags = "--edges user__buys__item", "--edges item__has__tag=c.csv --undirected"
    before = imported(f"{buys}=a.csv --undirected")
    assert "has the reverses" in refusal(f"{buys}=b.csv", 2)
    after = updated(f"{buys}=b.csv {tags}")
    assert_grown(before, after)
    at_once = imported(f"{buys}=a.csv {buys}=b.csv {tags}", "all")
    assert without_owners(after) == without_owners(at_once)
    write(z=[1, 2, 3])
    assert "no node type 'usr'" in refusal("--node-attr usr.z=z.npy")
    assert "write it as TYPE.NAME" in refusal("--drop-attr stars", 2)


def test_a_first_id_is_not_forgotten_and_an_empty_table_is_no_change():
    write(e="src,dst,note 1,2,hello 2,3,bye", z=[1, 2, 3], none="src,dst,note")
    imported("--edges e.csv --first-id 1")
    assert (
        "nothing changes"
        in run(RANKHOP, "update", "graph", "--edges", "none.csv", "--first-id", 1).stderr
    )
    run(RANKHOP, "update", "graph", "--node-attr", "z=z.npy")
    run(RANKHOP, "update", "graph", "--rewrite")
    assert "imported with --first-id 1" in refusal("--edges e.csv", 2)
    assert updated("--edges e.csv --first-id 1")[f"{EDGES}.edge_index"][0] == [0, 1, 0, 1]


def test_each_type_has_its_own_first_id():
    write(e="user,item 1,1 2,2")
    edges = "--edges user__buys__item=e.csv"
    imported(f"{edges} --first-id user=1")
    assert "give --first-id user=1" in refusal(f"{edges} --first-id item=0", 2)
    assert "give --first-id item=0" in refusal(f"{edges} --first-id 1", 2)
    after = updated(f"{edges} --first-id user=1")
    assert after["user__buys__item.edge_index"] == [[0, 1, 0, 1], [1, 2, 1, 2]]


def test_version_1_is_updated():
    before = contents(shutil.copytree(FROZEN, Path("graph")))
    write(z=np.arange(7), likes=[[0, 6, 3], [1, 2, 3]])
    assert updated("--node-attr item.z=z.npy").items() >= before.items()
    after = updated("--edges item__likes__item=likes.npy")
    assert_grown(before, after)
    assert after["item__likes__item.edge_index"] == [[0, 6, 3], [1, 2, 3]]


def test_the_working_folder_is_updated():
    write(e=[[0, 1, 2], [1, 2, 0]])
    imported("--edges e.npy")
    done = run(RANKHOP, "update", ".", "--edges", "../e.npy", cwd="graph")
    assert "with 0 more nodes and 3 more edges" in done.stdout


def test_one_rank_of_a_job_updates():
    write(e=[[0, 1, 2], [1, 2, 0]])
    imported("--edges e.npy")
    words = (RANKHOP, "update", "graph", "--edges", "e.npy")
    second = {"env": os.environ | {"SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": "1"}}
    assert "rank 1 of 3" in complaint(*words, **second)
    run(*words, "--any-rank", **second)
    assert ask("info", "graph")["edges"] == 6


def test_bad_input_is_named(first):
    write(
        short=np.arange(59),
        wide=np.ones((1, 3), np.float32),
        far="src,dst 1,99999",
        one="src,dst 1,2",
    )
    assert "has 59 rows, but 'node' has 60 stored nodes" in refusal("--node-attr z=short.npy")
    assert "differ in shape" in refusal("--node-attr x=wide.npy --node-count 61")
    assert "far.csv, line 2: the id 99999" in refusal("--edges far.csv")
    assert "--fill node__to__node.edge_weight=" in refusal("--edges one.csv")
    assert "has 60 already" in refusal("--node-count 59", 2)
    assert "matches no attribute" in refusal("--drop-attr train")
    assert "matches no attribute" in refusal("--cast y=int8")
    assert "have no keys" in refusal("--edges one.csv --keys", 2)
    assert "cannot be the input" in refusal("graph", 2)
    assert "--parts" in refusal("--parts 2", 2)
    assert "DIR" in complaint(RANKHOP, "update", status=2)
    assert "nowhere" in complaint(RANKHOP, "update", "nowhere")


def test_link_splits_need_their_masks():
    masks = {"split-a-edges": [True, True, False], "split-a-links": [False, False, True]}
    np.savez(
        "a", edge_index=[[1, 2, 3], [0, 0, 0]], **{f"{EDGES}.{k}": v for k, v in masks.items()}
    )
    imported("a.npz --link-splits")
    assert ask("info", "graph")["format_version"] == 2  # Release 1.0 would follow held-out links.
    write(e=[[4], [0]])
    assert "'split-a-edges' has no row" in refusal("--edges e.npy")
    updated("--edges e.npy --fill split-a-edges=1 --fill split-a-links=0")
    assert ask("sample", "graph", "--seeds", 0, "--fanout", -1, "--split", "a")["e_id"] == [0, 1, 3]


def test_names_of_splits_are_ordinary_until_asked_for():
    """Release 1.0 let users take any name."""
    np.savez("a", edge_index=[[1, 2], [0, 0]], **{f"{EDGES}.split-a-edges": [False, True]})
    write(y=[5, 6, 7])
    request = ["sample", "graph", "--seeds", 0, "--fanout", -1]
    said = run(RANKHOP, "partition", "a.npz", "--out", "graph", "--parts", 2).stderr
    assert "--link-splits" in said and ask("info", "graph")["format_version"] == 1
    assert ask(*request)["e_id"] == [0, 1]
    updated("--node-attr y=y.npy")
    assert ask("info", "graph")["format_version"] == 2
    assert ask(*request, "--storage-ranks", 1, ranks=2)["e_id"] == [0, 1]
    assert "--link-splits" in complaint(RANKHOP, *request, "--split", "a")
    updated("--link-splits")
    imported("graph --force", parts=1)
    assert ask(*request, "--split", "a")["e_id"] == [1]
    assert "split-NAME-edges" in refusal("--drop-attr split-a-edges --link-splits")


def test_names_of_whole_graphs_are_ordinary_without_the_option():
    np.savez("a", **{"node.x": [1], "graph.__ranges": [[0, 99, 0, 0]], "graph.__s_idx": [0]})
    write(y=[5])
    imported("a.npz", parts=1)
    for version in (1, 2):
        assert ask("info", "graph")["format_version"] == version
        assert "__s" in run(RANKHOP, "info", "graph").stdout
        assert ask("lookup", "graph", "--attr", "__ranges", "--ids", 0)["rows"] == [[0, 99, 0, 0]]
        run(RANKHOP, "verify", "graph")
        updated("--node-attr node.y=y.npy --replace")
    assert "graph.__ranges" not in updated("--drop-attr __ranges")


def test_whole_graphs_take_attributes_and_sets_only():
    np.savez("a", ptr=[0, 2, 5], edge_ptr=[0, 1, 3], edge_index=[[1, 2, 0], [0, 1, 1]])
    before = imported("a.npz --graphs", parts=2)
    write(y=[7, 8], train=[1], e=[[0], [1]])
    after = updated("--node-attr graph.y=y.npy --node-set train=train.npy")
    assert (after["graph.y"], after["graph.train_idx"]) == ([7, 8], [1])
    assert updated("--rewrite") == after and after.items() >= before.items()
    for words in ("--edges e.npy", "--node-count 6", "--node-count graph=3"):
        assert "cannot be added to a data set of whole graphs" in refusal(words)
    assert "cannot be dropped" in refusal("--drop-attr __ranges", 2)
    assert "matches no attribute" in refusal("--cast __ranges=int32 --replace")
    write(none=np.zeros(0, int))
    assert len(updated("--node-attr graph.z=y.npy --node-set __concatenated_z=none.npy")) > len(
        after
    )
    assert updated("--drop-attr z") == after
    assert imported("graph --keep-owners", "same", 2) == after
    assert without_owners(imported("graph --keep-owners", "three")) == without_owners(after)


def rings(count, first, size):
    """In each, a node has edges from the next three. Ring r has the nodes first + r + count * i."""
    places = np.repeat(np.arange(size), 3)
    one = np.stack([(places + np.tile([1, 2, 3], size)) % size, places])
    return np.hstack([first + ring + count * one for ring in range(count)])


def test_new_nodes_join_their_neighbours_within_balance():
    write(e=rings(4, 0, 100), map=np.arange(400) % 4)
    imported("--edges e.npy --map map.npy", parts=4)
    # Each new node has edges from three nodes of one ring, or one from a later new node that has.
    ring = np.random.default_rng(0).permutation(np.arange(20) % 4)
    later = 420 + np.arange(20)
    write(e=np.hstack([[later, later - 20], *([ring + step, later] for step in (0, 4, 8))]))
    assert updated("--edges e.npy")["node.owners"][400:] == [*ring, *ring]
    write(e=np.stack([np.zeros(300, int), 440 + np.repeat(np.arange(100), 3)]))
    sizes = np.bincount(updated("--edges e.npy")["node.owners"])
    assert sizes.argmax() == 0 and sizes.max() <= 1.03 * sizes.mean()

    write(two=[3, 2], moved=[1] * 542, far=[4, 0])
    assert "an update moves no node" in refusal("--node-count 542 --map moved.npy", 2)
    assert "parts run from 0 to 3" in refusal("--node-count 542 --map far.npy")
    assert updated("--node-count 542 --map two.npy")["node.owners"][540:] == [3, 2]


@pytest.mark.parametrize("method", ["auto", "stream"])
def test_parts_are_kept_merged_and_split(method):
    write(e=rings(8, 0, 50), map=np.arange(400) % 8 // 2, train=np.arange(80), z=np.arange(400))
    before = imported("--edges e.npy --map map.npy --node-set train=train.npy", parts=4)
    owners = np.array(before["node.owners"])
    run(RANKHOP, "partition", "graph", "--keep-owners", "--node-attr", "z=z.npy", "--out", "same")
    assert contents(Path("same")).items() > before.items()
    assert imported("graph --keep-owners", "two", 2) == before | {
        "node.owners": (owners // 2).tolist()
    }

    split = imported(f"graph --keep-owners --method {method}", "eight", 8)
    assert without_owners(split) == without_owners(before)
    assert (np.array(split["node.owners"]) // 2 == owners).all()
    info = ask("info", "eight")
    assert info["edge_cut"] < 0.15  # Halving each part at random cuts 0.5.
    assert all(48 <= part["nodes"] <= 52 and part["seeds"] == 10 for part in info["per_part"])


def test_parts_are_split_in_parallel_and_bad_counts_refused(first):
    words = ("--keep-owners", "--method", "stream")
    alone = contents(partition("graph", Path("alone"), 6, *words))
    run(RANKHOP, "partition", "graph", "--out", "all", "--parts", 6, *words, "--parallel", ranks=3)
    assert contents(Path("all")) == alone

    def refused(*words):
        return complaint(RANKHOP, "partition", *words, "--keep-owners", "--out", "no", status=2)

    assert "must divide the 3" in refused("graph", "--parts", 4)
    assert "only to split parts" in refused("graph", "--method", "random")
    assert "needs a data set" in refused("first.npz", "--parts", 3)
