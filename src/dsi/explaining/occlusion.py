"""What a detector makes of a moment when parts of the observations move differently."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from dsi.detectors.base import Detector
from dsi.detectors.forecast.blend import remembered
from dsi.detectors.forecast.frames import Camera
from dsi.detectors.forecast.parts import Part, evidence_of
from dsi.detectors.forecast.sample import log_odds
from dsi.detectors.forecast.stepwise import StepwiseForecast
from dsi.episodes.record import Array

HELD, FREE, SWAPPED = range(3)
Streams = Mapping[str, Array]
Variant = Mapping[str, Array]
"""For each stream, one of those three for each signal or pixel. Pixels are never swapped."""

_MOST_STEPS_JUDGED = 8


class Occlusion:
    """It works through `Detector.score`, so it serves every method."""

    most_moments = 100
    """So many are attributed, in a time that stays short beside that of training."""

    def __init__(
        self, model: Detector[Any], streams: Streams, step: int, reach: int, contrast: Streams
    ) -> None:
        """A swapped signal moves as in `contrast`, whose steps are those of `window_steps`."""
        self.model, self.streams, self.step = model, streams, step
        self.start = max(step - reach - 1, 0)
        """Whatever is held keeps the value that it had at this step."""
        self.stop = min(step + reach + 1, len(next(iter(streams.values()))))
        kept = np.arange(self.start, self.stop) - (step - reach - 1)
        self.contrast = {name: each[kept] - each[kept[0]] for name, each in contrast.items()}

    def responses(self, variants: Sequence[Variant]) -> Array:
        """(variant, output): the forecast just after the moment, or else the moment's score."""
        responses = []
        for variant in variants:
            scores = self.model.score(self._changed(variant))
            if scores.prediction is None:
                responses.append(scores.score[self.step, None])
            else:
                forecasts = self.model.data.forecasts(scores)[self.step : self.stop]
                responses.append((log_odds(forecasts) if scores.chances else forecasts).mean(0))
        return np.array(responses)

    def _changed(self, variant: Variant) -> dict[str, Array]:
        changed, window = dict(self.streams), slice(self.start, self.stop)
        for name, motion in variant.items():
            values = changed[name] = self.streams[name].copy()
            held = values[self.start]
            if values.ndim == 2:
                swapped = held + self.contrast.get(name, 0)
                values[window] = np.choose(motion, [held, values[window], swapped])
            else:
                values[window] = np.where(motion[..., None] == FREE, values[window], held)
        return changed


class StepwiseOcclusion(Occlusion):
    """Many times faster: its parts judge only the changed steps, of all variants at once."""

    model: StepwiseForecast
    most_moments = 2000

    def __init__(
        self, model: StepwiseForecast, streams: Streams, step: int, reach: int, contrast: Streams
    ) -> None:
        super().__init__(model, streams, step, reach, contrast)
        self.streams = {name: values[: self.stop] for name, values in streams.items()}
        self.evidence = evidence_of(model.parts, self.streams)
        self.evidence[0] = 0  # as in scoring
        # Of a long window, the steps around the moment stand for the rest.
        changed = np.arange(self.start + 1, self.stop)
        self.steps = np.sort(changed[np.argsort(abs(changed - step))[:_MOST_STEPS_JUDGED]])

    @torch.no_grad()
    def responses(self, variants: Sequence[Variant]) -> Array:
        judged = np.concatenate([self._judged(part, variants) for part in self.model.parts], 2)
        # The blend's memory treats each output by itself, so variants pass as further outputs.
        before = np.tile(self.evidence[: self.steps[0]], len(variants))
        evidence = np.concatenate([before, np.concatenate(list(judged), 2)])
        inputs = remembered(evidence, self.model.data.longest)[self.step :]
        forecasts = self.model.blend(np.concatenate(np.split(inputs, len(variants), 2)))
        responses: Array = log_odds(forecasts).reshape(len(variants), len(inputs), -1).mean(1)
        return responses

    def _judged(self, part: Part, variants: Sequence[Variant]) -> Array:
        """(variant, step, column, output). Those that look alike to `part` are judged once."""
        if isinstance(part.read, Camera):
            names = [[name for name, v in self.streams.items() if v.ndim > 2][part.read.number]]
        else:
            names = [name for name, values in self.streams.items() if values.ndim == 2]
        own = [np.hstack([each[name] for name in names]) for each in variants]
        distinct = {motion.tobytes(): motion for motion in own}
        evidence = part.evidence(self._rows(part, names, np.array(list(distinct.values()))))
        places = {key: place for place, key in enumerate(distinct)}
        by_variant = evidence.reshape(len(distinct), -1, *evidence.shape[1:])
        return by_variant[[places[motion.tobytes()] for motion in own]]

    def _rows(self, part: Part, names: list[str], motions: Array) -> Array:
        def read(motion: Array) -> Array:
            return part.read(self._changed(dict.fromkeys(names, motion)), self.steps)

        if isinstance(part.read, Camera):
            return np.concatenate(list(map(read, motions)))
        # A signal's inputs ignore the other signals, so three readings give those of every variant.
        readings = np.array([read(np.array(each)) for each in (HELD, FREE, SWAPPED)])
        inputs = np.arange(readings.shape[2])
        chosen = readings[motions[:, inputs % motions.shape[1]], :, inputs]
        rows: Array = chosen.transpose(0, 2, 1).reshape(-1, len(inputs))
        return rows


def occlusion_class(model: Detector[Any]) -> type[Occlusion]:
    return StepwiseOcclusion if isinstance(model, StepwiseForecast) else Occlusion


def window_steps(step: int, reach: int, length: int) -> Array:
    """Those around a moment. Past an end of the episode, its last step repeats."""
    return np.arange(step - reach - 1, step + reach + 1).clip(0, length - 1)
