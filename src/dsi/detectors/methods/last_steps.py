"""A blind baseline: the later a step, the higher its score."""

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class LastSteps(Detector[Settings]):
    method = "last-steps"

    def _score(self, observations: Array) -> StepScores:
        steps = len(observations)
        return StepScores(np.arange(1, steps + 1, dtype=np.float32) / steps)


DETECTOR = LastSteps
