"""One measure of a table, drawn against its last label, with a panel for each kind of method."""

import numpy as np
from matplotlib.figure import Figure

from dsi.pipeline.reporting.specs import TrendSpec
from dsi.pipeline.reporting.styles import MARKERS, style_of
from dsi.pipeline.reporting.summary import summarise


def draw_trend(spec: TrendSpec) -> Figure:
    numbers = summarise(spec.table)
    series, *_, along = spec.table.label_headings
    numbers["x"] = numbers[along].astype(float)
    chosen = numbers[numbers["metric"] == spec.metric].sort_values("x", kind="stable")
    lines = {str(label): points for label, points in chosen.groupby(series, sort=False)}
    families = [each for each in MARKERS if any(style_of(x).family == each for x in lines)]
    figure = Figure(figsize=(1 + 3 * len(families), 5.2), layout="constrained")
    panels = figure.subplots(1, len(families), sharey=True, squeeze=False)[0]
    ticks = np.sort(numbers["x"].unique())
    for axes, family in zip(panels, families, strict=True):
        for points in lines.values():
            axes.plot(points["x"], points["mean"], color="0.9", linewidth=1, zorder=0)
        own = [label for label in lines if style_of(label).family == family]
        for index, label in enumerate(own):
            points, colour = lines[label], style_of(label).colour
            x = points["x"] * 1.04 ** (index - (len(own) - 1) / 2)  # keeps the intervals apart
            axes.vlines(x, points["low"], points["high"], color=colour, alpha=0.5, linewidth=1)
            axes.plot(x, points["mean"], color=colour, marker=MARKERS[family], ms=5, label=label)
        axes.set(xscale="log", xlabel=spec.x_label)
        axes.set_title(family, fontsize=10)
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False, fontsize=9)
    panels[0].set_ylabel(spec.y_label)
    return figure
