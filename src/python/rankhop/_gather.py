"""Putting the ranks' outputs for a pass over a loader back in the order of its seeds."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import Array, bfloat16, is_tensor, to_array

#: What one rank contributes: its seeds' positions, their rows, and the rows of its negatives.
Share = tuple[list[Array], list[Array], list[Array]]


class Delivered:
    """The seeds of each batch of a pass."""

    def __init__(self) -> None:
        self._batches: list[tuple[Array, int]] = []

    def __len__(self) -> int:
        return len(self._batches)

    def add(self, fields: dict[str, Any]) -> None:
        """Note a batch, given the fields of its seed type."""
        positions = fields["input_id"].copy()
        links = fields.get("edge_label_index")
        self._batches.append((positions, len(positions) if links is None else links.shape[1]))

    def split(self, outputs: Sequence[Any]) -> Share:
        if len(outputs) != len(self._batches):
            raise ValueError(
                f"gather needs an output for each of the pass's {len(self._batches)} batches, "
                f"empty ones too, but got {len(outputs)}"
            )
        share: Share = ([], [], [])
        for step, (positions, links) in enumerate(self._batches):
            rows, seeds = to_array(outputs[step]), len(positions)
            if rows.shape[:1] not in ((seeds,), (links,)):
                counts = f"{seeds} seeds" + (f" and {links - seeds} negatives" * (links > seeds))
                raise ValueError(f"batch {step} has {counts}, but an output of shape {rows.shape}")
            for arrays, array in zip(share, (positions, rows[:seeds], rows[seeds:]), strict=True):
                if len(array):
                    arrays.append(array)
        if 0 < len(share[2]) < sum(links > len(seeds) for seeds, links in self._batches):
            raise ValueError("some outputs have rows for the negatives, and others do not")
        return share


def has_each_seed_once(shares: Sequence[Share], counts: Sequence[Any], by_rank: bool) -> bool:
    """counts has the number of seeds that each rank was given, or None if that is unknown."""
    groups = [[share] for share in shares] if by_rank else [list(shares)]
    for group, count in zip(groups, counts, strict=False):
        positions = np.concatenate([[], *(each for share in group for each in share[0])])
        if not len(np.unique(positions)) == len(positions) == count:
            return False
    return True


def merge(shares: Sequence[Share], by_rank: bool, outputs: Sequence[Any]) -> Any:
    """The seeds' rows in order and then the negatives', as a tensor if the outputs are tensors."""
    groups = [[share] for share in shares] if by_rank else [list(shares)]
    parts = []
    for group in groups:
        if positions := [each for share in group for each in share[0]]:
            rows = np.concatenate([each for share in group for each in share[1]])
            parts.append(rows[np.argsort(np.concatenate(positions))])
    parts += [each for share in shares for each in share[2]]
    if not parts:
        return outputs[0] if outputs else np.empty(0)
    merged = np.concatenate(parts)
    if not any(map(is_tensor, outputs)):
        return merged
    torch = sys.modules["torch"]
    if merged.dtype == bfloat16:
        return torch.from_numpy(merged.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(merged)
