"""Two environments whose probabilities of success are known exactly, at every step."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dsi.pipeline.tasks.field import frozenlake
from dsi.pipeline.tasks.mistakes import sokoban


class Sokoban(gym.Env):
    """The pipeline's room. Nothing in a step is random, so every loss is the player's doing."""

    observation_space = gym.spaces.Box(0, np.prod(sokoban._SHAPE), (1,))
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state, self.now = self.np_random.choice(sokoban._rules()[3]), 0
        return np.float32([self.state]), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        after, _, sunk, _ = sokoban._rules()
        self.state, self.now = after[self.state, action], self.now + 1
        won = bool(sunk[self.state] == 2)
        return np.float32([self.state]), float(won), won, self.now == sokoban.Sokoban.limit, {}


@cache
def _players_moves() -> np.ndarray:
    """By state, the probability of each move."""
    best, astray = sokoban._rules()[1], sokoban._RANDOM_MOVES
    return (1 - astray) * best / best.sum(1, keepdims=True) + astray / 4


class Player:
    def __init__(self, seed: int) -> None:
        self.rng, self._bounds = np.random.default_rng(seed), _players_moves().cumsum(1)[:, :-1]

    def __call__(self, observation: np.ndarray) -> int:
        return int(self._bounds[int(observation[0])].searchsorted(self.rng.random()))


class Exact(NamedTuple):
    """By step and state."""

    probability: np.ndarray
    steps_left: np.ndarray
    """The expected length of a rollout."""


def _solved(weights: np.ndarray, after: np.ndarray, won: Any, ends: Any, limit: int) -> Exact:
    """The arguments are by state and by what may follow it."""
    exact = Exact(*np.zeros((2, limit + 1, len(after))))
    for step in reversed(range(limit)):
        later = [(1 - ends) * each[step + 1][after] for each in exact]
        exact.probability[step] = (weights * (won + later[0])).sum(1)
        exact.steps_left[step] = (weights * (1 + later[1])).sum(1)
    return exact


@cache
def _of_sokoban() -> Exact:
    after, _, sunk, _ = sokoban._rules()
    won = (sunk[after] == 2).astype(float)
    return _solved(_players_moves(), after, won, won, sokoban.Sokoban.limit)


@cache
def _of_the_lake() -> Exact:
    slips, after, won, ends = (each.reshape(len(each), -1) for each in frozenlake._transitions())
    moves = (1 - frozenlake._STUMBLES) * np.eye(4)[frozenlake._best_moves()]
    weights = slips * (moves + frozenlake._STUMBLES / 4).repeat(3, 1)
    return _solved(weights, after.astype(int), won, ends, frozenlake.STEPS)


class Task(NamedTuple):
    make: Callable[[], gym.Env]
    policy: Callable[[int], Callable[[Any], int]]
    """From a seed."""
    solved: Callable[[], Exact]
    states: Callable[[np.ndarray], np.ndarray]
    """From recorded observations."""

    def along(self, observations: np.ndarray) -> Exact:
        """At each step of a failure."""
        steps, states = np.arange(len(observations)), self.states(observations)
        return Exact(*(each[steps, states] for each in self.solved()))


TASKS = {
    "FrozenLake": Task(
        frozenlake.StumblingLake, lambda _: frozenlake.policy, _of_the_lake, lambda x: x.argmax(1)
    ),
    "sokoban": Task(Sokoban, Player, _of_sokoban, lambda x: x[:, 0].astype(int)),
}
