"""An alarm on the forecast, calibrated by split conformal prediction on held-out successes."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from dsi.detectors.valence import best_class
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class Alarm(Settings):
    false_alarms: float
    """The share of successes in which it may sound."""
    threshold: float
    """It sounds when the risk first exceeds this."""

    @classmethod
    def calibrated(cls, successes: Sequence[StepScores], false_alarms: float) -> Self:
        """It needs `fewest_successes` of them, each scored by models that did not train on it.

        A new success is as likely to take any rank among their n peak risks. So it exceeds the
        k-th highest with a probability of k / (n + 1).
        """
        peaks = sorted((float(risk_of(each).max()) for each in successes), reverse=True)
        rank = math.floor(round(false_alarms * (len(peaks) + 1), 9))
        return cls(false_alarms=false_alarms, threshold=peaks[rank - 1])

    def first_step(self, scores: StepScores) -> int | None:
        return next(iter(np.flatnonzero(risk_of(scores) > self.threshold).tolist()), None)


def fewest_successes(false_alarms: float) -> int:
    return math.ceil(round(1 / false_alarms, 9)) - 1


def risk_of(scores: StepScores) -> Array:
    """At each step, the probability of any class but the best."""
    classes = list(scores.chances)
    best = best_class(classes)
    assert best is not None
    risk: Array = 1 - scores.chances[classes[best]].astype(float)
    return risk
