"""A blind baseline: the later a step, the higher its score."""

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class LastSteps(Detector[Settings]):
    method = "last-steps"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.linspace(0, 1, len(observations), dtype=np.float32))


DETECTOR = LastSteps
