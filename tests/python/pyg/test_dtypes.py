"""float8 and dates, as PyTorch and PyG's loaders see them."""

import numpy as np
import torch
from torch_geometric.data import Data

import rankhop
from rankhop.pyg import LinkNeighborLoader, NeighborLoader


def test_float8_equals_torch_s(world, write):
    halves = torch.arange(-(2**15), 2**15).to(torch.int16).view(torch.float16).float()
    x = halves.where(halves.abs() <= 464, torch.nan).reshape(-1, 16)
    x = torch.cat([x, x.nextafter(torch.zeros(1)), x.clamp(-460, 460).nextafter(2 * x)])
    data = Data(x=x, edge_index=torch.zeros(2, 1, dtype=torch.long))
    with rankhop.open(write("float8", data, cast={"x": "float8_e4m3fn"}), world) as graph:
        for dtype in (torch.float32, torch.bfloat16):
            for batch in NeighborLoader(graph, [1], batch_size=4096, attrs={"x": dtype}):
                wanted = x[batch.n_id].to(torch.float8_e4m3fn).to(dtype)
                torch.testing.assert_close(batch.x, wanted, rtol=0, atol=0, equal_nan=True)


def test_loaders_take_dates(world, write):
    days = np.array(["2020-01-01", "2020-01-05", "2020-01-09"], "M8[D]")
    data = Data(edge_index=torch.tensor([[1, 2, 3], [0, 0, 0]]), num_nodes=4)
    data.edge_time = days.astype("M8[us]")
    ids, dates = torch.zeros(world.size, dtype=torch.long), days[1:2].repeat(world.size)
    options = {"time_attr": "edge_time", "time_window": np.timedelta64(3, "D")}
    with rankhop.open(write("dates", data), world) as graph:
        (batch,) = NeighborLoader(graph, [-1], ids, input_time=dates, **options)
        assert batch.e_id.tolist() == [1] and batch.seed_time == batch.edge_time
        links = torch.stack([ids + 1, ids])
        (batch,) = LinkNeighborLoader(graph, [-1], links, edge_label_time=dates, **options)
        assert batch.e_id.tolist() == [1] and batch.edge_label_time == batch.edge_time
