"""Steps as vectors in which episodes compare, and a failure's most similar successes."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.explaining.attribution import Region

_EPISODES_MEASURED, _STEPS_MEASURED = 32, 64
_CELLS = 8  # along each side of a frame
_DARK = 4

_MOST_CANDIDATES, _MOST_STEPS, _PARTNERS = 200, 400, 7
_TIME_WEIGHT = 1.0  # of the squared difference in time, as a share of the mean length
_OTHER_TASK = 1e3


class States:
    """A state has a column for each signal, and for each colour of each cell of a camera read."""

    def __init__(self, episodes: EpisodeStore) -> None:
        self.episodes = episodes
        self._shown = [key for key, shape in episodes.shown_shapes.items() if len(shape) == 1]
        measured = np.unique(np.linspace(0, len(episodes) - 1, _EPISODES_MEASURED).astype(int))
        sample = [self._raw(index, self.spread_steps(index, _STEPS_MEASURED)) for index in measured]
        streams = {key: np.concatenate([each[key] for each in sample]) for key in sample[0]}
        sizes = [each.shape[1] for each in streams.values()]
        owners = np.repeat(list(streams), sizes)
        self._cameras = {
            key: owners == key for key, each in episodes.stream_shapes.items() if each[1:]
        }
        signals = sum(self._cameras.values(), np.zeros(len(owners))) == 0
        self.views = [each for each in (signals, *self._cameras.values()) if each.any()]
        """The columns of all the signals, and those of each camera."""
        self.weights = np.concatenate([np.full(size, 1 / size / len(sizes)) for size in sizes])
        """They sum to 1. Each stream weighs the same, and so does each of its columns."""
        rows = np.hstack(list(streams.values()))
        self._centre, self._unit = rows.mean(0), np.sqrt(self.pooled(rows.var(0)))

    def at(self, index: int, steps: Array) -> Array:
        """In standard deviations. Past an end of the episode, its last step repeats."""
        within = steps.clip(0, self.episodes.lengths[index] - 1)
        wanted, places = np.unique(within, return_inverse=True)
        rows = np.hstack(list(self._raw(index, wanted).values()))
        states: Array = ((rows - self._centre) / self._unit)[places]
        return states

    def pooled(self, spread: Array) -> Array:
        """A unit for each column: a picture's cells share theirs, and a constant counts nothing."""
        units = spread.copy()
        for cells in self._cameras.values():
            units[cells] = spread[cells].mean()
        return np.where(units > 0, units, np.inf)

    def within(self, regions: Mapping[str, Region | None]) -> Array:
        """Whether each column is a signal, or a cell in its camera's region."""
        is_within = np.ones(len(self.weights), bool)
        for key, cells in self._cameras.items():
            *sides, channels = self.episodes.stream_shapes[key]
            left, top, width, height = regions.get(key) or (0, 0, 0, 0)
            ys, xs = ((np.arange(side // _cell(side)) + 0.5) * _cell(side) / side for side in sides)
            grid = np.outer((top < ys) & (ys < top + height), (left < xs) & (xs < left + width))
            is_within[cells] = grid.repeat(channels)
        return is_within

    def spread_steps(self, index: int, most: int) -> Array:
        length = int(self.episodes.lengths[index])
        return np.arange(0, length, -(-length // most))

    def _raw(self, index: int, steps: Array) -> Mapping[str, Array]:
        streams = self.episodes.streams(index, 0, int(steps[-1]) + 1)
        if self._shown:
            shown = self.episodes.shown(index, 0, int(steps[-1]) + 1)
            streams |= {key: shown[key] for key in self._shown}
        return {
            name: values[steps].astype(float) if values.ndim == 2 else _cells(values[steps])
            for name, values in streams.items()
        }


def _cell(side: int) -> int:
    return max(side // _CELLS, 1)


def _cells(frames: Array) -> Array:
    """Mean colours on a grid, in units of the frame's own, so that lighting does not count."""
    count, height, width, _ = frames.shape
    rows, columns = _cell(height), _cell(width)
    kept = frames[:, : height - height % rows, : width - width % columns]
    bands = kept.reshape(count, height // rows, rows, -1).sum(2, dtype=np.float32)
    cells = bands.reshape(count, -1, columns, frames.shape[3]).sum(2) / (rows * columns)
    relative: Array = (cells / (cells.mean(1, keepdims=True) + _DARK)).reshape(count, -1)
    return relative


Match = tuple[int, int]
"""An episode, and its step."""


def find_partners(
    states: States, moments: Mapping[int, int], candidates: Sequence[int], reach: int
) -> dict[int, list[Match]]:
    """From each episode's step to the few most similar candidates, the nearest first.

    Only the steps before the moment are compared, since the moment is where they should part.
    """
    if not moments or not candidates:
        return {}
    episodes, before = states.episodes, -np.array([1 + reach // 2, 2 * reach, 4 * reach])

    def approaches(index: int, steps: Array) -> Array:
        weighted = states.at(index, steps[:, None] + before) * np.sqrt(states.weights / len(before))
        rows: Array = weighted.reshape(len(steps), -1)
        return rows

    times = np.array(list(moments.values()))[:, None]
    wanted = np.concatenate(list(map(approaches, moments, times)))
    tasks = np.array([episodes.tags[index].get("task", "") for index in moments])
    tried, least, places = candidates[:: -(-len(candidates) // _MOST_CANDIDATES)], [], []
    for index in tried:
        steps = states.spread_steps(index, _MOST_STEPS)
        offered = approaches(index, steps)
        # Squared distances, less what is the same for every candidate.
        distances = np.square(offered).sum(1) - 2 * wanted @ offered.T
        distances += _TIME_WEIGHT * np.square((steps - times) / episodes.lengths.mean())
        distances += _OTHER_TASK * (tasks != episodes.tags[index].get("task", ""))[:, None]
        least.append(distances.min(1))
        places.append(steps[distances.argmin(1)].tolist())
    nearest = np.argsort(least, 0, kind="stable")[:_PARTNERS].T.tolist()
    return {
        index: [(tried[n], places[n][row]) for n in nearest[row]]
        for row, index in enumerate(moments)
    }
