"""The scores of a perfect detector, from the simulator's own events."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Array


class TrueScores(gym.Wrapper[Array, int, Array, int]):
    """Critical steps score highest. The rest score at random, so n is random away from them."""

    def __init__(self, env: gym.Env[Array, int], is_critical: Callable[[Any], bool]) -> None:
        super().__init__(env)
        self._is_critical, self._rng = is_critical, np.random.default_rng(0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self._rng = np.random.default_rng([seed, 4])
        return self.env.reset(seed=seed, options=options)[0], {"true_score": 0.0}

    def step(self, action: int) -> Any:
        *result, _ = self.env.step(action)
        return *result, {"true_score": self._is_critical(self.unwrapped) + self._rng.random()}
