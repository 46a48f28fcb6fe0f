"""Each kind of figure, as PNG and PDF, and as a section of the report."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from dsi.episodes.record import Array, Episode
from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.reporting.numbers import summarise
from dsi.pipeline.reporting.page import Section
from dsi.pipeline.reporting.specs import (
    AnyFigure,
    BandSpec,
    CurveSpec,
    LeaderboardSpec,
    StripSpec,
    TrendSpec,
)
from dsi.pipeline.reporting.styles import MARKERS, OURS, style_of
from dsi.pipeline.statistics import over_episodes, over_seeds
from dsi.runtime.files import atomic_output

# Of the strips.
_WIDTH_INCHES = 13.0
_SCORE_ROW_INCHES = 0.42
_MAX_STRIP_PIXELS = 1400
_LOWEST_TOP = 0.05  # each row has a scale of its own, but a collapsed mask's noise stays small
_SHADES = ("#f5c77e", "#d9c2f0")

# Learning curves are of policies, so they keep clear of the methods' colours.
_COLOURS = ("#332288", "#88ccee", "#117733", "#ddcc77", "#882255", "#aa4499", "#44aa99")
_COLUMNS = 4  # of panels


def write_figure(spec: AnyFigure, png: Path, pdf: Path, section: Path) -> None:
    match spec:
        case StripSpec():
            figure = draw_strips(spec)
        case CurveSpec():
            figure = draw_curves(spec)
        case BandSpec():
            figure = draw_bands(spec)
        case TrendSpec():
            figure = draw_trend(spec)
        case LeaderboardSpec():
            figure = draw_leaderboard(spec)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with atomic_output(png) as scratch:
        figure.savefig(scratch, format="png", dpi=130)
    with atomic_output(pdf) as scratch:
        figure.savefig(scratch, format="pdf", dpi=200, metadata={"CreationDate": None})
    Section(caption=spec.caption).write(section)


def draw_strips(spec: StripSpec) -> Figure:
    """Frames in a row, above each method's scores."""
    with EpisodeStore(spec.episodes) as store:
        scores = {label: read_scores(path, store) for label, path in spec.scores.items()}
        chosen = _first_with_outcomes(store, spec.outcomes)
        episodes = [store[index] for index in chosen]
    heights = [_strip_inches(each) + _SCORE_ROW_INCHES * len(scores) + 0.9 for each in episodes]
    figure = Figure(figsize=(_WIDTH_INCHES, sum(heights) + 0.3), layout="constrained")
    panels = figure.subfigures(len(chosen), squeeze=False, height_ratios=heights)[:, 0]
    for panel, index, episode in zip(panels, chosen, episodes, strict=True):
        _draw_episode(panel, episode, {label: scores[label][index] for label in scores}, spec.marks)
    if spec.marks:
        shades = zip(_SHADES, spec.marks.values(), strict=False)
        handles = [Patch(color=shade, label=name) for shade, name in shades]
        figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return figure


def _first_with_outcomes(store: EpisodeStore, outcomes: tuple[str, ...]) -> list[int]:
    """The first that fit, not the best-looking. An outcome that never occurs is left out."""
    kinds = [
        ("rewarded" if each > 0 else "unrewarded") if isinstance(each, float) else each
        for each in store.outcomes
    ]
    chosen: list[int] = []
    for wanted in outcomes:
        fitting = [i for i, kind in enumerate(kinds) if kind == wanted and i not in chosen]
        chosen += fitting[:1]
    return chosen or [0]


def _draw_episode(
    panel: SubFigure, episode: Episode, scores: dict[str, Array], marks: dict[str, str]
) -> None:
    ratios = [_strip_inches(episode)] + [0.75 * _SCORE_ROW_INCHES] * len(scores)
    strip, *rows = panel.subplots(len(ratios), sharex=True, height_ratios=ratios)
    stride = _draw_frames(strip, episode.observations)
    outcome = episode.outcome
    title = f"Episode {episode.name}: " + (
        f"return {outcome:.4g}" if isinstance(outcome, float) else f"{outcome}"
    )
    title += f" (one frame in {stride} shown)" if stride > 1 else ""
    strip.set_title(title, loc="left", fontsize=10)
    for axes, (label, values) in zip(rows, scores.items(), strict=True):
        for shade, name in zip(_SHADES, marks, strict=False):
            for step in np.flatnonzero(episode.truth[name]):
                axes.axvspan(step - 0.5, step + 0.5, color=shade, linewidth=0, zorder=0)
        axes.bar(np.arange(len(values)), values, width=0.75, color=style_of(label).colour)
        top = math.ceil(max(values.max(), _LOWEST_TOP) / _LOWEST_TOP) * _LOWEST_TOP
        axes.set(ylim=(0, 1.05 * top), xlim=(-0.5, len(values) - 0.5))
        axes.set_yticks([0, top], ["0", f"{top:g}"])
        axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
        axes.tick_params(labelsize=8)
    rows[-1].set_xlabel("step", fontsize=9)


def _stride(frames: Array) -> int:
    stride: int = math.ceil(len(frames) * frames.shape[2] / _MAX_STRIP_PIXELS)
    return stride


def _strip_inches(episode: Episode) -> float:
    """The height at which frames that fill the plot's width are about square."""
    return 0.87 * _WIDTH_INCHES * _stride(episode.observations) / len(episode)


def _draw_frames(axes: Axes, frames: Array) -> int:
    """Draw every frame above its step, or as many as stay legible; return the stride."""
    stride = _stride(frames)
    shown = frames[stride // 2 :: stride]
    framed = np.pad(shown, ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=255)
    extent = (-0.5, len(shown) * stride - 0.5, 0, stride)
    # The square root brightens grey frames, in which Pong's paddles are dim.
    axes.imshow(np.hstack(list(framed)), "gray", PowerNorm(0.5), aspect="auto", extent=extent)
    axes.set_axis_off()
    return stride


def draw_curves(spec: CurveSpec) -> Figure:
    """Learning curves."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(
        color=_COLOURS * 2, linestyle=["-"] * len(_COLOURS) + ["--"] * len(_COLOURS)
    )
    for label, path in spec.curves.items():
        games = pd.read_csv(path, dtype=float)
        mean = games["score"].rolling(spec.smoothing, min_periods=1).mean()
        axes.plot(
            games["step"], mean, label=label, marker="o", markersize=3, markevery=slice(-1, None)
        )
    axes.set(xlabel="training steps", ylabel=f"score, mean of the last {spec.smoothing} games")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(color="0.9")
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    return figure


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
    """Learning curves with intervals, a panel for each."""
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
    for unused in panels[len(bands) :]:
        unused.set_axis_off()
    figure.supxlabel(spec.x_label, fontsize=10)
    figure.supylabel(spec.y_label, fontsize=10)
    return figure


def draw_trend(spec: TrendSpec) -> Figure:
    """One measure of a table against its last label, with a panel for each kind of method."""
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
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), frameon=False, fontsize=9)
    panels[0].set_ylabel(spec.y_label)
    return figure


def draw_leaderboard(spec: LeaderboardSpec) -> Figure:
    """A panel for each contest of a table, with a dot and an interval for each method."""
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
