"""NumPy, HDF5, Matrix Market and OGB files, as their own tools write them."""

import gzip
import io
import resource
import zipfile

import h5py
import numpy as np
import pytest
from programs import RANKHOP, complaint, run

EDGES = np.array([[0, 1, 2, 3], [1, 2, 3, 0]])
X = np.arange(8, dtype=np.float32).reshape(4, 2) + 1
OBJECTS = np.array(["a", None, 3, ()], dtype=object)


@pytest.fixture(autouse=True)
def in_new_folder(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path)


def words(*options):
    return [RANKHOP, "partition", *options, "--out", "out", "--force", "--parts", 1]


def stored(name, *options, notice=""):
    """The rows of a node attribute, which one part keeps in order of id."""
    done = run(*words(*options))
    assert notice in done.stdout + done.stderr
    found = []
    with h5py.File("out/part-00000.h5") as part:
        part.visititems(lambda path, item: found.append(item[()]) if path.endswith(name) else None)
    (rows,) = found
    return rows


def write_hdf5(path, **items):
    with h5py.File(path, "w") as file:
        for name, item in items.items():
            if isinstance(item, h5py.VirtualLayout):
                file.create_virtual_dataset(name, item)
            else:
                file[name] = item


def halves(first, second):
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:2] = h5py.VirtualSource(first, "rows", (2, 2))
    layout[2:] = h5py.VirtualSource(second, "rows", (3, 2))[1:]
    return layout


def test_an_object_member_matters_only_if_it_is_wanted():
    np.savez("a.npz", edge_index=EDGES, x=X, names=OBJECTS)
    np.testing.assert_equal(stored("/x", "a.npz", notice="skipped a.npz (names)"), X)
    np.testing.assert_equal(stored("/w", "--edges", "a.npz", "--node-attr", "w=a.npz:x"), X)
    assert "object array" in complaint(*words("a.npz", "--node-attr", "w=a.npz:names"))
    np.savez("b.npz", other=X, names=OBJECTS)
    assert "object array" in complaint(*words("a.npz", "--node-attr", "names=b.npz"))
    np.savez("c.npz", edge_index=EDGES, y=OBJECTS)
    assert "c.npz (y): it is an object array" in complaint(*words("c.npz"))


