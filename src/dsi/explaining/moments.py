"""An episode's few distinct turns."""

import csv
from collections.abc import Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.episodes.outcomes import class_name
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores, as_cell
from dsi.runtime.files import atomic_output

Effect = Literal["helped", "hurt", "differs"]

_MOST_MOMENTS = 5
_SMALLEST_SIZE = 0.12
_SMALLEST_SHARE = 0.5  # of the episode's strongest
_SMALLEST_TURN = 0.03  # of a probability, or in standard deviations of the return
_REACH_SHARE, _SHORTEST_REACH = 0.04, 1


class Moment(NamedTuple):
    step: int
    """The observation in which the turn first shows."""
    frame: int | None
    time: float | None
    size: float
    """Its score."""
    effect: Effect | None
    """`differs` where no outcome is known to be the better; None if no forecast turns there."""


def reach_of(lengths: Array) -> int:
    """Steps that lie no further apart than this count as the same moment."""
    return max(round(_REACH_SHARE * float(lengths.mean())), _SHORTEST_REACH)


def moment_steps(score: Array, reach: int) -> list[int]:
    """The peaks that stand out, the strongest first."""
    before, after = np.append(-np.inf, score[:-1]), np.append(score[1:], -np.inf)
    least = max(_SMALLEST_SIZE, _SMALLEST_SHARE * score.max())
    peaks = np.flatnonzero((score > before) & (score >= after) & (score >= least))
    steps: list[int] = []
    for peak in peaks[np.argsort(-score[peaks], kind="stable")].tolist() if np.ptp(score) else []:
        if len(steps) < _MOST_MOMENTS and all(abs(peak - each) > 2 * reach for each in steps):
            steps.append(peak)
    return steps


def moments_of(
    scores: StepScores,
    outcome: Outcome | None,
    origin: Mapping[str, Array],
    reach: int,
    data: DataSummary,
    blind: Array,
) -> list[Moment]:
    """`origin` has each step's `frame` and `time`, if known; `blind` is the mean of `data.rows`."""
    moments = [
        Moment(
            step,
            int(origin["frame"][step]) if "frame" in origin else None,
            float(origin["time"][step]) if "time" in origin else None,
            float(scores.score[step]),
            _effect(scores, step, reach, data, blind),
        )
        for step in moment_steps(scores.score, reach)
    ]
    if (
        outcome is None
        or (best := data.best) is None
        or data.rows([outcome])[0, best] >= blind[best]
    ):
        return moments
    return list(dropwhile(lambda each: each.effect == "helped", moments))  # none explains a failure


def turn_at(forecasts: Array, step: int, reach: int, blind: Array) -> Array:
    """The mean forecast just from `step` on, less that just before it."""
    before = forecasts[max(step - reach, 0) : step].mean(0) if step else blind
    turn: Array = forecasts[step : step + reach].mean(0) - before
    return turn


def forecast_turn(scores: StepScores, step: int, reach: int) -> Array:
    """For each class, or of the expected return. The `scores` must have a forecast."""
    forecasts = np.column_stack([*scores.chances.values()] or [np.asarray(scores.prediction)])
    return turn_at(forecasts, step, reach, forecasts[0])


def class_gaining(scores: StepScores, step: int, reach: int) -> str:
    return class_name(list(scores.chances)[forecast_turn(scores, step, reach).argmax()])


def effect_in_words(moment: Moment, scores: StepScores, reach: int) -> str | None:
    """Of several failures, one may have become less likely where another became likelier."""
    if moment.effect is None:
        return None if scores.prediction is None else "the forecast hardly moves"
    if len(scores.chances) > 2:
        return f"toward {class_gaining(scores, moment.step, reach)}"
    return moment.effect


def write_moments(path: Path, moments: Mapping[str, Sequence[Moment]]) -> None:
    with atomic_output(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["episode", *Moment._fields])
        writer.writerows([as_cell(name), *each] for name in moments for each in moments[name])


def _effect(
    scores: StepScores, step: int, reach: int, data: DataSummary, blind: Array
) -> Effect | None:
    if (best := data.best) is None or len(data.classes) == 1:
        return "differs"
    if scores.prediction is None:
        return None
    turn = turn_at(data.forecasts(scores), step, reach, blind)
    if np.abs(turn).max() < _SMALLEST_TURN:
        return None
    return "helped" if turn.argmax() == best and turn[best] > 0 else "hurt"
