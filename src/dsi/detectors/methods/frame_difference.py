"""A blind baseline: the mean absolute change from the step before, with the largest scaled to 1."""

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class FrameDifference(Detector[Settings]):
    method = "frame-difference"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(relative_changes(observations))


def relative_changes(observations: Array) -> Array:
    change = np.zeros(len(observations), np.float32)
    for step in range(1, len(observations)):
        change[step] = np.abs(observations[step] - observations[step - 1].astype(float)).mean()
    relative: Array = change / (change.max() or 1)
    return relative


DETECTOR = FrameDifference
