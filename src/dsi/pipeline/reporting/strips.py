"""Frame strips with scores."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from dsi.episodes.record import Array, Episode
from dsi.episodes.scores import read_scores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.reporting.specs import StripSpec
from dsi.pipeline.reporting.styles import style_of

_WIDTH_INCHES = 13.0
_SCORE_ROW_INCHES = 0.42
_MAX_STRIP_PIXELS = 1400
_LOWEST_TOP = 0.05  # each row has a scale of its own, but a collapsed mask's noise stays small
_SHADES = ("#f5c77e", "#d9c2f0")


def draw_strips(spec: StripSpec) -> Figure:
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
        axes.spines[["top", "right"]].set_visible(False)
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
