"""The README's plot: each method's coverage, and the labels it needs for each of trueup's."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

METHODS = ["trueup", "glide-active", "glide-multi", "ppi_py", "truescore", "judgy", "humans-only"]
OURS, THEIRS = "#0b6e99", "#8a8f98"


def plot(cells: pd.DataFrame, peers: pd.DataFrame, path: Path) -> None:
    every = pd.concat([cells.assign(peer="trueup"), peers])
    every["saving"] = (every.error.to_numpy() / cells.error.reindex(every.index).to_numpy()) ** 2
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col", sharey="row", height_ratios=[7, 4])
    for target, (covers, needs) in zip(("rate", "cost"), grid, strict=True):
        runs = every.xs(target, level="target")
        methods = [method for method in METHODS if method in set(runs.peer)]
        for place, method in enumerate(methods):
            own, colour = runs[runs.peer == method], OURS if method == "trueup" else THEIRS
            covers.scatter(own.coverage, [place] * len(own), s=22, c=colour, alpha=0.6, lw=0)
            saving = np.exp(np.log(own.saving).mean())
            needs.bar_label(needs.barh(place, saving, 0.6, color=colour), fmt="%.1f×", padding=3)
        covers.axvline(0.95, color="black", lw=0.8, ls=":")
        covers.set_yticks(range(len(methods)), methods)
        covers.set_ylim(len(methods) - 0.5, -0.5)
        covers.set_ylabel(target.title(), weight="bold")
        needs.margins(x=0.2)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
    grid[0, 0].set_title("How often the 95% interval holds the truth", fontsize=11)
    grid[0, 1].set_title("Labels needed for the same error", fontsize=11)
    grid[1, 0].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    grid[1, 0].set_xlabel("One dot for each population and budget")
    grid[1, 1].set_xlabel("Geometric mean; trueup = 1")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=120)
