"""From an episode's forecasts to its scores."""

import math
from itertools import accumulate

import numpy as np

from dsi.episodes.record import Array


def running_turns(forecasts: Array, start: Array, span: float) -> Array:
    """At each step, the mean forecast from it on less that before it, as (step, output).

    Both means fade by a factor of e in `span` steps. `start` is the forecast before the first step.
    """
    before = running_mean(np.vstack([start, forecasts[:-1]]), span)
    turns: Array = running_mean(forecasts[::-1], span)[::-1] - before
    return turns


def scores_of_turns(sizes: Array, ending: float, lead: float) -> Array:
    """Scores in [0, 1): a turn of one standard deviation of the outcome scores 0.5.

    `ending` and `lead` are shares of the episode's length, as in `ForecastSettings`.
    """
    steps, carried = len(sizes), _decay(lead * len(sizes))
    # Near the end a forecast turns because the outcome shows, whenever it was decided.
    sizes = sizes * np.minimum(np.arange(steps, 0, -1) / max(ending * steps, 1), 1)
    # The steps that brought a turn about lie before its peak, never after it.
    sizes[1:][sizes[1:] < sizes[:-1]] = 0
    led = np.array(list(accumulate(sizes[::-1].tolist(), lambda a, b: max(carried * a, b))))[::-1]
    scores: Array = led / (1 + led)
    return scores


def _decay(steps: float) -> float:
    return math.exp(-1 / steps) if steps else 0.0


def running_mean(values: Array, span: float) -> Array:
    """Of each column so far, fading by a factor of e in `span` steps."""
    kept = _decay(span)
    columns = (accumulate(each, lambda a, b: b + kept * (a - b)) for each in values.T.tolist())
    return np.array(list(map(list, columns))).T
