"""A blind baseline: uniform random scores."""

import zlib

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class RandomScores(Detector[Settings]):
    method = "random"

    def _score(self, observations: Array) -> StepScores:
        # Seeded by the episode, so that the order of scoring does not matter.
        rng = np.random.default_rng([self.seed, zlib.crc32(observations.tobytes())])
        return StepScores(rng.random(len(observations), np.float32))


DETECTOR = RandomScores
