"""What a detector makes of a step when some signals or pixels have moved differently."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from dsi.detectors.base import Detector
from dsi.detectors.batches import Batch
from dsi.detectors.forecast.blend import Memory
from dsi.detectors.forecast.frames import Camera
from dsi.detectors.forecast.recurrent import RecurrentForecast
from dsi.detectors.forecast.sample import Reader, log_odds
from dsi.detectors.forecast.stepwise import StepwiseForecast
from dsi.episodes.record import Array
from dsi.episodes.streams import main_streams, observations_of

HELD, FREE, SWAPPED = range(3)
Streams = Mapping[str, Array]
Variants = Mapping[str, Array]
"""By stream, one of those three for each (variant, signal) or (variant, row, column)."""


class Occlusion:
    """It works through `Detector.score`, so it serves every method."""

    most_moments = 100
    """So many are attributed, in a time that stays short beside that of training."""

    def __init__(
        self, model: Detector[Any], streams: Streams, start: int, step: int, contrast: Streams
    ) -> None:
        """What is held rests from `start` to `step`. What is swapped then moves by `contrast`."""
        self.model, self.streams, self.start, self.step = model, streams, start, step
        self.contrast = contrast
        self.rest = {key: resting(values, start, step) for key, values in streams.items()}

    def responses(self, variants: Variants) -> Array:
        """(variant, output): the forecast at the step, or else its score."""
        responses = []
        for motions in zip(*variants.values(), strict=True):
            scores = self.model.score(self.changed(dict(zip(variants, motions, strict=True))))
            if scores.prediction is None:
                responses.append(scores.score[self.step, None])
            else:
                forecast = self.model.data.forecasts(scores)[self.step]
                responses.append(log_odds(forecast) if scores.chances else forecast)
        return np.array(responses)

    def changed(self, variant: Streams) -> dict[str, Array]:
        """The whole episode, in one variant."""
        changed = dict(self.streams)
        for key, motion in variant.items():
            changed[key] = self.streams[key].copy()
            changed[key][self.start : self.step + 1] = self.window(key, motion)
        return changed

    def window(self, key: str, motion: Array) -> Array:
        """Of a stream, the steps that a variant changes."""
        values = self.streams[key][self.start : self.step + 1]
        is_free = (motion if values.ndim == 2 else motion[..., None]) == FREE
        window = np.where(is_free, values, self.rest[key])
        if key in self.contrast:
            window[-1] += (motion == SWAPPED) * self.contrast[key]
        return window


class RecurrentOcclusion(Occlusion):
    """Many times faster: the steps before the change are read once, and none after it."""

    model: RecurrentForecast
    most_moments = 5000

    @torch.no_grad()
    def responses(self, variants: Variants) -> Array:
        model, state = self.model, None

        def features(observations: Array) -> torch.Tensor:
            batch = Batch.alone(observations, model.device)
            return torch.as_tensor(model.between(model.encoder(batch.observations)))

        windows = {
            key: np.concatenate([self.window(key, motion) for motion in variants[key]])
            for key in main_streams(self.streams)
        }
        inputs = features(observations_of(windows)).unflatten(0, (-1, self.step + 1 - self.start))
        if self.start:
            _, memory = model.lstm(features(observations_of(self.streams)[: self.start])[None])
            state = tuple(each.repeat(1, len(inputs), 1) for each in memory)
        outputs = model.outcome(model.lstm(inputs, state)[0][:, -1])
        forecasts = (outputs.softmax(1) if model.data.classes else outputs).cpu().numpy()
        return log_odds(forecasts) if model.data.classes else np.asarray(forecasts)


class StepwiseOcclusion(Occlusion):
    """Many times faster: it forecasts from that step alone, for all variants at once."""

    model: StepwiseForecast
    most_moments = 5000

    @torch.no_grad()
    def responses(self, variants: Variants) -> Array:
        parts = self.model.parts
        rows = {read: self.rows(read, variants) for read in {part.read for part in parts}}
        evidence = np.concatenate([part.evidence(rows[part.read]) for part in parts], 1)
        count, columns, outputs = evidence.shape
        # The blend's memory treats each output by itself, so variants pass as further outputs.
        inputs = Memory(1).inputs(evidence.swapaxes(0, 1).reshape(1, columns, -1))
        return log_odds(self.model.blend(inputs.reshape(-1, count, outputs).swapaxes(0, 1)))

    def rows(self, read: Reader, variants: Variants) -> Array:
        """What `read` makes of the step in each variant."""
        if isinstance(read, Camera):
            return self._camera_rows(read, variants)
        keys = [key for key, values in self.streams.items() if values.ndim == 2]
        motions, step = np.hstack([variants[key] for key in keys]), np.array([self.step])
        # A signal's inputs ignore the other signals, so three readings give those of every variant.
        alike = (dict.fromkeys(keys, np.array(each)) for each in (HELD, FREE, SWAPPED))
        readings = np.concatenate([read(self.changed(each), step) for each in alike])
        inputs = np.arange(readings.shape[1])
        return np.asarray(readings[motions[:, inputs % motions.shape[1]], inputs])

    def _camera_rows(self, read: Camera, variants: Variants) -> Array:
        """It reads a frame, the one before and the first, so all variants fit in one short film."""
        cameras = [key for key, values in self.streams.items() if values.ndim > 2]
        frames, key = self.streams[cameras[read.number]], cameras[read.number]
        is_free = (variants[key] == FREE).astype(np.uint8).repeat(frames.shape[3], 2)
        pair, rest = frames[[max(self.step - 1, 0), self.step]], self.rest[key]
        moved = (pair - rest).reshape(2, *is_free.shape[1:])  # bytes wrap around, and back
        pairs = rest + (is_free[:, None] * moved).reshape(-1, *rest.shape)
        film = np.concatenate([frames[:1], pairs])
        return read(dict.fromkeys(cameras, film), np.arange(2, len(film), 2))


def occlusion_class(model: Detector[Any]) -> type[Occlusion]:
    if isinstance(model, StepwiseForecast):
        return StepwiseOcclusion
    return RecurrentOcclusion if isinstance(model, RecurrentForecast) else Occlusion


def resting(values: Array, start: int, step: int) -> Array:
    """The median of three steps before `step`, so that a flash among them is not held."""
    a, b, c = values[np.array([start - 1, start, (start + step) // 2]).clip(0)]
    median: Array = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return median
