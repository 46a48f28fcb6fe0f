"""Small worlds in which a policy errs by itself, with the deciding step measured by rollouts."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from dsi.episodes.record import Array, Episode

_ROLLOUTS = 128
_LEAST_DROP, _LEAD_OVER_A_RIVAL = 0.3, 2


class World(ABC):
    """One episode's layout with its policy. A state is a row of numbers, and many move at once."""

    limit: ClassVar[int]
    """An episode that lasts this many steps is lost."""
    tolerance: ClassVar[int]
    start: Array

    @abstractmethod
    def __init__(self, rng: np.random.Generator) -> None:
        """Draw the layout and the `start`."""

    @abstractmethod
    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        """The states after the policy's next action."""

    @abstractmethod
    def result(self, states: Array) -> Array:
        """1 where the episode is won, -1 where it is lost, and 0 where it goes on."""

    @abstractmethod
    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        """What is recorded of one episode's states."""


def play(kind: type[World], seed: int) -> Episode:
    """A failure's truth `cause` marks the first observation after its one clear drop, if any."""
    rng = np.random.default_rng(seed)
    world = kind(rng)
    states = world.start[None]
    while len(states) <= world.limit and not world.result(states[-1:])[0]:
        states = np.vstack([states, world.advance(states[-1:], rng)])
    won, observations = bool(world.result(states[-1:])[0] > 0), world.observe(states, rng)
    cause = np.zeros(len(states), bool)
    if not won:
        cause = clear_drop(probabilities_of_success(world, states, rng), world.tolerance)
    return Episode(observations, won, seed=seed, truth={"cause": cause})


def probabilities_of_success(world: World, states: Array, rng: np.random.Generator) -> Array:
    """At each step, the share of rollouts from there that are won."""
    copies, origin = states.repeat(_ROLLOUTS, 0), np.arange(len(states)).repeat(_ROLLOUTS)
    wins, later = np.zeros(len(states)), 0
    while len(copies):
        results = world.result(copies)
        wins += np.bincount(origin[results > 0], minlength=len(states))
        goes_on = (results == 0) & (origin + later < world.limit)
        copies, origin, later = world.advance(copies[goes_on], rng), origin[goes_on], later + 1
    return wins / _ROLLOUTS


def clear_drop(values: Array, tolerance: int) -> Array:
    """Marks the largest drop, if it is large, has no rival, and is not the ending itself."""
    drops, steps = -np.diff(values, prepend=values[0]), np.arange(len(values))
    step = drops.argmax()
    rival = drops[abs(steps - step) > tolerance].max(initial=0)
    is_clear = drops[step] >= max(_LEAST_DROP, _LEAD_OVER_A_RIVAL * rival)
    marked: Array = (steps == step) & is_clear & (step + tolerance < len(values) - 1)
    return marked
