"""Write a starting corpus for each fuzz target under the current folder."""

import io
from pathlib import Path

import numpy as np

TEXTS = [
    "source,target,w,time\n0,1,0.5,2024-01-15 10:30:00.25+01:00\n1,2,NaN,2024-02-20T00:00:05Z\n",
    "# Graph\r\n# FromNodeId\tToNodeId\r\n1\t3\r\n1\t6\r\n",
    "0 1 1e-3 true\n\n1 2 2.5 false # note\r2 0 -inf TRUE",
    '\ufeffTitle;;\n;u;v;w\n0;"a ""b""";c|d;1.234,5\n1;"x\ny";é;7\n;;;\n',
    "sep=;\nid;when;label\n2;31/01/2024 1:05 PM;b\n0;15 Jan 2024;a\n1;Mon Jan 15 10:30:00 2024;\n",
    ",0,1\n0,1.0,007\n1,2.0,9007199254740993\n",
    "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n2 1 0.5\n3 3 1e2\n",
    "%%MatrixMarket matrix coordinate integer skew-symmetric\n2 2 1\n2 1 7\n",
    "%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 3\n2 1\n",
    "%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n",
]


def npy(array, version):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def write(target, seeds):
    folder = Path(f"{target}-corpus")
    folder.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        for way in range(10):
            (folder / f"seed-{number}-{way}").write_bytes(seed + bytes([way]))


edges = np.array([[0, 1, 2], [1, 2, 0]])
matrix = {"shape": np.array([3, 3]), "data": np.float32([1, 2, 3])}
write("text", [text.encode() for text in TEXTS] + [TEXTS[1].encode("utf-16")])
write(
    "arrays",
    [
        npy(edges, (1, 0)),
        npy(edges.astype(">u2").T, (2, 0)),
        npy(np.asfortranarray(np.ones((2, 3, 2), "f2")), (3, 0)),
        npy(np.array([True, False]), (1, 0)),
        npz(edge_index=edges, x=np.ones(3), train_mask=np.ones(3, bool), num_nodes=3),
        npz(**{"a__r__b.edge_index": edges, "a.val_idx": edges[0]}),
        npz(format=b"csr", indptr=np.arange(4), indices=edges[1], **matrix),
        npz(format="coo", row=edges[0], col=edges[1], **matrix),
    ],
)
