"""From an episode's forecasts to its scores."""

import math

import numpy as np

from dsi.detectors.forecast.settings import ForecastSettings
from dsi.episodes.record import Array


def turn_scores(forecasts: Array, blind: Array, settings: ForecastSettings) -> Array:
    """Scores in [0, 1). `blind` is the forecast before the first step.

    Forecasts are (step, output), in standard deviations of the outcome: a turn of one scores 0.5.
    """
    steps = len(forecasts)
    kept = _decay(settings.smoothing * steps)
    before = _running_mean(np.vstack([blind, forecasts[:-1]]), kept)
    after = _running_mean(forecasts[::-1], kept)[::-1]
    turns = np.linalg.norm(after - before, axis=1)
    # Near the end a forecast turns because the outcome shows, whenever it was decided.
    turns *= np.minimum(np.arange(steps, 0, -1) / max(settings.ending * steps, 1), 1)
    # The steps that brought a turn about lie before its peak, never after it.
    turns[1:][turns[1:] < turns[:-1]] = 0
    carried = _decay(settings.lead * steps)
    for step in reversed(range(steps - 1)):
        turns[step] = max(turns[step], carried * turns[step + 1])
    scores: Array = turns / (1 + turns)
    return scores


def _decay(steps: float) -> float:
    return math.exp(-1 / steps) if steps else 0.0


def _running_mean(values: Array, kept: float) -> Array:
    means = values.astype(np.float64)
    for step in range(1, len(means)):
        means[step] += kept * (means[step - 1] - means[step])
    return means
