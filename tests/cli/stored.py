"""Read a whole data set with h5py, as docs/format.md describes it."""

import io
import math
from contextlib import ExitStack

import h5py
import numpy as np
from programs import RANKHOP, ask, run

QINT8 = 15
KEYS = ["keys/offsets", "keys/text", "key_index/offsets", "key_index/text", "key_index/ids"]


def dataset_paths(schema):
    """Those of a part, in the order of checksums."""
    stream = io.BytesIO(schema)

    def word():
        return int.from_bytes(stream.read(8), "little", signed=True)

    def text():
        size = word()
        return stream.read(size + 8 - size % 8)[:size].decode()

    def attr():
        name, dtype, shape = text(), word(), [word() for _ in range(word())]
        for _ in range(word()):
            text()
        stream.read((math.prod(shape) + 1) // 2 * 8 if dtype == QINT8 else 0)
        return f"attrs/{name}"

    for _ in range([word(), word()][1]):
        name, (kind, _, _, _, has_keys) = text(), [word() for _ in range(5)]
        own = ["ids", *["offsets", "sources", "directory"] * kind, *(attr() for _ in range(word()))]
        sets = [(text(), word())[0] for _ in range(word())]
        own += [f"sets/{each}/{what}" for what in ("ids", "positions") for each in sets]
        yield from (
            f"{'edges' if kind else 'nodes'}/{name}/{each}" for each in own + KEYS * has_keys
        )


def read_parts(path, info):
    """For each dataset, its array in every part."""
    with h5py.File(path / "meta.h5") as meta:
        names = list(dataset_paths(meta["schema"][()].tobytes()))
        origins = (
            meta["origins"][()].reshape(-1, 2)[:, 0] if "origins" in meta else [0] * len(names)
        )
    endings = [f"-{origin:016x}" if origin else "" for origin in origins]
    found = {name: [] for name in names}
    for part in range(info["parts"]):
        with ExitStack() as stack:
            files = {
                each: stack.enter_context(h5py.File(path / f"part-{part:05}{each}.h5"))
                for each in set(endings)
            }
            for name, ending in zip(names, endings, strict=True):
                found[name].append(files[ending][name][()])
    return found


def in_order(rows, places):
    return np.concatenate(rows)[np.argsort(np.concatenate(places))].tolist()


def contents(path):
    """Lists by TYPE.NAME, in order of id. The names of sets end in _idx."""
    run(RANKHOP, "verify", path)
    info = ask("info", path)
    parts = read_parts(path, info)
    found = {}
    for kind, types in (("nodes", info["node_types"]), ("edges", info["edge_types"])):
        for name, about in types.items():
            own = {
                key.split("/", 2)[2]: each
                for key, each in parts.items()
                if key.startswith(f"{kind}/{name}/")
            }
            ids = own["ids"]
            for attr, form in about["attributes"].items():
                found[f"{name}.{attr}"] = in_order(own[f"attrs/{attr}"], ids)
                found[f"{name}.{attr}.form"] = form
            if kind == "edges":
                nodes = parts[f"nodes/{about['target']}/ids"]
                targets = [
                    np.repeat(a, np.diff(b)) for a, b in zip(nodes, own["offsets"], strict=True)
                ]
                found[f"{name}.edge_index"] = [
                    in_order(own["sources"], ids),
                    in_order(targets, ids),
                ]
                continue
            found[f"{name}.owners"] = in_order(
                [np.full(len(each), p) for p, each in enumerate(ids)], ids
            )
            for each in about["sets"]:
                found[f"{name}.{each}_idx"] = in_order(
                    own[f"sets/{each}/ids"], own[f"sets/{each}/positions"]
                )
            if about["has_keys"]:
                keys = [
                    np.array(text.tobytes().decode().split("\0")[:-1], str)
                    for text in own["keys/text"]
                ]
                found[f"{name}.keys"] = in_order(keys, ids)
    return found
