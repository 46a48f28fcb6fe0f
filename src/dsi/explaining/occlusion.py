"""What a detector makes of a step when some signals or pixels have moved differently."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dsi.detectors.base import Detector
from dsi.detectors.forecast.senses import History, Past
from dsi.detectors.forecast.turns import log_odds
from dsi.detectors.methods.forecast import Forecast
from dsi.episodes.record import Array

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

    def window(self, key: str, motion: Array, last: int = 0) -> Array:
        """Of a stream, the steps that a variant changes, or only the `last` so many of them."""
        values = self.streams[key][self.start : self.step + 1][-last:]
        is_free = (motion if values.ndim == 2 else motion[..., None]) == FREE
        window = np.where(is_free, values, self.rest[key])
        if key in self.contrast:
            window[-1] += (motion == SWAPPED) * self.contrast[key]
        return window


class ForecastOcclusion(Occlusion):
    """Many times faster: it forecasts from that step alone, for all variants at once."""

    model: Forecast
    most_moments = 5000

    def responses(self, variants: Variants) -> Array:
        model, count = self.model, len(next(iter(variants.values())))
        # A short film of each variant's last two steps.
        pairs = {
            key: np.concatenate([self.window(key, each, 2)[[0, -1]] for each in variants[key]])
            for key in self.streams
        }
        inputs, changed = [], model.senses.signals(pairs, self.streams)
        for family, past, signals in zip(model.senses.families, self.pasts, changed, strict=True):
            values = family.tamed(signals)
            varied = past._replace(previous=values[::2], step=past.step.repeat(count))
            inputs.append(family.inputs(values[1::2], varied))
        evidence = model.evidence(inputs, np.full(count, self.step))
        # The blend's memory treats each output by itself, so variants pass as further outputs.
        side_by_side = evidence.swapaxes(0, 1).reshape(1, evidence.shape[1], -1)
        terms = model.new_memory().terms(side_by_side, np.array([self.step]))
        return log_odds(model.blend(terms.reshape(terms.shape[1], count, -1).swapaxes(0, 1)))

    @cached_property
    def pasts(self) -> list[Past]:
        """By family, of the step as it was recorded."""
        senses, so_far = self.model.senses, {k: x[: self.step + 1] for k, x in self.streams.items()}
        pairs = zip(senses.families, senses.signals(so_far, so_far), strict=True)
        whole = [History().past_of(family.tamed(signals)) for family, signals in pairs]
        return [Past(*(part[-1:] for part in each)) for each in whole]


def occlusion_class(model: Detector[Any]) -> type[Occlusion]:
    return ForecastOcclusion if isinstance(model, Forecast) else Occlusion


def resting(values: Array, start: int, step: int) -> Array:
    """The median of three steps before `step`, so that a flash among them is not held."""
    a, b, c = values[np.array([start - 1, start, (start + step) // 2]).clip(0)]
    median: Array = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return median
