"""Scores each episode with models that never saw it, and measures what the checks need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.explaining.members import Members
from dsi.explaining.moments import moment_steps, reach_of
from dsi.runtime.progress import progress

_STRETCH_SHARE, _SHORTEST_STRETCH = 0.1, 3
_ENDING_SHARE, _MOST_ENDINGS = 0.2, 1000


class Measures(NamedTuple):
    """Of one episode. A gain is chance's squared error less a forecast's."""

    top: int
    is_marked: bool
    """Whether it has a moment."""
    spread: float
    agreement: float
    """The share of pairs of seeds whose top steps are the same moment."""
    chance_error: float = 0.0
    gain_at_the_start: float = 0.0
    gain_before_the_ending: float = 0.0
    gain_at_the_end: float = 0.0
    gain_over_time: float = 0.0
    """Up to the ending, over a forecast that knows only how long the episode has lasted."""
    gain_at_the_top: float = 0.0
    """How much less the forecast errs shortly after the top step than shortly before it."""
    gain_elsewhere: float = 0.0
    """The same, averaged over all steps."""
    turn: float = 0.0
    """The forecast's at the top step, in standard deviations of the outcome."""


@dataclass(frozen=True)
class Evidence:
    data: DataSummary
    scores: list[StepScores]
    measures: list[Measures]
    targets: Array
    """As `DataSummary.rows` gives them."""
    lengths: Array
    told_by_endings: Callable[[], float]
    """Calls `_told_by_endings`, which is slow and seldom needed."""

    def column(self, name: str) -> Array:
        return np.array([getattr(each, name) for each in self.measures], float)


def gather_evidence(episodes: EpisodeStore, markers: Members, judges: Members) -> Evidence:
    """The marks are those of `markers`. The forecasts that judge them may be another method's."""
    data, reach = judges.ensemble.data, reach_of(episodes.lengths)
    targets, scores, measures = data.rows(episodes.outcomes), [], []
    by_time, last_forecasts = _TimeBaseline(episodes.lengths, targets), []
    for index in progress(range(len(episodes)), "scoring"):
        streams, models = episodes.streams(index), markers.out_of_fold(index)
        marks, each = models[0].score_together(models, streams)
        judged = marks
        if judges is not markers:
            models = judges.out_of_fold(index)
            judged = models[0].score_together(models, streams)[0]
        pairs = combinations([one.score.argmax() for one in each], 2)
        measured = Measures(
            top=int(marks.score.argmax()),
            is_marked=bool(moment_steps(marks.score, reach)),
            spread=float(marks.score.std()),
            agreement=float(np.mean([abs(a - b) <= reach for a, b in pairs])),
        )
        if judged.prediction is not None:
            forecasts = data.forecasts(judged), by_time.without(index), targets.mean(0)[None]
            errors = (np.square(each - targets[index]).sum(1) for each in forecasts)
            last_forecasts.append(forecasts[0][-1])
            at_the_top = float(judged.score[measured.top])
            measured = _with_gains(measured, reach, *errors)
            measured = measured._replace(turn=at_the_top / (1 - at_the_top))
        scores.append(marks)
        measures.append(measured)
    endings = partial(_told_by_endings, episodes, judges, targets, np.array(last_forecasts))
    return Evidence(data, scores, measures, targets, episodes.lengths, endings)


def _told_by_endings(
    episodes: EpisodeStore, judges: Members, targets: Array, last_forecasts: Array
) -> float:
    """The covariance of outcomes and last forecasts at equal lengths, in standard errors.

    Lengths are made equal in two ways, and the better counts: by cutting all episodes to the same
    ending, and by comparing each with the next longer one.
    """
    steps = max(round(_ENDING_SHARE * float(episodes.lengths.mean())), 2)
    indices, cut = np.flatnonzero(episodes.lengths >= steps)[:_MOST_ENDINGS], []
    indices = indices[np.argsort(episodes.lengths[indices])]
    for index in indices.tolist():
        model, stop = judges.out_of_fold(index)[0], int(episodes.lengths[index])
        cut.append(model.data.forecasts(model.score(episodes.streams(index, stop - steps)))[-1])
    by_cutting = (np.array(cut) - np.mean(cut, 0)) * (targets[indices] - targets[indices].mean(0))
    by_pairs = np.diff(last_forecasts[indices], axis=0) * np.diff(targets[indices], axis=0)
    products = by_cutting.sum(1), by_pairs.sum(1)
    return float(max(each.sum() / (np.linalg.norm(each) or 1) for each in products))


def stretch_length(steps: int) -> int:
    """Of an episode's start, and of its ending."""
    return max(round(_STRETCH_SHARE * steps), min(_SHORTEST_STRETCH, steps // 4), 1)


def _with_gains(
    measured: Measures, reach: int, errors: Array, by_time: Array, chance: Array
) -> Measures:
    steps = np.arange(len(errors))
    ending = max(len(errors) - stretch_length(len(errors)), 1)
    before = np.append(chance, errors)[np.maximum(steps - reach, 0)]
    gains = before - errors[np.minimum(steps + reach, steps[-1])]
    return measured._replace(
        chance_error=chance[0],
        gain_at_the_start=chance[0] - errors[:2][-1],
        gain_before_the_ending=chance[0] - errors[ending - 1],
        gain_at_the_end=chance[0] - errors[-1],
        gain_over_time=(by_time - errors)[:ending].mean(),
        gain_at_the_top=gains[measured.top],
        gain_elsewhere=gains.mean(),
    )


class _TimeBaseline:
    """At each step, the mean outcome of the episodes that last at least that long."""

    def __init__(self, lengths: Array, targets: Array) -> None:
        self.lengths, self.targets = lengths, targets
        self.ordered = np.sort(lengths)
        self.sums = targets[np.argsort(lengths, kind="stable")][::-1].cumsum(0)[::-1]

    def without(self, episode: int) -> Array:
        """The mean of all episodes counts as one more, for the steps that no other reaches."""
        first = np.searchsorted(self.ordered, np.arange(self.lengths[episode]), "right")
        sums = self.sums[first] - self.targets[episode] + self.sums[0] / len(self.lengths)
        means: Array = sums / (len(self.lengths) - first)[:, None]
        return means
