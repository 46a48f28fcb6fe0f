"""Signals. A robot tips five scoops into a mould, and weighs each by a noisy scale.

The mould is cast at the end, and fails if one layer is much heavier than the one below it.
"""

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_SCOOPS, _SCALE_ERROR, _MOST_EXCESS = 5, 0.25, 0.32


class Ladle(World):
    """A state is the steps left in this trip, the scoops done, the last two, and a flaw."""

    limit, tolerance = 90, 2

    def __init__(self, rng: np.random.Generator) -> None:
        first = rng.uniform(2, 4)
        self.start = np.array([rng.integers(6, 12), 0, first, first, 0])

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        left, done, top, below, flawed = states.T
        tips = left == 1
        scoop = rng.normal(top, _SCALE_ERROR)
        return np.column_stack(
            [
                np.where(tips, rng.integers(6, 12, len(left)), left - 1),
                done + tips,
                np.where(tips, scoop, top),
                np.where(tips, top, below),
                np.maximum(flawed, tips & (scoop - top > _MOST_EXCESS) & (done < _SCOOPS)),
            ]
        )

    def result(self, states: Array) -> Array:
        return np.where(states[:, 1] > _SCOOPS, 1 - 2 * states[:, 4], 0)

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        """The arm's two angles, the top layer's weight, the total, and the casting's gauge."""
        left, done, top = states[:, :3].T
        total = top[0] + (top * np.diff(done, prepend=0)).cumsum()
        signals = [np.sin(left / 4), np.cos(left / 2), top, total, self.result(states)]
        return rng.normal(np.column_stack(signals), 0.02)
