"""A method of another package."""

import numpy as np

import dsi


class Jumps(dsi.Detector):
    method = "jumps"

    def _score(self, observations):
        return dsi.StepScores(abs(np.diff(observations[:, 0], prepend=0)))


class Impostor(Jumps):
    method = "forecast"
