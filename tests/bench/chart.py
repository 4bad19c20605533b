"""A picture of the measured ratios beside their targets."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib import pyplot, ticker

from tests.bench.race import digits


def draw(speedups: Mapping[str, tuple[float, float]], file: Path) -> None:
    ratios, targets = zip(*speedups.values(), strict=True)
    figure, axes = pyplot.subplots(figsize=(9, 0.3 * len(speedups) + 1), layout="constrained")
    colours = ["#2a6fbb" if ratio >= target else "#d9822b" for ratio, target in speedups.values()]
    axes.barh(list(speedups), [ratio - 1 for ratio in ratios], left=1, color=colours, height=0.6)
    axes.scatter(targets, list(speedups), marker="|", s=180, color="black", label="target (orange: missed)", zorder=3)
    for row, (ratio, target) in enumerate(speedups.values()):
        axes.text(max(ratio, target, 1) * 1.08, row, f"{digits(ratio)}x", va="center", fontsize=9)
    axes.set_xscale("log")
    axes.set_xlim(0.5, 1.8 * max(*ratios, *targets))
    axes.set_xlabel("times as fast as plain Redis, with Lua or BITOP")
    axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}x"))
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(file, dpi=110)
