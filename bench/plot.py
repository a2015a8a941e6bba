"""The plot of docs/performance.md: every contender's speed, in times DistDGL's."""

from pathlib import Path
from statistics import median

from figures import Results
from matplotlib.figure import Figure

BARS = {
    "PyG": ("PyG distributed", "#e69f00"),
    "DistDGL": ("DistDGL", "#cc79a7"),
    "rankhop": ("rankhop", "#0072b2"),
    "share=host": ("rankhop, share=host", "#56b4e9"),
    "limit": ("limit: a bare loop", "#bbbbbb"),
}


def draw(results: Results, path: Path) -> bool:
    """Return whether there was anything to draw."""
    sections = [results[name] for name in ("lookup", "loader") if name in results]
    panels = [(section, row) for section in sections for row in section.rows]
    if not panels:
        return False
    picture = Figure(figsize=(2 + 2.1 * len(panels), 2.7), layout="constrained")
    labels, colours = zip(*BARS.values(), strict=True)
    all_axes = picture.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (section, row) in zip(all_axes, panels, strict=True):
        runs = [section.ratios(row, contender, "DistDGL") for contender in BARS]
        middles = [median(ratios) for ratios in runs]
        below = [middle - min(ratios) for middle, ratios in zip(middles, runs, strict=True)]
        above = [max(ratios) - middle for middle, ratios in zip(middles, runs, strict=True)]
        bars = axes.barh(labels, middles, xerr=[below, above], color=colours)
        axes.bar_label(bars, [f"{middle:.1f}x" for middle in middles], padding=3)
        axes.set_title(row, fontsize=11)
        axes.set_xlim(0, 1.35 * max(map(max, runs)))
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    all_axes[0].invert_yaxis()
    picture.supxlabel(
        "Speed in times DistDGL's, on 2 ranks: the median and range of the rounds. "
        "Each panel has its own scale.",
        fontsize=10,
    )
    picture.savefig(path, dpi=110)
    return True
