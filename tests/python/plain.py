"""Small seeded graphs as named arrays, which the tests compare with."""

import numpy as np

NODES, EDGES = 60, 400
USERS, ITEMS, BUYS = 20, 13, 90
BUY, SOLD = "user__buys__item", "item__sold__user"


def homogeneous():
    random = np.random.default_rng(0)
    return {
        "edge_index": random.integers(0, NODES - 2, (2, EDGES)),
        "x": random.normal(size=(NODES, 5)).astype(np.float32),
        "y": random.integers(0, 3, NODES),
        "cube": random.integers(0, 255, (NODES, 2, 3)).astype(np.uint8),
        "big": 2**53 + 1 + np.arange(NODES),
        "edge_time": random.permutation(EDGES),
        "edge_weight": random.integers(0, 3, EDGES).astype(np.float64),
        "edge_open": random.random(EDGES) < 0.5,
        "train_idx": random.permutation(NODES)[:25],
    }


def heterogeneous():
    random = np.random.default_rng(1)
    ends = np.stack([random.integers(0, USERS, BUYS), random.integers(0, ITEMS, BUYS)])
    return {
        "user.x": random.normal(size=(USERS, 3)).astype(np.float32),
        "item.x": random.normal(size=(ITEMS, 4)).astype(np.float32),
        "user.train_idx": np.arange(0, USERS, 2),
        f"{BUY}.edge_index": ends,
        f"{BUY}.price": random.random(BUYS).astype(np.float32),
        f"{SOLD}.edge_index": ends[::-1],
    }
