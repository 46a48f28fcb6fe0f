"""A blind baseline: the mean of the frame differences into and out of a step."""

import numpy as np

from dsi.detectors.methods.frame_difference import FrameDifference
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores


class FrameDifferenceAround(FrameDifference):
    method = "frame-difference-around"

    def _score(self, observations: Array) -> StepScores:
        into = super()._score(observations).score
        return StepScores((into + np.append(into[1:], into[-1])) / 2)


DETECTOR = FrameDifferenceAround
