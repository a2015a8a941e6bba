"""Folders that DGL itself has just written, beside the graphs that they came from."""

import json
import shutil

import dgl
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import rankhop

PARTS = 3


def homogeneous():
    torch.manual_seed(0)
    graph = dgl.graph(tuple(torch.randint(95, (2, 600))), num_nodes=100)
    graph.ndata["feat"] = torch.randn(100, 4)
    graph.ndata["label"] = torch.randint(5, (100,))
    graph.ndata["train_mask"] = torch.rand(100) < 0.3
    graph.edata["weight"] = torch.rand(600).double()
    return graph


def heterogeneous():
    torch.manual_seed(1)
    counts = {"user": 60, "item": 40, "shop": 20}
    sizes = {("user", "buys", "item"): 300, ("user", "knows", "user"): 200}
    sizes |= {("shop", "sells", "item"): 40, ("shop", "knows", "user"): 30}
    ends = {
        type: tuple(torch.randint(counts[end], (size,)) for end in type[::2])
        for type, size in sizes.items()
    }
    graph = dgl.heterograph(ends, counts)
    for type, width in {"user": 3, "item": 5, "shop": 1}.items():
        graph.nodes[type].data["feat"] = torch.randn(counts[type], width).half()
    graph.nodes["user"].data["train_mask"] = torch.rand(60) < 0.5
    graph.edges["buys"].data["price"] = torch.rand(300, 2)
    return graph


def write(make, folder, **options):
    """partition_graph adds attributes to its graph, and its METIS fails in conda-forge's build."""
    dgl.seed(0)
    return dgl.distributed.partition_graph(
        make(), "g", PARTS, folder, part_method="random", return_mapping=True, **options
    )


def by_type(mapping, types):
    return mapping if isinstance(mapping, dict) else {types[0]: mapping}


@pytest.mark.parametrize("original_ids", [False, True])
@pytest.mark.parametrize("make", [homogeneous, heterogeneous])
@pytest.mark.parametrize("options", [{}, {"num_hops": 2}, {"use_graphbolt": True}])
def test_ids_owners_edges_and_rows_are_kept(world, tmp_path, make, options, original_ids):
    given, mapping = make(), write(make, tmp_path / "dgl", **options)
    rankhop.import_dgl(
        tmp_path / "dgl", tmp_path / "out", mapping=mapping if original_ids else None
    )
    book = dgl.distributed.load_partition_book(str(tmp_path / "dgl/g.json"), 0)[0]
    nodes = by_type(mapping[0], given.ntypes)
    edges = by_type(mapping[1], given.canonical_etypes)

    def imported(originals):
        """The ids here, in the order of DistGraph's."""
        return originals if original_ids else torch.arange(len(originals))

    with rankhop.open(tmp_path / "out", world) as graph:
        assert graph.num_parts == PARTS
        for type, originals in nodes.items():
            name, ids = type if given.ntypes != ["_N"] else "node", imported(originals)
            assert graph.num_nodes(name) == given.num_nodes(type)
            assert_array_equal(
                graph.owners(ids, name), book.nid2partid(torch.arange(len(ids)), type)
            )
            for attr, rows in given.nodes[type].data.items():
                assert_array_equal(
                    graph.lookup((name, attr), ids), rows[originals].numpy(), strict=True
                )
                if attr == "train_mask":
                    assert sorted(graph.node_set("train")) == sorted(ids[rows[originals]].tolist())
        for type, originals in edges.items():
            name, ids = (
                "__".join(type) if given.ntypes != ["_N"] else "node__to__node",
                imported(originals),
            )
            assert graph.num_edges(name) == given.num_edges(type)
            expected = given.find_edges(originals, type)
            for found, ends, end in zip(
                graph.edge_ends(ids, name), expected, type[::2], strict=True
            ):
                assert_array_equal(found if original_ids else nodes[end][found], ends)
            for attr, rows in given.edges[type].data.items():
                assert_array_equal(
                    graph.lookup((name, attr), ids), rows[originals].numpy(), strict=True
                )


def test_attributes_are_renamed_dropped_and_added(world, tmp_path):
    mapping = write(homogeneous, tmp_path / "dgl")
    rename, extra = {"feat": "x", "weight": None}, {"label": np.arange(100)}
    rankhop.import_dgl(
        tmp_path / "dgl/g.json", tmp_path / "out", mapping=mapping, rename=rename, extra=extra
    )
    with rankhop.open(tmp_path / "out", world) as graph:
        assert {attr.name for attr in graph.attrs} == {"x", "label", "train_mask"}
        assert_array_equal(graph.lookup("x", np.arange(100)), homogeneous().ndata["feat"])
        assert_array_equal(graph.lookup("label", np.arange(100)), np.arange(100))


def with_two_feats():
    graph = homogeneous()
    graph.edata["feat"] = torch.arange(600)
    return graph


def test_nodes_and_edges_may_share_a_name(world, tmp_path):
    mapping = write(with_two_feats, tmp_path / "dgl")
    cases = [
        ("edge_attr", {"rename": {"feat": "x", "node__to__node.feat": "edge_attr"}}),
        ("feat", {"extra": {"feat": np.zeros(100)}}),
    ]
    for name, options in cases:
        rankhop.import_dgl(tmp_path / "dgl", tmp_path / name, mapping=mapping, **options)
        with rankhop.open(tmp_path / name, world) as graph:
            assert_array_equal(graph.lookup(("node__to__node", name), [5, 9]), [5, 9])


def test_unnamed_types_and_slashes(world, tmp_path):
    def make():
        types = [("_U", "_E", "_V"), ("_U", "/film/genre", "_U")]
        graph = dgl.heterograph({type: homogeneous().edges() for type in types})
        graph.edges["/film/genre"].data["a/b"] = torch.arange(600)
        return graph

    mapping = write(make, tmp_path / "dgl")
    rankhop.import_dgl(tmp_path / "dgl", tmp_path / "out", mapping=mapping)
    with rankhop.open(tmp_path / "out", world) as graph:
        assert set(graph.edge_types) == {"U__to__V", "U__/film/genre__U"}
        assert_array_equal(graph.lookup("a/b", [5, 9]), [5, 9])


def test_bad_input_is_named_and_writes_nothing(tmp_path):
    folder, out = tmp_path / "dgl", tmp_path / "out"
    nodes, edges = write(homogeneous, folder)

    def refuse(kind, text, **options):
        with pytest.raises(kind, match=text):
            rankhop.import_dgl(folder, out, **options)
        assert not out.exists()

    refuse(ValueError, "no attribute 'colour'", rename={"colour": "x"})
    refuse(ValueError, "same name", rename={"feat": "label"})
    refuse(ValueError, "ids of _N once", mapping=(nodes // 2, edges))
    refuse(TypeError, "pair", mapping=nodes)

    shutil.copy(folder / "part0/graph.dgl", folder / "part2/graph.dgl")
    refuse(ValueError, "part 2 .* lacks edges")
    features = folder / "part1/node_feat.dgl"
    features.write_bytes(bytes(100))
    refuse(ValueError, "not as DGL")
    features.unlink()
    refuse(FileNotFoundError, "part1/node_feat.dgl is missing")
    (folder / "g.json").write_text(json.dumps({"num_parts": PARTS}))
    refuse(ValueError, "node_map")
    (folder / "other.json").write_text("{}")
    refuse(ValueError, "g.json, other.json")
