"""What needs no MPI."""

import importlib.metadata
import logging
import os
import pickle
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import plain
import pytest

import rankhop
from rankhop import _torch_file, _values


def import_error(prelude):
    command = [sys.executable, "-c", f"import sys, types\n{prelude}\nimport rankhop"]
    return subprocess.run(command, capture_output=True, text=True).stderr


def test_the_package_has_the_librarys_version():
    assert importlib.metadata.version("rankhop") == rankhop.__version__
    assert "torch" not in sys.modules


def test_a_missing_or_mismatched_library_says_how_to_install():
    assert "./run install" in import_error("sys.modules['rankhop._native'] = None")
    message = import_error(
        "lib = types.SimpleNamespace(rh_version=lambda: b'2.0.0', RH_VERSION_MAJOR=1, "
        "RH_VERSION_MINOR=0)\n"
        "ffi = types.SimpleNamespace(string=bytes)\n"
        "sys.modules['rankhop._native'] = types.SimpleNamespace(lib=lib, ffi=ffi)"
    )
    assert "but found 2.0.0" in message
    assert "./run install" in message


def test_values_come_back_as_they_went():
    value = {
        "text": ['"\\\0é\ud800', "", b"\xff\0", b""],
        (1, None): (True, 2**70, -0.5, float("inf"), [], {"tuple": ()}),
        3: [np.float32(1.5), np.bool_(True), np.array(7), np.zeros((0, 3), np.float16)],
        "arrays": [np.arange(3, dtype=np.int8), np.arange(6.0).reshape(2, 3).T],
    }
    assert repr(_values.decode(_values.encode(value))) == repr(value)


@pytest.mark.parametrize("value", [{1}, object(), np.array(["a"]), np.array([None])])
def test_other_values_are_refused(value):
    with pytest.raises(TypeError):
        _values.encode([value])


@pytest.mark.parametrize("message", [b"", pickle.dumps(1), _values.encode(np.arange(9))[:-8]])
def test_foreign_messages_are_refused(message):
    with pytest.raises(ValueError, match="not written by rankhop"):
        _values.decode(message)


def test_partition_overwrites_only_when_forced(tmp_path):
    rankhop.partition(plain.homogeneous(), tmp_path / "out", 2)
    with pytest.raises(FileExistsError):
        rankhop.partition(plain.homogeneous(), tmp_path / "out", 3)
    rankhop.partition(tmp_path / "out", tmp_path / "out", 3, force=True, method="range")
    assert len(list((tmp_path / "out").glob("part-*"))) == 3


@pytest.mark.parametrize(
    ("change", "options", "kind", "text"),
    [
        ({"y": np.zeros(3)}, {}, ValueError, "y"),
        ({"y": np.array(["a"] * plain.NODES)}, {}, TypeError, "y: "),
        ({}, {"colour": "red"}, KeyError, "colour"),
        ({}, {"force": "no"}, TypeError, "force"),
    ],
)
def test_partition_names_what_is_wrong(tmp_path, change, options, kind, text):
    with pytest.raises(kind, match=text):
        rankhop.partition(plain.homogeneous() | change, tmp_path / "out", 2, **options)
    assert not list(tmp_path.iterdir())


def test_partition_takes_a_dict_for_an_option_with_scopes(tmp_path, caplog):
    (tmp_path / "edges.csv").write_text("0,1\n")
    edges = {("user", "buys", "item"): tmp_path / "edges.csv"}
    rankhop.partition(None, tmp_path / "out", 1, edges=edges, undirected=True)
    assert "item__rev_buys__user" in caplog.text


@pytest.mark.parametrize(("header", "rows"), [(True, "1 row"), (False, "2 rows")])
def test_partition_takes_booleans_for_yes_and_no(tmp_path, caplog, header, rows):
    (tmp_path / "edges.csv").write_text("source,target\nann,bo\n")
    rankhop.partition(tmp_path / "edges.csv", tmp_path / "out", 1, header=header, keys=True)
    assert rows in caplog.text


def test_an_interrupt_during_a_notice_cancels_partitioning(tmp_path):
    class Interrupting(logging.Handler):
        def emit(self, record):
            raise KeyboardInterrupt

    (tmp_path / "edges.csv").write_text("source,target,remark\n0,1,good\n")
    logging.getLogger("rankhop").addHandler(handler := Interrupting())
    try:
        with pytest.raises(KeyboardInterrupt):
            rankhop.partition(tmp_path / "edges.csv", tmp_path / "out", 1)
    finally:
        logging.getLogger("rankhop").removeHandler(handler)
    assert not (tmp_path / "out").exists()


def test_a_torch_file_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with zipfile.ZipFile(tmp_path / "graph.pt", "w") as archive:
        archive.writestr("graph/data.pkl", pickle.dumps(MakesFolder()))
    with pytest.raises(ValueError, match=r"graph\.pt.*mkdir"):
        _torch_file.load(tmp_path / "graph.pt")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("offset", "shape", "strides"), [(3, [2], [1]), (0, [2], [-1]), (-1, [1], [1])]
)
def test_a_tensor_stays_within_its_storage(offset, shape, strides):
    with pytest.raises(ValueError):
        _torch_file._tensor(np.arange(4), offset, shape, strides)


def test_a_damaged_partitioner_folder_is_refused(real_data, tmp_path):
    root = tmp_path / "copy"
    shutil.copytree(
        real_data / "pyg-partitions/homo-edge-time", root, copy_function=shutil.copyfile
    )
    shutil.copyfile(root / "part_0/graph.pt", root / "part_1/graph.pt")
    with pytest.raises(ValueError, match="each id"):
        rankhop.import_pyg(root, tmp_path / "out")
    (root / "META.json").write_text('{"num_parts": 3, "is_hetero": false}')
    with pytest.raises(FileNotFoundError, match="part_2"):
        rankhop.import_pyg(root, tmp_path / "out")
