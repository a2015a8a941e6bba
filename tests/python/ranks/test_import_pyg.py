import numpy as np
import pytest
from numpy.testing import assert_array_equal

import rankhop


@pytest.mark.parametrize("level", ["node", "edge"])
@pytest.mark.parametrize("form", ["homo", "hetero"])
def test_a_partitioner_folder_gives_its_input_and_owners(world, write, real_data, form, level):
    root = real_data / f"pyg-partitions/{form}-{level}-time"
    given, written = np.load(root.with_name(f"{form}.npz")), np.load(f"{root}.npz")
    prefix = "user." if form == "hetero" else ""
    labels = np.arange(len(given[f"{prefix}x"]))
    extra = {f"{prefix}y": labels, f"{prefix}x": given[f"{prefix}x"]}
    folder = write(root.name, root, None, rankhop.import_pyg, extra=extra)

    with rankhop.open(folder, world) as graph:
        assert graph.num_parts == 2
        assert_array_equal(graph.lookup("y", labels), labels)
        for name in graph.node_types:
            nodes = np.arange(graph.num_nodes(name))
            key = f"node_map.{name}" if form == "hetero" else "node_map"
            assert_array_equal(graph.owners(nodes, name), written[key])
        for key, expected in given.items():
            ids = np.arange(len(expected))
            if key.endswith("edge_index"):
                edge_type = key.rpartition(".")[0] or None
                ids = np.arange(graph.num_edges(edge_type))
                assert_array_equal(graph.edge_ends(ids, edge_type), expected)
            elif key.endswith(f"{level}_time"):
                assert_array_equal(graph.lookup(key.replace("node_time", "time"), ids), expected)
            elif key == "genre.x":
                assert_array_equal(graph.lookup(key, ids), np.pad(expected, [(0, 0), (0, 2)]))
            elif not key.endswith("time"):
                assert_array_equal(graph.lookup(key, ids), expected)
