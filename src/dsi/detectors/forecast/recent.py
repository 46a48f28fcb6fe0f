"""The inputs of the stepwise parts for a step that has just come, without the whole episode."""

from collections.abc import Sequence

import numpy as np

from dsi.detectors.forecast.frames import Camera
from dsi.detectors.forecast.parts import Part
from dsi.detectors.forecast.sample import Reader, Streams
from dsi.detectors.forecast.signals import joined_signals
from dsi.episodes.record import Array


class RecentSteps:
    """It keeps the first step, the last, and the signals' sum."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._readers, self._steps = {part.read for part in parts}, 0
        self._total = np.zeros(1)

    def rows(self, streams: Streams) -> dict[Reader, Array]:
        """What each reader would make of this step, were it given the episode."""
        if self._steps == 0:
            self._first = self._last = streams
        kept = {k: np.concatenate([self._first[k], self._last[k], v]) for k, v in streams.items()}
        rows = {
            read: read(kept, np.array([2])) if isinstance(read, Camera) else self._signals(kept)
            for read in self._readers
        }
        self._last, self._steps = streams, self._steps + 1
        return rows

    def _signals(self, kept: Streams) -> Array:
        """As `read_signals`."""
        values = joined_signals(kept)
        _, before, moved = values - values[0]
        drift, self._total = moved - self._total / max(self._steps, 1), self._total + moved
        return np.concatenate([values[2], moved - before, drift, [self._steps]])[None]
