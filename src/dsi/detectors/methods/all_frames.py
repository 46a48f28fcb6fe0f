"""A blind baseline: every step is critical."""

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class AllFrames(Detector[Settings]):
    method = "all-frames"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.ones(len(observations), np.float32))


DETECTOR = AllFrames
