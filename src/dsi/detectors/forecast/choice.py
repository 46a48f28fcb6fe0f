"""Chooses between the stepwise and the recurrent design, on held-out episodes."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from dsi.detectors.base import Detector
from dsi.detectors.data import explained_by_length
from dsi.detectors.forecast.foresight import SHORT_ENDING, SOME_FORESIGHT, before_the_ending
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore

log = logging.getLogger(__name__)

_MOST_BY_LENGTH = 0.7  # a share of the outcome's variance
_MUCH_BETTER = 0.8  # a ratio of errors


def prefers_recurrent(
    stepwise: Sequence[Detector[Any]],
    recurrent: Sequence[Detector[Any]],
    episodes: EpisodeStore,
    compared: Array,
) -> bool:
    """Both give each episode's held-out detector. It also sets the recurrent ones' `ending`.

    The recurrent design remembers more, and stays unless it errs more by a standard error. But it
    places a late cause poorly, so where episodes end soon after theirs, it must be much better.
    """
    targets = stepwise[0].data.rows(episodes.outcomes)
    errors = np.array(
        [
            [_errors(each[n], episodes, n, targets[n]) for n in compared.tolist()]
            for each in (stepwise, recurrent)
        ]
    )
    (of_stepwise, of_recurrent), early = errors.mean(1).T
    foresight = 1 - early.min() / targets.var(0).sum()
    log.info("held-out error: stepwise %.4f, recurrent %.4f", of_stepwise, of_recurrent)
    by_length = explained_by_length(episodes.lengths, targets)
    if foresight >= SOME_FORESIGHT and by_length <= _MOST_BY_LENGTH:
        excess = errors[1, :, 0] - errors[0, :, 0]
        return bool(excess.mean() <= excess.std() / np.sqrt(len(excess)))
    for each in set(recurrent):
        if each.settings.ending is None:
            each.change_scoring({"ending": SHORT_ENDING})
    return bool(of_recurrent < _MUCH_BETTER * of_stepwise)


def _errors(detector: Detector[Any], episodes: EpisodeStore, index: int, target: Array) -> Array:
    """The squared error over the whole episode, and just before its ending."""
    forecasts = detector.data.forecasts(detector.score(episodes.streams(index)))
    errors = np.square(forecasts - target).sum(1)
    return np.array([errors.mean(), before_the_ending(errors)])
