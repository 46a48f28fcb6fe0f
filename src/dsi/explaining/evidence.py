"""Scores each episode with models that never saw it, and measures what the checks need."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.explaining.attribution import signal_names
from dsi.explaining.members import Members
from dsi.explaining.moments import moment_steps, reach_of
from dsi.runtime.progress import progress

_ENDING_SHARE, _SHORTEST_ENDING = 0.1, 3
_MOST_NAMED, _CLEAR_CORRELATION = 3, 3.5  # the second in standard errors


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
    way_at_the_top: float = 0.0
    """How much nearer to the outcome the forecast is just after the top step than before it."""


@dataclass(frozen=True)
class Evidence:
    episodes: EpisodeStore
    data: DataSummary
    scores: list[StepScores]
    measures: list[Measures]
    targets: Array
    """As `DataSummary.rows` gives them."""

    def column(self, name: str) -> Array:
        return np.array([getattr(each, name) for each in self.measures], float)

    def telling_at_the_start(self) -> list[str]:
        """The signals whose first values go most with the outcome; or else the cameras."""
        episodes, strengths = self.episodes, dict[str, float]()
        names = {k: v for k, v in signal_names(episodes).items() if k in episodes.stream_shapes}
        starts = [episodes.streams(n, 0, 2) for n in range(len(episodes) if names else 0)]
        for key, own in names.items():
            first, second = (np.array([each[key][n] for each in starts], float) for n in (0, -1))
            views = [first, second - first]
            views += [abs(each - np.median(each, 0)) for each in views]
            best = np.max([abs(_units(each).T @ _units(self.targets)) for each in views], (0, 2))
            strengths |= dict(zip(own, best * len(episodes) ** 0.5, strict=True))
        clear = [name for name in strengths if strengths[name] > _CLEAR_CORRELATION]
        cameras = [key for key, shape in episodes.stream_shapes.items() if len(shape) == 3]
        cameras = ["the picture"] if len(cameras) == 1 else cameras
        return sorted(clear, key=lambda name: -strengths[name])[:_MOST_NAMED] or cameras


def _units(columns: Array) -> Array:
    centred = columns - columns.mean(0)
    units: Array = centred / (np.linalg.norm(centred, axis=0) + 1e-300)
    return units


def gather_evidence(episodes: EpisodeStore, markers: Members, judges: Members) -> Evidence:
    """The marks are those of `markers`. The forecasts that judge them may be another method's."""
    data, reach = judges.ensemble.data, reach_of(episodes.lengths)
    targets, scores, measures = data.rows(episodes.outcomes), [], []
    by_time = _TimeBaseline(episodes.lengths, targets)
    for index in progress(range(len(episodes)), "scoring"):
        streams, models = episodes.streams(index), markers.out_of_fold(index)
        marks, each = models[0].score_together(models, streams, episodes.outcomes[index])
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
            measured = _with_gains(measured, reach, *errors)
        scores.append(marks)
        measures.append(measured)
    return Evidence(episodes, data, scores, measures, targets)


def _with_gains(
    measured: Measures, reach: int, errors: Array, by_time: Array, chance: Array
) -> Measures:
    steps, top = len(errors), measured.top
    ending = max(steps - max(round(_ENDING_SHARE * steps), min(_SHORTEST_ENDING, steps // 4), 1), 1)
    before, after = np.sqrt(errors[[max(top - reach, 0), min(top + reach, steps - 1)]])
    return measured._replace(
        chance_error=chance[0],
        gain_at_the_start=chance[0] - errors[:2][-1],
        gain_before_the_ending=chance[0] - errors[ending - 1],
        gain_at_the_end=chance[0] - errors[-1],
        gain_over_time=(by_time - errors)[:ending].mean(),
        way_at_the_top=before - after,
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
