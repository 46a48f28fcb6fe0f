"""Video. A car weaves along three lanes, and a rock blocks one of them near the end.

Rails run between the lanes before the rock. A car that enters them in the rock's lane cannot leave.
"""

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_LENGTH, _LANES, _WEAVING, _ATTENTION = 32, 3, 0.35, 0.15
_CELL, _LANE = 2, 12  # pixels


class Lanes(World):
    """A state is the car's place and its lane."""

    limit, tolerance = 80, 2

    def __init__(self, rng: np.random.Generator) -> None:
        self.rails, self.rock = rng.integers(8, 20), rng.integers(24, _LENGTH - 1)
        self.blocked = rng.integers(_LANES)
        self.start = np.array([0, rng.integers(_LANES)])

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        place, lane = states.T
        weaves, notices, idles = rng.random((3, len(place)))
        swerves = (weaves < _WEAVING) | ((lane == self.blocked) & (notices < _ATTENTION))
        other = (lane + rng.integers(1, _LANES, len(place))) % _LANES
        is_free = place < self.rails
        return np.column_stack([place + (idles > 0.2), np.where(swerves & is_free, other, lane)])

    def result(self, states: Array) -> Array:
        place, lane = states.T
        return np.where((place == self.rock) & (lane == self.blocked), -1, place >= _LENGTH - 1)

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        road = np.full((_LANES * _LANE, _LENGTH * _CELL, 3), 70, np.uint8)
        road[_LANE::_LANE, self.rails * _CELL : (self.rock + 1) * _CELL] = 230
        frames = np.tile(road, (len(states), 1, 1, 1))
        for frame, (place, lane) in zip(frames, states, strict=True):
            _draw(frame, int(self.rock), int(self.blocked), (150, 95, 40))
            _draw(frame, place, lane, (60, 140, 255))
        return frames


def _draw(frame: Array, place: int, lane: int, colour: tuple[int, int, int]) -> None:
    top, left = lane * _LANE + 4, place * _CELL
    frame[top : top + 5, max(left - 1, 0) : left + _CELL + 1] = colour
