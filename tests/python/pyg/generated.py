"""Seeded Data and HeteroData with odd names, element types, shapes and layouts."""

import random

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData

NODE_TYPES = ["user", "node", "x", "Item", "a b", "é", "v-1", "v_1", "0", "edge", "train"]
RELATIONS = ["to", "rev_to", "has part", "→", "1", "a-b"]
NODE_ATTRS = ["x", "y", "pos", "feat 1", "größe", "X", "node_type", "label", "train_mask", "time"]
NODE_ATTRS += ["seed_time", "input_id", "batch_size", "n_id", "id", "ids", "keys_", "count", "part"]
EDGE_ATTRS = ["edge_attr", "edge_weight", "edge_type", "edge_label", "edge_label_time", "e_id"]
EDGE_ATTRS += ["edge_time", "w", "edge 2", "edge_mask", "sources", "offsets", "rating"]
DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.bool, torch.uint8]
DTYPES += [torch.int8, torch.int16, torch.int32, torch.int64]
ROW_SHAPES = [(), (), (1,), (2,), (3,), (1, 1), (2, 3), (0,)]


def rows(draw, count, name):
    dtype, shape = draw.choice(DTYPES), (count, *draw.choice(ROW_SHAPES))
    if name in ("time", "edge_time", "n_id", "e_id"):
        return torch.randperm(count)
    if name == "train_mask":
        dtype = draw.choice([torch.bool, torch.bool, torch.uint8])
    values = (torch.rand(shape) * (2 if "mask" in name else 100)).floor().to(dtype)
    if dtype.is_floating_point and values.numel():
        values.view(-1)[0] = draw.choice([float("nan"), float("inf"), -0.0])
    layout = draw.randrange(6)
    if layout == 0 and values.dim() > 1:
        return values.transpose(0, 1).contiguous().transpose(0, 1)
    if layout == 1 and dtype.is_floating_point:
        return values.requires_grad_()
    if layout == 2 and dtype != torch.bfloat16:
        return np.array(values.tolist(), values.numpy().dtype).reshape(shape)
    return values


def add_attrs(draw, store, names, count):
    for name in draw.sample(names, draw.choice([0, 1, 3, 6])):
        store[name] = rows(draw, count, name)


def add_nodes(draw, store, count):
    store.num_nodes = count
    add_attrs(draw, store, NODE_ATTRS, count)


def add_edges(draw, store, sources, targets):
    """Loops and parallel edges come by chance. The count differs from any other length, since PyG
    tells the attributes of nodes from those of edges by that."""
    count = draw.choice([0, 23, 41, 41]) if sources and targets else 0
    store.edge_index = torch.stack([torch.randint(max(n, 1), (count,)) for n in (sources, targets)])
    add_attrs(draw, store, EDGE_ATTRS, count)


def graph(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    if seed % 3 == 0:
        data, count = Data(), draw.choice([1, 7, 16])
        add_nodes(draw, data, count)
        add_edges(draw, data, count, count)
        return data
    data = HeteroData()
    names = draw.sample(NODE_TYPES, draw.randint(1, 4))
    counts = {name: draw.choice([1, 7, 16] + [0] * (name != names[0])) for name in names}
    for name, count in counts.items():
        add_nodes(draw, data[name], count)
    for index in range(draw.randint(1, 4)):
        source, target = (draw.choice(names if index else names[:1]) for _ in range(2))
        if (key := (source, draw.choice(RELATIONS), target)) not in data.edge_types:
            add_edges(draw, data[key], counts[source], counts[target])
    return data
