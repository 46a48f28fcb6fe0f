"""Scores each episode with models that never saw it, and measures what the checks need."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.detectors.ensemble import mean_scores
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.explaining.members import Members
from dsi.runtime.progress import progress

_STRETCH_SHARE = 0.1
_SHORTEST_STRETCH = 3


class Measures(NamedTuple):
    """Of one episode. An error is the squared distance of a forecast from the outcome."""

    final_error: float
    error_before_the_ending: float
    error_without_top: float
    """Averaged over the steps, so that a forecast that comes later is worse."""
    error_without_random: float
    agreement: float
    """The share of pairs of seeds whose top steps lie within a stretch of each other."""
    at_start: bool
    at_end: bool
    peak: float
    spread: float


@dataclass(frozen=True)
class Evidence:
    scores: list[StepScores]
    measures: list[Measures]
    targets: Array
    """(episode, output): the class as a row of 0 and 1, or the standardised return."""

    def column(self, name: str) -> Array:
        return np.array([getattr(each, name) for each in self.measures], float)


def gather_evidence(episodes: EpisodeStore, members: Members, seed: int) -> Evidence:
    data, rng = members.ensemble.data, np.random.default_rng(seed)
    targets = data.targets(episodes.outcomes)
    targets = np.eye(data.outputs)[targets] if data.classes else targets[:, None]
    scores, measures = [], []
    for index in progress(range(len(episodes)), "scoring"):
        models, observations = members.strangers_to(index), episodes.observations(index)
        each = [model.score(observations) for model in models]
        mean, steps = mean_scores(each), len(observations)
        top, span = int(mean.score.argmax()), stretch_length(steps)
        errors, unhidden = [], _errors(mean, targets[index], data)
        for centre in (top, int(rng.integers(steps))):
            hidden = hide(observations, centre, min(2 * span, steps))
            without = mean_scores([model.score(hidden) for model in models])
            errors.append(_errors(without, targets[index], data).mean())
        pairs = combinations([one.score.argmax() for one in each], 2)
        scores.append(mean)
        measures.append(
            Measures(
                final_error=unhidden[-1],
                error_before_the_ending=unhidden[max(steps - span - 1, 0)],
                error_without_top=errors[0],
                error_without_random=errors[1],
                agreement=float(np.mean([abs(a - b) < span for a, b in pairs])),
                at_start=top < span,
                at_end=top >= steps - span,
                peak=mean.score.max(),
                spread=mean.score.std(),
            )
        )
    return Evidence(scores, measures, targets)


def stretch_length(steps: int) -> int:
    return max(round(_STRETCH_SHARE * steps), min(_SHORTEST_STRETCH, steps // 5), 1)


def hide(observations: Array, centre: int, span: int) -> Array:
    """Freeze the stretch around `centre`. Unlike a black frame, that is nothing new to a model."""
    start = min(max(centre - span // 2, 0), len(observations) - span)
    hidden = observations.copy()
    hidden[start : start + span] = observations[start - 1 if start else min(span, len(hidden) - 1)]
    return hidden


def _errors(scores: StepScores, target: Array, data: DataSummary) -> Array:
    assert scores.prediction is not None
    forecasts = [*scores.chances.values()] or [
        (scores.prediction - data.return_mean) / data.return_std
    ]
    errors: Array = np.square(np.stack(forecasts, axis=1) - target).sum(1)
    return errors
