"""One measure of a table, drawn against its last label."""

import numpy as np
from matplotlib.figure import Figure

from dsi.reporting.figures import COLOURS
from dsi.reporting.specs import TrendSpec
from dsi.reporting.summary import summarise

_MARKERS = "os^Dv"


def draw_trend(spec: TrendSpec) -> Figure:
    numbers = summarise(spec.table)
    series, *_, along = spec.table.label_headings
    lines = numbers[numbers["metric"] == spec.metric].groupby(series, sort=False)
    ticks = np.sort(numbers[along].astype(float).unique())
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for index, (label, points) in enumerate(lines):
        nudge = 1.02 ** (index - (len(lines) - 1) / 2)  # keeps the intervals apart
        x, colour = points[along].astype(float) * nudge, COLOURS[index % len(COLOURS)]
        axes.vlines(x, points["low"], points["high"], color=colour, alpha=0.4, linewidth=1)
        axes.plot(
            x, points["mean"], color=colour, marker=_MARKERS[index % len(_MARKERS)], label=label
        )
    axes.axhline(0, color="0.8", linewidth=1, zorder=0)
    axes.set(xscale="log", xlabel=spec.x_label, ylabel=spec.y_label)
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure
