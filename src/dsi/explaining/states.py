"""Steps as vectors, in units in which episodes can be compared."""

from collections.abc import Mapping

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore

_EPISODES_MEASURED, _STEPS_MEASURED = 32, 64
_CELLS = 8  # along each side of a frame
_DARK = 4


class States:
    """Each stream weighs the same, and so does each signal of a stream."""

    def __init__(self, episodes: EpisodeStore) -> None:
        self.episodes = episodes
        measured = np.unique(np.linspace(0, len(episodes) - 1, _EPISODES_MEASURED).astype(int))
        sample = [self._raw(index, self.spread_steps(index, _STEPS_MEASURED)) for index in measured]
        scales = []
        for name, shape in episodes.stream_shapes.items():
            variance = np.concatenate([each[name] for each in sample]).var(0)
            if len(shape) > 1:  # the cells of a picture share their unit
                variance[:] = variance.mean()
            scales.append(1 / np.sqrt(np.where(variance > 0, variance * len(variance), np.inf)))
        self.scale = np.concatenate(scales) / np.sqrt(len(scales))
        """Two steps drawn at random lie at a squared distance of about 2."""

    def at(self, index: int, steps: Array) -> Array:
        """A vector for each of `steps`. Past an end of the episode, its last step repeats."""
        wanted, places = np.unique(
            steps.clip(0, self.episodes.lengths[index] - 1), return_inverse=True
        )
        rows: Array = np.hstack(list(self._raw(index, wanted).values())) * self.scale
        return rows[places]

    def spread_steps(self, index: int, most: int) -> Array:
        length = int(self.episodes.lengths[index])
        return np.arange(0, length, -(-length // most))

    def _raw(self, index: int, steps: Array) -> Mapping[str, Array]:
        streams = self.episodes.streams(index, 0, int(steps[-1]) + 1)
        return {
            name: values[steps].astype(float) if values.ndim == 2 else _cells(values[steps])
            for name, values in streams.items()
        }


def _cells(frames: Array) -> Array:
    """Mean colours on a grid, in units of the frame's own, so that lighting does not count."""
    count, height, width, _ = frames.shape
    rows, columns = (max(side // _CELLS, 1) for side in (height, width))
    kept = frames[:, : height - height % rows, : width - width % columns]
    bands = kept.reshape(count, height // rows, rows, -1).sum(2, dtype=np.float32)
    cells = bands.reshape(count, -1, columns, frames.shape[3]).sum(2) / (rows * columns)
    relative: Array = (cells / (cells.mean(1, keepdims=True) + _DARK)).reshape(count, -1)
    return relative
