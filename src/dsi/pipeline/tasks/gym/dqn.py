"""DQN on a Gymnasium environment. It sees a detector's vector, or its last four frames."""

from collections import deque
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import torch

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.pipeline.agents.dqn_network import load_q_network
from dsi.pipeline.agents.settings import Game
from dsi.pipeline.tasks.gym.environment import Env, View, make_env

if TYPE_CHECKING:
    from dsi.pipeline.tasks.gym import GymTask

_STACK = 4
_ATARI_CONVOLUTIONS = (32, 8, 4), (64, 4, 2), (64, 3, 1)
_SMALLEST_ATARI_SIDE = 36
_EPSILON = 0.05  # a greedy policy would play one episode over and over, or wait for ever


class _Inputs:
    """From each observation of an episode in turn, to the network's input."""

    def __init__(self, view: View) -> None:
        self.view, self._frames = view, deque[Array](maxlen=_STACK)

    def reset(self) -> None:
        self._frames.clear()

    def __call__(self, observation: Any) -> Array:
        if not self.view.is_image:
            return self.view(observation)
        self._frames.extend([self.view(observation)] * (1 if self._frames else _STACK))
        return np.stack(self._frames)


class _ForDqn(gym.Wrapper[Array, Any, Any, Any]):
    """Actions count from 0, and there is no info, each key of which Tianshou would store."""

    def __init__(self, env: Env, frame_size: int) -> None:
        super().__init__(env)
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise DsiError(f"DQN needs discrete actions, not {env.action_space}")
        self.inputs, self.first_action = _Inputs(View(env, frame_size)), int(env.action_space.start)
        example = self.reset(seed=0)[0]
        low, high = (0, 255) if self.inputs.view.is_image else (-np.inf, np.inf)
        self.observation_space = gym.spaces.Box(low, high, example.shape, example.dtype)
        self.action_space = gym.spaces.Discrete(env.action_space.n)

    def reset(self, **options: Any) -> Any:
        self.inputs.reset()
        return self.inputs(self.env.reset(**options)[0]), {}

    def step(self, action: int) -> Any:
        observation, *ending, _ = self.env.step(self.first_action + int(action))
        return self.inputs(observation), *ending, {}


def game_of(task: "GymTask") -> Game:
    def make(training: bool) -> _ForDqn:
        return _ForDqn(make_env(task.env, task.env_arguments), task.frame_size)

    with make(False) as env:
        shape = env.observation_space.shape or ()
    if len(shape) == 1:
        return Game(task.env, make, 1, np.array, (), hidden=256, depth=2)
    is_large = min(shape[1:3]) >= _SMALLEST_ATARI_SIDE
    convolutions = _ATARI_CONVOLUTIONS if is_large else ((16, min(3, *shape[1:3]), 1),)
    return Game(task.env, make, _STACK, lambda stack: stack[-1], convolutions, hidden=512)


class DqnPolicy:
    """The network in the task's last file of weights, with a few random actions."""

    def __init__(self, task: "GymTask", env: Env) -> None:
        self._env = _ForDqn(env, task.frame_size)
        self._network = load_q_network(task.weights[-1], game_of(task), self._env)
        self.reset = self._env.inputs.reset

    @torch.no_grad()
    def __call__(self, observation: Any) -> int:
        values = self._network(self._env.inputs(observation)[None])[0][0]
        # The player seeds this generator for each episode.
        action = torch.randint(len(values), ()) if torch.rand(()) < _EPSILON else values.argmax()
        return self._env.first_action + int(action)
