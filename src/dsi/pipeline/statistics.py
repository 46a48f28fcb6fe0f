"""Means with 95% intervals."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # its parts load on first use, which spares most jobs a third of a second

from dsi.episodes.record import Array

_RESAMPLES = 2000
FEWEST_FOR_QUARTILES = 5
PERCENT, POINTS = (0, 100), (-100, 100)


class Estimate(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


def over_seeds(values: Sequence[float]) -> Estimate:
    """The mean with Student's t interval."""
    count, mean = len(values), float(np.mean(values))
    if count < 2:
        return Estimate(mean)
    margin = float(
        scipy.special.stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count)
    )
    return Estimate(mean, mean - margin, mean + margin)


def interquartile_mean(values: Sequence[float]) -> Estimate:
    """Of the middle half of the seeds, with a percentile bootstrap (Agarwal et al., 2021)."""
    resampled = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values)))
    low, high = np.percentile(scipy.stats.trim_mean(resampled, 0.25, axis=1), [2.5, 97.5])
    return Estimate(float(scipy.stats.trim_mean(values, 0.25)), float(low), float(high))


def over_episodes(
    rows: Array,
    statistic: Callable[[Array], float] = float,
    within: tuple[float, float] | None = None,
) -> Estimate:
    """A `statistic` of the mean of `rows`, one for each episode, with a percentile bootstrap.

    A bootstrap knows only what it saw, so six wins of six would be certain. Given the range
    `within` which a value lies, the interval also allows for the share that might have gone unseen.
    """
    value = statistic(rows.mean(0))
    if len(rows) < 2:
        return Estimate(value)
    rng = np.random.default_rng(0)
    draws = [
        statistic(rows[rng.integers(len(rows), size=len(rows))].mean(0)) for _ in range(_RESAMPLES)
    ]
    unseen = 1 - 0.025 ** (1 / len(rows))
    least, most = (value + unseen * (end - value) for end in within or (value, value))
    low, high = np.percentile(draws, [2.5, 97.5])
    return Estimate(value, float(min(low, least)), float(max(high, most)))


def percent(shares: Sequence[float] | Array) -> Estimate:
    """Of the episodes, each of which counts from 0 to 1."""
    return over_episodes(100 * np.array(shares, float), within=PERCENT)
