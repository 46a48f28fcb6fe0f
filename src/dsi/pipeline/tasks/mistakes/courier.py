"""Signals. A drone flies past three charging pads, and judges by a poor gauge whether to land.

If it passes the last pad that it needed, it runs flat much later, short of the depot.
"""

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.tasks.mistakes.world import World

_DEPOT, _SPEED, _CHARGING = 40.0, 1.0, 4.0
_GAUGE_ERROR, _RESERVE = 5.0, 2.0


class Courier(World):
    """A state is the place, the charge in steps of flight, and the steps left on a pad."""

    limit, tolerance = 90, 2

    def __init__(self, rng: np.random.Generator) -> None:
        self.pads = np.array([8.0, 18.0, 28.0]) + rng.integers(-3, 4, 3)
        self.start = np.array([0, self.pads[0] + rng.uniform(2, 16), 0])

    def advance(self, states: Array, rng: np.random.Generator) -> Array:
        place, charge, waiting = states.T
        stops = np.append(self.pads, _DEPOT)
        needed = stops[np.searchsorted(stops, place, "right").clip(max=3)] - place
        gauge = rng.normal(charge, _GAUGE_ERROR)
        lands = np.isin(place, self.pads) & (waiting == 0) & (gauge < needed + _RESERVE)
        waiting = np.where(lands, 4, (waiting - 1).clip(0))
        flies = waiting <= 1
        charge = charge + np.where(flies, -rng.normal(1, 0.05, len(place)), _CHARGING)
        return np.column_stack([place + _SPEED * flies, charge, waiting * ~flies])

    def result(self, states: Array) -> Array:
        return np.where(states[:, 0] >= _DEPOT, 1, -1 * (states[:, 1] <= 0))

    def observe(self, states: Array, rng: np.random.Generator) -> Array:
        """The place, the charge, the height, the next stop's place, and three idle sensors."""
        place, charge, waiting = states.T
        stops = np.append(self.pads, _DEPOT)
        ahead = stops[np.searchsorted(stops, place).clip(max=3)]
        idle = rng.normal(0, 0.3, (len(states), 3)).cumsum(0)
        signals = np.column_stack([place, charge, 5.0 * (waiting == 0), ahead, idle])
        return rng.normal(signals, 0.1)
