"""Signals. A crane sets seven blocks on each other, and misjudges the tower's top each time.

A frame holds the tower until it is complete. Then it topples if the blocks above any block have
their centre of mass beyond its edge, so the mistake lies several blocks before the collapse.
"""

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_BLOCKS, _AIM_ERROR, _DEPOT = 7, 0.2, -4.0
_CARRYING, _LOWERING, _RETURNING, _RELEASED = range(4)
_PHASE, _LEFT, _PLACED, _X, _Y, _AIM, _TOWER = range(7)


class Stack(World):
    """A state is the phase and its steps left, the crane's place and aim, and the blocks' x."""

    limit, tolerance = 130, 3

    def __init__(self, rng: np.random.Generator) -> None:
        base = rng.uniform(-0.5, 0.5)
        self.start = np.array([_CARRYING, 5, 1, _DEPOT, 3, base, base, *[0] * _BLOCKS])

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        states, rows = states.copy(), np.arange(len(states))
        phase, left, placed, x, y, aim = states.T[:_TOWER]  # views, changed in place
        top = states[rows, _TOWER + placed.astype(int) - 1]
        # It fixes its aim in the last step of the carry.
        fixes = (phase == _CARRYING) & (left == 1)
        aim[:] = np.where(
            fixes, rng.normal(top, _AIM_ERROR), np.where(phase == _CARRYING, top, aim)
        )
        height = placed + np.choose(phase.astype(int), [2, 0, 2])
        x += (np.where(phase == _RETURNING, _DEPOT, aim) - x) / left
        y += (height - y) / left
        left -= 1
        lands = (left == 0) & (phase == _LOWERING)
        states[rows[lands], _TOWER + placed[lands].astype(int)] = aim[lands]
        placed += lands
        ends = left == 0
        after = np.where((phase == _RETURNING) & (placed > _BLOCKS), _RELEASED, (phase + 1) % 3)
        phase[ends] = after[ends]
        left[ends] = np.where(phase == _LOWERING, 2, rng.integers(3, 8, len(rows)))[ends]
        return states

    def result(self, states: Array) -> Array:
        released, results = states[:, _PHASE] == _RELEASED, np.zeros(len(states))
        downward = states[released, _TOWER:][:, ::-1]
        centres = downward[:, :-1].cumsum(1) / np.arange(1, _BLOCKS + 1)
        results[released] = np.where((abs(centres - downward[:, 1:]) < 0.5).all(1), 1, -1)
        return results

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        """The crane's place, whether it holds a block, and each placed block's x and y."""
        levels, xs = np.arange(_BLOCKS + 1), states[:, _TOWER:].copy()
        ys = levels * (levels < states[:, _PLACED, None])
        if self.result(states[-1:])[0] < 0:
            xs[-1, 1:], ys[-1] = rng.normal(xs[-1, 1:], 2), 0
        holds = states[:, _PHASE] <= _LOWERING
        return rng.normal(np.column_stack([states[:, [_X, _Y]], holds, xs, ys]), 0.01)
