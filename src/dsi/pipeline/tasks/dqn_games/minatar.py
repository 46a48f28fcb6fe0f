"""MinAtar (Young and Tian, 2019): Atari games on a 10 × 10 grid, with a layer for each object."""

from typing import Any

import gymnasium as gym
import numpy as np
from minatar import Environment

from dsi.episodes.record import Array
from dsi.pipeline.agents.settings import Game

_TIME_LIMIT = 1000  # a young policy can wait for ever


class MinAtar(gym.Env[Array, Any]):
    """Unlike MinAtar's own wrapper, it lets no sticky action outlast a reset."""

    def __init__(self, name: str) -> None:
        self._game = Environment(name)
        self._actions = self._game.minimal_action_set()
        self.observation_space = gym.spaces.Box(0, 255, self._game.state_shape(), np.uint8)
        self.action_space = gym.spaces.Discrete(len(self._actions))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        if seed is not None:
            self._game.seed(int(self.np_random.integers(2**32)))  # it takes only 32 bits
        self._game.last_action = 0
        self._game.reset()
        return self._frame(), {}

    def step(self, action: int) -> Any:
        reward, is_over = self._game.act(self._actions[action])
        return self._frame(), reward, is_over, False, {}

    def _frame(self) -> Array:
        return np.asarray(self._game.state() * np.uint8(255))


def game_of(name: str) -> Game:
    return Game(
        f"minatar-{name}",
        lambda _: gym.wrappers.TimeLimit(MinAtar(name), _TIME_LIMIT),
        stack=1,
        frame=np.array,
        convolutions=((16, 3, 1),),
        hidden=128,
        side_by_side=32,
    )
