"""Part files are plain HDF5, as docs/format.md describes them."""

import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from programs import RANKHOP, ask, complaint, run
from stored import contents, read_parts

FROZEN = Path("partitions/format-1")


@pytest.fixture
def fresh(tmp_path):
    run(RANKHOP, "partition", FROZEN, "--out", tmp_path / "fresh", "--parts", 1)
    return tmp_path / "fresh"


def test_the_manual_s_reader_gives_what_it_says(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", Path("docs/format.md").read_text(), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"  # (.*)", code)


def test_h5py_reads_every_element_type(fresh):
    with h5py.File(fresh / "part-00000.h5") as part:
        attrs = part["nodes/item/attrs"]
        assert len(attrs) == 13
        for name, array in attrs.items():
            assert array.chunks is None and array.id.get_offset() % 64 == 0
            assert array.dtype == ("uint16" if name == "bfloat16" else name)
        assert attrs["bfloat16"].attrs["dtype"] == b"bfloat16"
        assert attrs["float16"][1].tolist() == [20, 25]
        assert attrs["bool"][0].tolist() == [True, False]


def test_a_compressed_big_endian_copy_is_read_in_place_of_mapped(fresh):
    def copy_array(name, item):
        if isinstance(item, h5py.Dataset):
            values = item[()].astype(item.dtype.newbyteorder(">" if "int" in name else "="))
            chunked = {"compression": "gzip"} if values.size and "uint" not in name else {}
            new.create_dataset(name, data=values, **chunked).attrs.update(item.attrs)

    shutil.move(fresh / "part-00000.h5", fresh.parent / "old.h5")
    with h5py.File(fresh.parent / "old.h5") as old, h5py.File(fresh / "part-00000.h5", "w") as new:
        new.attrs.update(old.attrs)
        old.visititems(copy_array)
    run(RANKHOP, "verify", fresh)
    for name, first in [("int32", 4), ("uint64", 9)]:
        rows = ask("lookup", fresh, "--attr", name, "--ids", "0,1", "--load", "map")["rows"]
        assert rows == (first + 5 * np.arange(4)).reshape(2, 2).tolist()


def test_h5py_reads_the_types_of_one_byte():
    with h5py.File("partitions/format-2/part-00000.h5") as part:
        x, z = part["nodes/user/attrs/x"], part["nodes/user/attrs/z"]
        assert (x.dtype, x.attrs["dtype"], x[0].tolist()) == ("int8", b"qint8", [127, -127, 0])
        assert (z.dtype, z.attrs["dtype"], z[0].tolist()) == ("uint8", b"float8_e4m3fn", [126, 128])


def test_h5py_follows_the_origins_of_a_revision():
    found = contents(Path("partitions/format-2-revised"))
    assert (found["graph.y"], found["graph.train_idx"]) == ([7, 8, 9], [2, 0])
    assert (found["node.x"], found["node__to__node.weight"]) == (
        [10, 11, 12, 13, 14],
        [127, -3, 64],
    )


def test_the_frozen_split(tmp_path):
    path = shutil.copytree("partitions/format-2-splits", tmp_path / "splits")
    found = contents(path)
    wanted = {
        "edge_index": [[0, 1, 2, 1], [0, 1, 0, 0]],
        "split-a-edges": [True, True, False, True],
        "split-a-links": [False, False, True, False],
        "split-label": [0, 0, 1, 0],
        "split-blank": [False, False, True, False],
        "split-time": [86400 * day for day in (1, 2, 3, 4)],
    }
    assert {name: found[f"user__buys__item.{name}"] for name in wanted} == wanted
    assert found["user__buys__item.split-time.form"]["time_unit"] == "s"
    assert (found["item.keys"], found["item.colour"]) == (["pen", "ink"], [1, 0])
    assert found["item.colour.form"]["class_names"] == ["blue", "red"]
    assert ask("lookup", path, "--attr", "size", "--keys", "pen,ink")["rows"] == [63.5, -1]
    request = ["--seed-type", "item", "--seeds", 0, "--fanout", -1, "--split", "a"]
    assert ask("sample", path, *request)["e_id"] == {"user__buys__item": [0, 3]}
    np.save(tmp_path / "ids.npy", [1])
    said = complaint(RANKHOP, "update", path, f"--node-set=user.s={tmp_path}/ids.npy", status=2)
    assert "imported with --first-id 1" in said


def test_the_frozen_graphs():
    path = Path("partitions/format-2-graphs")
    graphs = ask("lookup", path, "--graphs", "0,1", "--attr", "y")["graphs"]
    assert [(each["num_nodes"], each["edge_index"], each["graph_attrs"]) for each in graphs] == [
        (2, [[1], [0]], {"y": [[1]]}),
        (3, [[2, 0], [1, 1]], {"y": [[0]]}),
    ]
    with h5py.File(path / "part-00000.h5") as part:
        assert sorted(part["nodes/graph/sets"]) == ["__concatenated_y", "__num_nodes"]


@pytest.mark.parametrize("name", ["", "-graphs", "-revised", "-splits"])
def test_version_2_is_still_written_as_it_was_frozen(tmp_path, name):
    old = Path(f"partitions/format-2{name}")
    new = shutil.copytree(old, tmp_path / "new")
    run(RANKHOP, "update", new, "--rewrite")
    with h5py.File(old / "meta.h5") as one, h5py.File(new / "meta.h5") as other:
        assert other.attrs["format_version"] == 2
        assert one["schema"][()].tobytes() == other["schema"][()].tobytes()
        parts = {"parts": int(one["schema"][:8].view("<i8")[0])}
    for before, after in zip(
        *(read_parts(each, parts).values() for each in (old, new)), strict=True
    ):
        assert [each.tobytes() for each in before] == [each.tobytes() for each in after]


def test_what_uses_nothing_new_is_written_as_the_first_release_did(tmp_path):
    owners = {"user": np.arange(11) % 3, "item": np.arange(7) % 2}
    for name, parts in owners.items():
        np.save(tmp_path / name, parts)
    maps = [f"--map={name}={tmp_path / name}.npy" for name in owners]
    for number, options in enumerate([[], ["--time-unit", "edge_time=s"]]):
        out = tmp_path / str(number)
        run(RANKHOP, "partition", FROZEN, "--out", out, *maps, *options)
        with h5py.File(FROZEN / "meta.h5") as old, h5py.File(out / "meta.h5") as new:
            assert new.attrs["format_version"] == 1
            schema, units = np.split(new["schema"][()], [len(old["schema"])])
            assert schema.tobytes() == old["schema"][()].tobytes()
            assert units.view("<i8").tolist() == ([0] * 15 + [7] if options else [])