def npy_bytes(shape, more):
    text = io.BytesIO()
    header = {"descr": "<i8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(text, header)
    return text.getvalue() + bytes(more)


@pytest.mark.parametrize("name", ["edge_index.npy.gz", "a.npz"])
@pytest.mark.parametrize(("shape", "cause"), [((2, 4), "too long"), ((2, 2**50), "no space")])
def test_a_packed_array_is_refused_before_it_is_unpacked(name, shape, cause):
    data = npy_bytes(shape, 16 << 20)
    if name == "a.npz":
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
            file.writestr("edge_index.npy", data)
    else:
        with gzip.open(name, "wb") as file:
            file.write(data)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    assert cause in complaint(*words(name), preexec_fn=small_files)


@pytest.mark.parametrize("shape", [(40, 30_000), (1100, 1300), (30, 70, 150)])
def test_a_wide_array_in_fortran_order(shape):
    x = np.random.default_rng(0).random(shape, dtype=np.float32)
    np.save("in/x.npy", np.asfortranarray(x))
    np.save("in/edge_index.npy", np.asfortranarray(EDGES))
    np.testing.assert_equal(stored("/x", "in"), x)


def test_external_links_are_followed():
    write_hdf5("in/rows.h5", **{"g/x": X, "back": h5py.ExternalLink("a.h5", "/")})
    write_hdf5("in/a.h5", edge_index=EDGES, x=h5py.ExternalLink("rows.h5", "/g/x"))
    np.testing.assert_equal(stored("/x", "in/a.h5"), X)
    write_hdf5("in/user.h5", x=X, back=h5py.ExternalLink("b.h5", "/"))
    items = {"user__to__user/edge_index": EDGES, "user": h5py.ExternalLink("user.h5", "/")}
    write_hdf5("in/b.h5", **items)
    np.testing.assert_equal(stored("/x", "in/b.h5"), X)
    write_hdf5("in/c.h5", edge_index=EDGES, x=h5py.ExternalLink("absent.h5", "/x"))
    assert "c.h5 (x): its link leads nowhere" in complaint(*words("in/c.h5"))


def test_virtual_datasets_are_read_only_if_whole():
    write_hdf5("in/0.h5", rows=X[:2])
    write_hdf5("in/1.h5", rows=X[1:])
    write_hdf5("in/a.h5", edge_index=EDGES, x=halves("0.h5", "1.h5"))
    np.testing.assert_equal(stored("/x", "in/a.h5"), X)
    for damage in ({"rows": X[:2]}, {"other": X[1:]}):
        write_hdf5("in/1.h5", **damage)
        assert "'rows' in 1.h5 is missing or too short" in complaint(*words("in/a.h5"))
    write_hdf5("in/b.h5", edge_index=EDGES, x=halves("0.h5", "absent.h5"))
    assert "absent.h5 is missing" in complaint(*words("in/b.h5"))


def test_external_raw_storage_is_read_only_if_whole():
    with h5py.File("in/a.h5", "w") as file:
        file["edge_index"] = EDGES
        file.create_dataset("x", X.shape, X.dtype, external=[("x.bin", 0, h5py.h5f.UNLIMITED)])
    X.tofile("in/x.bin")
    np.testing.assert_equal(stored("/x", "in/a.h5"), X)
    X[:3].tofile("in/x.bin")
    assert "x.bin, which is missing or too short" in complaint(*words("in/a.h5"))


@pytest.mark.parametrize("written", ["a.h5", "1.h5", "linked.h5"])
def test_a_file_that_is_being_written_is_refused(written):
    write_hdf5("0.h5", rows=X[:2])
    write_hdf5("1.h5", rows=X[1:])
    write_hdf5("linked.h5", edges=EDGES)
    write_hdf5("a.h5", edge_index=h5py.ExternalLink("linked.h5", "edges"), x=halves("0.h5", "1.h5"))
    with h5py.File(written, "a"):
        assert f"{written} is open for writing" in complaint(*words("a.h5"))
    with h5py.File(written, "r"):
        np.testing.assert_equal(stored("/x", "a.h5"), X)


def test_a_missing_filter_is_named(monkeypatch):
    with h5py.File("a.h5", "w") as file:
        file["edge_index"] = EDGES
        file.create_dataset("x", data=np.zeros((4, 1000)), compression="lzf")
    monkeypatch.setenv("HDF5_PLUGIN_PRELOAD", "::")
    assert "x in a.h5 is compressed with h5py's LZF" in complaint(*words("a.h5"))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("array real symmetric/2 2/1.5/2/3", [[1.5, 2], [2, 3]]),
        ("array integer symmetric/3 3/1/2/3/4/5/6", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("array integer skew-symmetric/3 3/1/2/3", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        (f"array unsigned-integer general/2 1/{2**64 - 1}/7", [[2**64 - 1], [7]]),
        (
            f"coordinate unsigned-integer symmetric/2 2 1/2 1 {2**63 + 1}",
            [[0, 2**63 + 1], [2**63 + 1, 0]],
        ),
    ],
)
def test_matrix_market_as_scipy_writes_it(text, rows):
    with open("x.mtx", "w") as file:
        file.write("%%MatrixMarket matrix " + text.replace("/", "\n%\n", 1).replace("/", "\n"))
    np.save("edge_index.npy", np.array([[0, 0, 1], [0, 1, 1]]))
    assert stored("/x", "edge_index.npy", "--node-attr", "x=x.mtx").tolist() == rows


def test_the_species_of_ogbn_proteins(tmp_path):
    tables = {"edge": "0,1", "num-node-list": "2", "num-edge-list": "1", "species": "3702\n9606"}
    for name, text in tables.items():
        (tmp_path / "in" / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert stored("/node_species", "in").tolist() == [3702, 9606]
