"""LunarLander under Gymnasium's heuristic. Its controls stick twice; a crash ends the episode."""

from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d.lunar_lander import heuristic

from dsi.episodes.record import Array
from dsi.pipeline.tasks.field.disturbed import Disturbed

_STEPS, _BURSTS = 300, 2
_STARTS, _LENGTHS = (10, 130), (3, 13)
_STUCK_ACTIONS = 0, 1, 3  # all but the main engine
_CRASH_REWARD = -100
_DISCRETE_LANDER = SimpleNamespace(unwrapped=SimpleNamespace(continuous=False))


class StickyLander(Disturbed):
    def __init__(self) -> None:
        super().__init__(gym.make("LunarLander-v3", max_episode_steps=_STEPS))

    def draw(self, rng: np.random.Generator) -> dict[int, int]:
        starts, lengths = rng.integers(*_STARTS, _BURSTS), rng.integers(*_LENGTHS, _BURSTS)
        bursts = zip(starts, starts + lengths, rng.choice(_STUCK_ACTIONS, _BURSTS), strict=True)
        return {step: int(stuck) for start, stop, stuck in bursts for step in range(start, stop)}

    def disturb(self, action: Any, disturbance: int) -> int:
        return disturbance

    def has_failed(self, reward: float, terminated: bool) -> bool:
        return terminated and reward == _CRASH_REWARD


def policy(observation: Array) -> int:
    return int(heuristic(_DISCRETE_LANDER, observation))  # type: ignore[no-untyped-call]
