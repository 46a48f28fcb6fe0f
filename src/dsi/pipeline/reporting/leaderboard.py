"""A panel for each contest of a table, with a dot and an interval for each method."""

import math

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dsi.pipeline.reporting.specs import LeaderboardSpec
from dsi.pipeline.reporting.styles import MARKERS, OURS, style_of
from dsi.pipeline.reporting.summary import summarise

_COLUMNS = 4


def draw_leaderboard(spec: LeaderboardSpec) -> Figure:
    table, numbers = spec.table, summarise(spec.table)
    *contest, method = table.label_headings
    contests = numbers[numbers["metric"] == table.best_first].groupby(contest, sort=False)
    measures = {row.labels[:-1]: row.instead[table.best_first or ""] for row in table.rows}
    columns = min(len(contests), _COLUMNS)
    rows = math.ceil(len(contests) / columns)
    inches = 0.17 * contests.size().max() + 0.9
    figure = Figure(figsize=(3.5 * columns, inches * rows + 0.4), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).flatten()
    for axes, (labels, lines) in zip(panels, contests, strict=False):
        names, title = lines[method].tolist(), tuple(map(str, labels))
        styles = list(map(style_of, names))
        for name, mean, (_, colour, family) in zip(names, lines["mean"], styles, strict=True):
            axes.plot([mean], [name], MARKERS[family], ms=4.5, color=colour, clip_on=False)
        colours = [each.colour for each in styles]
        axes.hlines(range(len(names)), lines["low"], lines["high"], color=colours, linewidth=1)
        axes.set_ylim(len(names) - 0.5, -0.5)
        if measures[title].lower_is_better:
            axes.invert_xaxis()
        elif measures[title].bounds[0] == 0:
            axes.set_xlim(0, 100)
        axes.set_title("\n".join(title), fontsize=9, loc="right")
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    for unused in panels[len(contests) :]:
        unused.set_axis_off()
    figure.legend(
        handles=_legend(set(numbers[method])), loc="outside upper center", ncols=6, frameon=False
    )
    return figure


def _legend(names: set[str]) -> list[Line2D]:
    """Our detectors by their colours, and the other kinds of method by their markers."""
    styles = sorted(map(style_of, names))
    ours = [(each.name, each.colour, OURS) for each in styles if each.family == OURS]
    others = [(f, "0.4", f) for f in MARKERS if f != OURS and any(s.family == f for s in styles)]
    return [Line2D([], [], ls="", marker=MARKERS[f], color=c, label=n) for n, c, f in ours + others]
