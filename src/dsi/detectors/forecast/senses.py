"""From an episode's streams to the inputs of each step. They depend on no later step.

All vectors together are one family of signals, and each camera gives two more. A family's inputs
are each signal's value, its change since the last step, its drift from its own earlier mean, its
move since the start, the gap within each closely related pair of signals, and the step's number.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.camera import Camera
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stored import Stored
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore

Streams = Mapping[str, Array]
VALUE, CHANGE, DRIFT, MOVE, GAP, TIME = range(6)

_EPISODES_MEASURED, _STEPS_MEASURED, _FRAMES_MEASURED = 128, 256, 12
_STEPS_AT_ONCE = 2**12
_WILD_READINGS, _WILD_EPISODES = 0.005, 0.03  # shares, at either end
_MOST_PAIRED, _LOOSEST_PAIR = 1024, 0.7


class Past(NamedTuple):
    """For some steps, what the signals were before them."""

    first: Array
    previous: Array
    mean: Array
    step: Array


class Family(Stored):
    low: Array
    high: Array
    """Readings are clipped to these, so that a wild one spoils no other."""
    pairs: Array
    centre: Array
    scale: Array

    def fit(self, episodes: Sequence[Array], pairs: int, clips: bool) -> None:
        values = np.concatenate(list(map(_some_steps, episodes)))
        low, high = _beyond(values, values, _WILD_READINGS, 4)
        lowest, highest = (np.array([f(each, 0) for each in episodes]) for f in (np.min, np.max))
        floor, ceiling = _beyond(lowest, highest, _WILD_EPISODES, 0.1)
        unlimited = 0 if clips else np.inf
        self.low, self.high = (
            np.maximum(low, floor) - unlimited,
            np.minimum(high, ceiling) + unlimited,
        )
        late = np.array([each[int(0.9 * len(each))] for each in episodes])
        self.pairs = _closest_pairs(self.tamed(values), self.tamed(late), pairs)
        tamed = map(self.tamed, episodes)
        rows = np.concatenate([_some_steps(self._raw(x, History().past_of(x))) for x in tamed])
        self.centre = np.median(rows, 0)
        # Mostly by absolute deviations, since a few impacts would dominate a variance.
        spread = np.abs(rows - self.centre).mean(0) + 0.1 * rows.std(0)
        self.scale = 1 / np.where(spread > 0, spread, 1)

    @property
    def kinds(self) -> Array:
        """Of each input."""
        return np.repeat(range(TIME + 1), [len(self.low)] * GAP + [self.pairs.shape[1], 1])

    def tamed(self, values: Array) -> Array:
        return values.clip(self.low, self.high)

    def inputs(self, values: Array, past: Past) -> Array:
        """(step, input), from tamed values. They grow like a logarithm beyond the usual."""
        standardised = (self._raw(values, past) - self.centre) * self.scale
        inputs: Array = np.arcsinh(standardised.clip(-1e6, 1e6).astype(np.float32))
        return inputs

    def _raw(self, values: Array, past: Past) -> Array:
        gaps = abs(values[:, self.pairs[0]] - values[:, self.pairs[1]])
        moves = [values - each for each in (past.previous, past.mean, past.first)]
        return np.column_stack([values, *moves, gaps, past.step])


class History:
    """Follows a family's signals through one episode, whole or a piece at a time."""

    def __init__(self) -> None:
        self.steps = 0

    def past_of(self, values: Array) -> Past:
        if not self.steps:
            self.first, self.last, self.total = values[:1], values[:1], 0 * values[:1]
        steps = self.steps + np.arange(len(values))
        totals = np.vstack([self.total, values - self.first]).cumsum(0)
        means = self.first + totals[:-1] / np.maximum(steps, 1)[:, None]
        previous = np.vstack([self.last, values[:-1]])
        self.steps, self.last, self.total = self.steps + len(values), values[-1:], totals[-1:]
        return Past(self.first, previous, means, steps)


