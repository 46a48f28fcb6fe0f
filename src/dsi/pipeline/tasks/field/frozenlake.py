"""The slippery 8 × 8 lake, whose exact values say which step cost a failure the most."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Array, Episode

STEPS = 200
_CELLS, _MOVES = 64, 4
_STUMBLES = 0.05  # the share of actions that become random ones
_DISCOUNT = 0.97  # of the policy, so that it hurries


class StumblingLake(gym.ActionWrapper[Any, Any, Any]):
    def __init__(self) -> None:
        super().__init__(gym.make("FrozenLake8x8-v1", max_episode_steps=STEPS))

    def action(self, action: Any) -> Any:
        # Both are always drawn, so that another action leaves the later draws as they were.
        probability, other = self.np_random.random(), self.np_random.integers(_MOVES)
        return int(other) if probability < _STUMBLES else action


def _backed_up(values: Array) -> Array:
    """By cell and move, the reward and the value that follow."""
    probabilities, cells, rewards, ends = _transitions()
    backed_up: Array = (probabilities * (rewards + (1 - ends) * values[cells.astype(int)])).sum(-1)
    return backed_up


@cache
def _transitions() -> Array:
    table, rules = np.zeros((_CELLS, _MOVES, 3, 4)), StumblingLake().get_wrapper_attr("P")
    for cell, move in np.ndindex(_CELLS, _MOVES):
        table[cell, move, : len(rules[cell][move])] = rules[cell][move]
    return np.moveaxis(table, -1, 0)


@cache
def _best_moves() -> Array:
    values = np.zeros(_CELLS)
    for _ in range(1000):
        values = _backed_up(_DISCOUNT * values).max(1)
    # Rounded, so that equal moves tie alike on every machine.
    moves: Array = _backed_up(_DISCOUNT * values).round(9).argmax(1)
    return moves


@cache
def probabilities_of_success() -> Array:
    """The policy's, by step and cell."""
    probabilities = np.zeros((STEPS + 1, _CELLS))
    for step in reversed(range(STEPS)):
        by_move = _backed_up(probabilities[step + 1])
        intended = by_move[np.arange(_CELLS), _best_moves()]
        probabilities[step] = (1 - _STUMBLES) * intended + _STUMBLES * by_move.mean(1)
    return probabilities


def policy(observation: int) -> int:
    return int(_best_moves()[observation])


def reached_goal(total: float, info: Mapping[str, Any]) -> bool:
    return total > 0


def largest_drop(env: object, policy: object, episode: Episode) -> list[int]:
    """Of the exact probability of success, in a failure."""
    probabilities = probabilities_of_success()[
        np.arange(len(episode)), episode.observations.argmax(1)
    ]
    return [] if episode.outcome == "success" else [int(np.diff(probabilities).argmin()) + 1]
