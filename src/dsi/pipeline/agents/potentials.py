"""The learned potential that shapes a retraining, and its two controls."""

import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.detectors.base import Detector
from dsi.detectors.forecast.discounted import DiscountedValue
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.agents.settings import Game
from dsi.simulating.shaping import Potential, PotentialShaping

_FRAMES_KEPT = 2**13
_EPISODES_FOR_A_CONTROL = 1000


def shaped(game: Game, potential: Potential, discount: float) -> Game:
    """Only training is shaped. `potential` gets what a detector sees of an observation."""

    def of_observation(observation: Array, step: int) -> float:
        return potential(game.frame(observation), step)

    def make(training: bool) -> gym.Env[Array, int]:
        env = game.make(training)
        return PotentialShaping(env, of_observation, discount) if training else env

    return replace(game, make=make)


def potential_of(model: Detector[Any], recordings: EpisodeStore, control: str) -> Potential:
    """The controls, `shuffled` and `time`, have the model's values without their meaning."""
    assert isinstance(model, DiscountedValue)
    if control not in ("shuffled", "time"):
        return _learned(model)
    sample = range(len(recordings))[:_EPISODES_FOR_A_CONTROL]
    episodes = [model.values(recordings.observations(index)) for index in sample]
    values = np.concatenate(episodes)
    if control == "shuffled":
        # A hash gives each state the value of some other, and always of the same one.
        return lambda frame, step: float(values[zlib.crc32(frame.tobytes()) % len(values)])
    steps = np.concatenate([np.arange(len(each)) for each in episodes])
    means = np.bincount(steps, values) / np.bincount(steps)
    return lambda frame, step: float(means[min(step, len(means) - 1)])


def _learned(model: DiscountedValue) -> Potential:
    @lru_cache(_FRAMES_KEPT)
    def value(content: bytes, dtype: np.dtype[np.generic]) -> float:
        frame = np.frombuffer(content, dtype).reshape(1, *model.data.observation_shape)
        return float(model.values(frame)[0])

    return lambda frame, step: value(frame.tobytes(), frame.dtype)
