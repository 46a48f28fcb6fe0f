"""A model's forecast of an episode that is still going on, and the alarm on it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from dsi.detectors.data import DataSummary
from dsi.detectors.inputs import Streams, step_inputs
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores
from dsi.episodes.thinning import extremes_at
from dsi.errors import DsiError
from dsi.runtime.device import reproducible
from dsi.settings import Settings

Follower = Callable[[Mapping[str, Array]], StepScores]
"""Given each step of one episode in turn, as streams of one row, it forecasts that step."""


class Alarm(Settings):
    """Calibrated by split conformal prediction on held-out successes."""

    success: Outcome
    """The risk is the probability of any other class."""
    false_alarms: float
    """The share of successes in which it may sound."""
    threshold: float
    """It sounds when the risk first exceeds this."""

    @classmethod
    def calibrated(
        cls, success: Outcome, successes: Sequence[StepScores], false_alarms: float
    ) -> Self:
        """It needs `fewest_successes` of them, each scored by models that did not train on it.

        A new success is as likely to take any rank among their n peak risks. So it exceeds the
        k-th highest with a probability of k / (n + 1).
        """
        peaks = sorted((float(_risk(each, success).max()) for each in successes), reverse=True)
        rank = math.floor(round(false_alarms * (len(peaks) + 1), 9))
        return cls(success=success, false_alarms=false_alarms, threshold=peaks[rank - 1])

    def first_step(self, scores: StepScores) -> int | None:
        return next(
            iter(np.flatnonzero(_risk(scores, self.success) > self.threshold).tolist()), None
        )


def fewest_successes(false_alarms: float) -> int:
    return math.ceil(round(1 / false_alarms, 9)) - 1


def _risk(scores: StepScores, success: Outcome) -> Array:
    risk: Array = 1 - scores.chances[success].astype(float)
    return risk


class Reading(NamedTuple):
    """What a model makes of the episode so far."""

    prediction: float
    chances: dict[Outcome, float]
    alarm: bool
    """Whether the alarm has sounded in this episode. Always False for a model without one."""


class Stream:
    """Made by `Detector.stream`. Call it with each observation of an episode in turn."""

    def __init__(
        self,
        follow: Callable[[], Follower],
        data: DataSummary,
        provenance: Mapping[str, Any],
        alarm: Alarm | None,
    ) -> None:
        self._follow, self._data, self._provenance, self._alarm = follow, data, provenance, alarm
        imported = provenance.get("import") or {}
        if imported.get("encoder"):
            raise DsiError("a model that reads the features of --encoder cannot run live")
        self._stride = imported.get("stride", 1)
        self._keeps_extremes = imported.get("thinning") == "extremes"
        self.reset()

    def reset(self) -> None:
        """Begin a new episode."""
        self._follower, self._steps = self._follow(), 0
        self._signals: list[Streams] = []
        """Of the last step that the model read, and of those since."""
        self._reading = Reading(np.nan, {}, alarm=False)

    def __call__(self, observation: ArrayLike | Mapping[str, Any]) -> Reading:
        """Read the next step.

        Args:
            observation: A frame, a vector, a Series, or a mapping of them by name, as in the
                recordings. It is shrunk, blanked and thinned as those were.

        Returns:
            The forecast at this step, and whether the alarm has sounded.

        Raises:
            DsiError: If it is unlike the recordings. The stream then stays as it was.
        """
        is_due = self._steps % self._stride == 0
        if is_due or self._keeps_extremes:
            streams = step_inputs(self._data, self._provenance, observation)
            self._signals.append({name: each for name, each in streams.items() if each.ndim == 2})
        if is_due:
            if self._keeps_extremes:
                streams |= self._extremes()
            del self._signals[:-1]
            with torch.no_grad(), reproducible():
                self._reading = self._read(self._follower(streams))
        self._steps += 1
        return self._reading

    def _extremes(self) -> Streams:
        ends = np.array([0, len(self._signals) - 1])
        return {
            name: extremes_at(np.concatenate([each[name] for each in self._signals]), ends)[1:]
            for name in self._signals[0]
        }

    def _read(self, scores: StepScores) -> Reading:
        assert scores.prediction is not None
        sounds = self._alarm is not None and self._alarm.first_step(scores) is not None
        chances = {name: float(each[0]) for name, each in scores.chances.items()}
        return Reading(float(scores.prediction[0]), chances, self._reading.alarm or sounds)
