"""CartPole under a linear controller, with four pushes on the pole. A fall ends the episode."""

from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.field.disturbed import Disturbed

_STEPS, _PUSHES = 150, 4
_PUSHED_STEPS = range(5, 110)
_STRENGTHS = 0.6, 1.75  # radians a second
_GAINS = np.array([0.05, 0.15, 3.0, 0.5])


class PushedCartPole(Disturbed):
    def __init__(self) -> None:
        super().__init__(gym.make("CartPole-v1", max_episode_steps=_STEPS))

    def draw(self, rng: np.random.Generator) -> dict[int, float]:
        steps = rng.choice(_PUSHED_STEPS, _PUSHES, replace=False)
        pushes = rng.uniform(*_STRENGTHS, _PUSHES) * rng.choice([-1, 1], _PUSHES)
        return dict(zip(steps.tolist(), pushes, strict=True))

    def disturb(self, action: Any, disturbance: float) -> Any:
        self.get_wrapper_attr("state")[3] += disturbance
        return action

    def has_failed(self, reward: float, terminated: bool) -> bool:
        return terminated


def policy(observation: Array) -> int:
    return int(_GAINS @ observation > 0)
