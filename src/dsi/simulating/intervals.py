"""Shares and their differences, with 95% intervals over episodes.

Made-up episodes at the extremes keep an interval honest where the real ones are few or all agree.
For single tries, these are the adjustments of Agresti and Coull, and of Bonett and Price.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_NORMAL_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def share(per_episode: ArrayLike) -> Estimate:
    return _mean(per_episode, [0, 0, 1, 1], 0, 1)


def difference(per_episode: ArrayLike, largest: float = 1) -> Estimate:
    """Of differences that were taken within each episode."""
    return _mean(per_episode, [-1, 1], -largest, largest)


def _mean(values: ArrayLike, made_up: list[int], lowest: float, highest: float) -> Estimate:
    mean, padded = float(np.mean(np.asarray(values))), np.append(values, made_up)
    centre, margin = float(padded.mean()), _NORMAL_95 * float(padded.std()) / math.sqrt(len(padded))
    low, high = max(centre - margin, lowest), min(centre + margin, highest)
    return Estimate(mean, min(low, mean), max(high, mean))
