"""Learning curves with intervals, a panel for each."""

import math
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dsi.pipeline.reporting.specs import BandSpec
from dsi.pipeline.reporting.styles import style_of
from dsi.pipeline.statistics import over_episodes, over_seeds

_COLUMNS = 4


def band(files: Sequence[Path]) -> pd.DataFrame:
    """An estimate for each step: over seeds or, with one file, over its games."""
    games = pd.concat([pd.read_csv(path).assign(seed=seed) for seed, path in enumerate(files)])
    estimates = {
        step: over_seeds(rows.groupby("seed")["score"].mean().tolist())
        if len(files) > 1
        else over_episodes(rows["score"].to_numpy())
        for step, rows in games.groupby("step")
    }
    return pd.DataFrame(list(estimates.values()), list(estimates))


def draw_bands(spec: BandSpec) -> Figure:
    bands = {label: band(files) for label, files in spec.curves.items()}
    columns = min(len(bands), _COLUMNS)
    rows = math.ceil(len(bands) / columns)
    figure = Figure(figsize=(max(3 * columns, 7), 2.6 * rows + 0.8), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flatten()
    for axes, (label, own) in zip(panels, bands.items(), strict=False):
        for other in bands.values():
            axes.plot(other["value"], color="0.8", linewidth=1)
        colour = style_of(label).colour
        axes.fill_between(own.index, own["low"], own["high"], color=colour, alpha=0.2, lw=0)
        axes.plot(own["value"], color=colour, marker="o", markersize=3)
        axes.set_title(label, fontsize=10)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.tick_params(labelbottom=True)  # the panel below may be missing
        axes.spines[["top", "right"]].set_visible(False)
    for unused in panels[len(bands) :]:
        unused.set_axis_off()
    figure.supxlabel(spec.x_label, fontsize=10)
    figure.supylabel(spec.y_label, fontsize=10)
    return figure
