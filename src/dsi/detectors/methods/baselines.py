"""The blind baselines: simple rules that learn nothing."""

import zlib

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.settings import Settings


class AllFrames(Detector[Settings]):
    """Every step is critical."""

    method = "all-frames"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.ones(len(observations), np.float32))


class FirstSteps(Detector[Settings]):
    """The earlier a step, the higher its score."""

    method = "first-steps"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.linspace(1, 0, len(observations), dtype=np.float32))


class LastSteps(Detector[Settings]):
    """The later a step, the higher its score."""

    method = "last-steps"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(np.linspace(0, 1, len(observations), dtype=np.float32))


class RandomScores(Detector[Settings]):
    """Uniform random scores."""

    method = "random"

    def _score(self, observations: Array) -> StepScores:
        # Seeded by the episode, so that the order of scoring does not matter.
        rng = np.random.default_rng([self.seed, zlib.crc32(observations.tobytes())])
        return StepScores(rng.random(len(observations), np.float32))


class FrameDifference(Detector[Settings]):
    """The mean absolute change from the step before, with the largest scaled to 1."""

    method = "frame-difference"

    def _score(self, observations: Array) -> StepScores:
        return StepScores(relative_changes(observations))


def relative_changes(observations: Array) -> Array:
    change = np.zeros(len(observations), np.float32)
    for step in range(1, len(observations)):
        change[step] = np.abs(observations[step] - observations[step - 1].astype(float)).mean()
    relative: Array = change / (change.max() or 1)
    return relative


class FrameDifferenceAround(Detector[Settings]):
    """The mean of the frame differences into and out of a step."""

    method = "frame-difference-around"

    def _score(self, observations: Array) -> StepScores:
        into = relative_changes(observations)
        return StepScores((into + np.append(into[1:], into[-1])) / 2)
