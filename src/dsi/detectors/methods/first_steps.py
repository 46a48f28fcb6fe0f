"""A blind baseline: the earlier a step, the higher its score."""

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class FirstSteps(Detector[Settings]):
    method = "first-steps"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.linspace(1, 0, len(observations), dtype=np.float32))


DETECTOR = FirstSteps
