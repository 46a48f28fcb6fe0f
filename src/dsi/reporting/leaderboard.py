"""A panel for each contest of a table, with a dot and an interval for each method."""

import math

from matplotlib.figure import Figure

from dsi.reporting.figures import COLOURS
from dsi.reporting.specs import LeaderboardSpec
from dsi.reporting.summary import summarise

_COLUMNS = 4


def draw_leaderboard(spec: LeaderboardSpec) -> Figure:
    table, numbers = spec.table, summarise(spec.table)
    *contest, method = table.label_headings
    contests = numbers[numbers["metric"] == table.best_first].groupby(contest, sort=False)
    measures = {row.labels[:-1]: row.instead[table.best_first or ""] for row in table.rows}
    columns = min(len(contests), _COLUMNS)
    rows = math.ceil(len(contests) / columns)
    inches = 0.17 * contests.size().max() + 0.9
    figure = Figure(figsize=(3.5 * columns, inches * rows), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).flatten()
    for axes, (labels, lines) in zip(panels, contests, strict=False):
        names, title = lines[method].tolist(), tuple(map(str, labels))
        colours = [_colour(name, spec) for name in names]
        axes.scatter(lines["mean"], names, s=18, color=colours, clip_on=False, zorder=3)
        axes.hlines(range(len(names)), lines["low"], lines["high"], color=colours, linewidth=1)
        axes.set_ylim(len(names) - 0.5, -0.5)
        if measures[title].lower_is_better:
            axes.invert_xaxis()
        elif measures[title].bounds[0] == 0:
            axes.set_xlim(0, 100)
        axes.set_title("\n".join(title), fontsize=8)
        axes.tick_params(labelsize=7.5)
        axes.spines[["top", "right"]].set_visible(False)
    for unused in panels[len(contests) :]:
        unused.set_axis_off()
    return figure


def _colour(method: str, spec: LeaderboardSpec) -> str:
    if method == spec.highlighted:
        return COLOURS[1]
    return COLOURS[0] if method in spec.detectors else COLOURS[-1]