class Senses(nn.Module):
    def __init__(self, data: DataSummary, settings: ForecastSettings) -> None:
        super().__init__()
        shapes = list(data.stream_shapes.values()) or [data.observation_shape]
        self.settings = settings
        self.cameras = [Camera(shape, settings) for shape in shapes if len(shape) == 3]
        count = (len(self.cameras) < len(shapes)) + sum(each.families for each in self.cameras)
        self.families = [Family() for _ in range(count)]
        self.parts = nn.ModuleList([*self.cameras, *self.families])

    def fit(self, episodes: EpisodeStore, clips: bool = True) -> None:
        """It draws nothing at random, so all models of the same episodes have the same senses."""
        measured = np.unique(np.linspace(0, len(episodes) - 1, _EPISODES_MEASURED).astype(int))
        for number, camera in enumerate(self.cameras):
            films = (_films(episodes.streams(index))[number] for index in measured)
            camera.fit(list(map(_telling_frames, films)))
        streams = (episodes.streams(index, 0, _STEPS_AT_ONCE) for index in measured)
        signals = [self.signals(each, each) for each in streams]
        for family, own in zip(self.families, zip(*signals, strict=True), strict=True):
            family.fit(own, self.settings.pairs, clips)

    def signals(self, streams: Streams, start: Streams) -> list[Array]:
        """By family, (step, signal). The streams of `start` begin at the episode's first step."""
        vectors = [each for each in streams.values() if each.ndim == 2]
        signals = [np.hstack(vectors, dtype=float)] if vectors else []
        for camera, frames, first in zip(self.cameras, _films(streams), _films(start), strict=True):
            signals += camera.signals(frames, first[0])
        return signals


class Watcher:
    """Gives the inputs of one episode's steps, as they come."""

    def __init__(self, senses: Senses) -> None:
        self.senses, self.histories = senses, [History() for _ in senses.families]
        self.start: Streams = {}

    def inputs(self, streams: Streams) -> list[Array]:
        """By family, (step, input)."""
        self.start = self.start or streams
        signals, inputs = self.senses.signals(streams, self.start), []
        for family, history, own in zip(self.senses.families, self.histories, signals, strict=True):
            values = family.tamed(own)
            inputs.append(family.inputs(values, history.past_of(values)))
        return inputs


def inputs_in_pieces(senses: Senses, streams: Streams) -> Iterator[list[Array]]:
    """Those of a whole episode, so many steps at a time that a long one needs little memory."""
    watcher = Watcher(senses)
    for start in range(0, len(next(iter(streams.values()))), _STEPS_AT_ONCE):
        yield watcher.inputs({key: x[start : start + _STEPS_AT_ONCE] for key, x in streams.items()})


def _beyond(lows: Array, highs: Array, share: float, margin: float) -> tuple[Array, Array]:
    """The range without `share` of the rows at each end, widened by `margin` times itself."""
    low, high = np.quantile(lows, share, axis=0), np.quantile(highs, 1 - share, axis=0)
    # A flag that is seldom set has no usual range to hold against it.
    wider = np.where(high > low, margin * (high - low), np.inf)
    return low - wider, high + wider


def _films(streams: Streams) -> list[Array]:
    return [each for each in streams.values() if each.ndim > 2]


def _some_steps(rows: Array) -> Array:
    return rows[:: math.ceil(len(rows) / _STEPS_MEASURED)]


def _telling_frames(frames: Array) -> Array:
    """Some spread over an episode, and those whose mean colour jumps most, as in a flash."""
    means = frames.reshape(*frames.shape[:2], -1).sum(1, dtype=np.uint32)
    means = means.reshape(len(frames), *frames.shape[2:]).mean(1)
    jumps = np.linalg.norm(np.diff(means, axis=0, prepend=means[:1]), axis=1)
    spread = np.linspace(0, len(frames) - 1, _FRAMES_MEASURED // 2).astype(int)
    chosen: Array = frames[np.union1d(spread, np.argsort(-jumps)[: _FRAMES_MEASURED // 2])]
    return chosen


def _closest_pairs(values: Array, late: Array, most: int) -> Array:
    """(2, pair): the signals whose difference varies least beside their own variation.

    Such signals are in the same units and follow each other, as a gripper and its load do. Late
    steps are also judged alone, since a signal may be a mere placeholder until then.
    """
    if not 1 < values.shape[1] <= _MOST_PAIRED or len(late) < 2:
        return np.zeros((2, 0), int)
    one, other = pairs = np.array(np.triu_indices(values.shape[1], 1))
    looseness = np.ones(len(one))
    for covariance in np.cov(values.T), np.cov(late.T) + np.diag(0.05 * values.var(0)):
        apart = covariance[one, one] + covariance[other, other]
        looseness = np.minimum(looseness, 1 - 2 * covariance[one, other] / (apart + 1e-300))
    closest = np.argsort(looseness, kind="stable")[:most]
    chosen: Array = pairs[:, closest[looseness[closest] < _LOOSEST_PAIR]]
    return chosen
