"""The parts that judge single steps, and their training in folds."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

import numpy as np
import torch

from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.frames import Camera, FrameNetwork
from dsi.detectors.forecast.novelty import Novelty
from dsi.detectors.forecast.sample import Lesson, Reader, StepSample, Streams
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.signals import SignalNetworks, read_signals
from dsi.detectors.forecast.values import MOST_SIGNALS, LandmarkValue
from dsi.episodes.record import Array
from dsi.runtime.progress import progress

_STEPS_AT_ONCE, _FOLDS_AT_ONCE = 2**14, 5


class Part(Protocol):
    columns: int

    @property
    def read(self) -> Reader: ...

    def fit(self, sample: StepSample, lesson: Lesson) -> None: ...

    def evidence(self, rows: Array) -> Array:
        """(step, column, output): how far each of its opinions moves the base rate's log-odds."""


def parts_for(data: DataSummary, outputs: int, settings: ForecastSettings) -> list[Part]:
    """The first column of the first part judges the state as it is. A value comes last."""
    parts: list[Part] = []
    if signals := signal_count(data):
        parts += [SignalNetworks(signals, outputs, settings), signal_novelty(signals, outputs)]
    parts += [FrameNetwork(each, outputs, settings) for each in cameras(data, settings)]
    return [*parts, LandmarkValue(signals, outputs)] if 0 < signals <= MOST_SIGNALS else parts


def signal_count(data: DataSummary) -> int:
    return sum(shape[0] for shape in _shapes(data) if len(shape) == 1)


def cameras(data: DataSummary, settings: ForecastSettings) -> list[Camera]:
    shapes = [shape for shape in _shapes(data) if len(shape) == 3]
    return [Camera(number, shape, settings.shrink) for number, shape in enumerate(shapes)]


def signal_novelty(signals: int, outputs: int) -> Novelty:
    """It compares changes and drifts, since each episode may have levels of its own."""
    return Novelty(read_signals, lambda rows: rows[:, signals:-1], 2 * signals, outputs)


def fit_parts(folds: Sequence[Sequence[Part]], lessons: Sequence[Lesson]) -> None:
    """Train each fold's parts. One sample at a time is in memory, and serves all folds."""
    first, sample, sampled_for = lessons[0], None, None
    for place, fold in progress(list(np.ndindex(len(folds[0]), len(folds))), "training"):
        part = folds[fold][place]
        if sample is None or part.read != sampled_for:
            sample = None  # freed before the next is drawn
            sample = StepSample.draw(first.episodes, first.lengths, part.read, first.rng)
            sampled_for = part.read
        if not isinstance(part, SignalNetworks):
            part.fit(sample, lessons[fold])
        elif fold % _FOLDS_AT_ONCE == 0:
            together = slice(fold, fold + _FOLDS_AT_ONCE)
            networks = [cast(SignalNetworks, each[place]) for each in folds[together]]
            part.fit_together(networks, sample, lessons[together])


@torch.no_grad()
def evidence_of(parts: Sequence[Part], streams: Streams) -> Array:
    """(step, column, output), with all the parts' columns side by side."""
    count, pieces = len(next(iter(streams.values()))), []
    for steps in np.split(np.arange(count), range(_STEPS_AT_ONCE, count, _STEPS_AT_ONCE)):
        rows = {read: read(streams, steps) for read in {part.read for part in parts}}
        pieces.append(judged(parts, rows))
    return np.concatenate(pieces)


def judged(parts: Sequence[Part], rows: Mapping[Reader, Array]) -> Array:
    """The same, from what each reader has made of some steps."""
    return np.concatenate([part.evidence(rows[part.read]) for part in parts], 1, dtype=np.float32)


def _shapes(data: DataSummary) -> list[tuple[int, ...]]:
    return list(data.stream_shapes.values()) or [data.observation_shape]
