"""From an episode's forecasts to its scores."""

import math
from itertools import accumulate

import numpy as np

from dsi.episodes.record import Array

_SHOULDER = 0.45  # of a turn's size, for the step just before it


def running_turns(forecasts: Array, span: float) -> Array:
    """At each step, the mean forecast from it on less that before it.

    Both means fade by a factor of e in `span` steps.
    """
    before = running_mean(np.concatenate([forecasts[:1], forecasts[:-1]]), span)
    turns: Array = running_mean(forecasts[::-1], span)[::-1] - before
    turns[0] = 0  # how an episode starts is no turn
    return turns


def peaks_of(sizes: Array) -> Array:
    """The sizes that no neighbour exceeds, and 0 elsewhere."""
    padded = np.pad(sizes, 1)
    peaks: Array = sizes * ((sizes > padded[:-2]) & (sizes >= padded[2:]) & (sizes > 0))
    return peaks


def scores_of_turns(sizes: Array, lead: float) -> Array:
    """Scores in [0, 1): a turn of one standard deviation of the outcome scores 0.5.

    Only peaks count. The actions that brought a turn about lie before it, so those steps get a
    shoulder, which falls by a factor of e in `lead` of the episode.
    """
    peaks = peaks_of(sizes)
    heights = np.maximum(peaks, _SHOULDER * led_back(peaks, lead))
    scores: Array = heights / (1 + heights)
    return scores


def led_back(sizes: Array, lead: float) -> Array:
    """The largest size from each step on, fading by a factor of e in `lead` of the episode."""
    kept = _decay(lead * len(sizes))
    return np.array(list(accumulate(sizes[::-1].tolist(), lambda a, b: max(kept * a, b))))[::-1]


def running_mean(values: Array, span: float) -> Array:
    """Along the first axis, fading by a factor of e in `span` steps."""
    # Each pass doubles how far the sum reaches back, so a long episode needs few.
    kept, means = _decay(span), values - values[:1].astype(float)
    means *= 1 - kept
    for shift in (2**power for power in range(len(values).bit_length())):
        means[shift:] += kept**shift * means[:-shift]
    result: Array = means + values[:1]
    return result


def _decay(steps: float) -> float:
    return math.exp(-1 / steps) if steps else 0.0


def sigmoid(logits: Array) -> Array:
    probabilities: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return probabilities


def log_odds(probability: Array) -> Array:
    clipped = np.clip(probability, 1e-3, 1 - 1e-3)
    odds: Array = np.log(clipped / (1 - clipped))
    return odds
