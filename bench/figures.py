"""The figures that the sections have kept, and their medians, spreads and ratios."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

Figure = dict[str, Any]


class Section:
    def __init__(self, figures: list[Figure]) -> None:
        self.figures = figures
        self.rows = list(dict.fromkeys(figure["row"] for figure in figures))

    def runs(self, row: str, contender: str) -> list[Figure]:
        """In the order of the rounds."""
        return [f for f in self.figures if (f["row"], f["contender"]) == (row, contender)]

    def values(self, row: str, contender: str, field: str) -> list[float]:
        return [figure[field] for figure in self.runs(row, contender)]

    def ratios(self, row: str, contender: str, baseline: str) -> list[float]:
        """How many times faster the contender was, round by round."""
        pairs = zip(self.runs(row, contender), self.runs(row, baseline), strict=False)
        return [speed(ours) / speed(theirs) for ours, theirs in pairs]


class Results(dict[str, Section]):
    def __init__(self, folder: Path) -> None:
        for path in folder.glob("*.jsonl"):
            self[path.stem] = Section([json.loads(line) for line in path.read_text().splitlines()])


def speed(figure: Figure) -> float:
    """Loaders are compared by their rate, and the rest by their median time."""
    return float(figure.get("seeds_per_s") or 1 / figure["median_ms"])


def digits(value: float) -> str:
    """To three significant digits, and never with an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:.10f}".rstrip("0").rstrip(".")


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median, and the range where there are several values."""
    if not values:
        return ""
    span = f" ({digits(min(values))}-{digits(max(values))})" if len(values) > 1 else ""
    return f"{digits(median(values))}{unit}{span}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))
