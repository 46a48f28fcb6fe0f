"""Fewer rows of signals that still show each brief event, alike in an import and live."""

import numpy as np

from dsi.episodes.streams import Array

_TIE = 1.001  # so that rounding never decides between a rise and an equal fall
_USUAL_CHANGES = 0.9


def extremes_at(values: Array, rows: Array) -> Array:
    """For each of `rows`, each signal's extreme since the one before. No later row plays a part.

    The extreme is the value farthest from where the signal stood at the earlier row. So a steady
    rise is merely sampled, while a spike between two of `rows` shows at the second.

    Args:
        values: As (row, signal).
        rows: In order; one may be repeated.

    Returns:
        As (len(rows), signal).
    """
    distinct, places = np.unique(rows, return_inverse=True)
    kept = values[distinct]
    if len(distinct) > 1:
        before, until_last = kept[:-1].astype(float), values[: distinct[-1] + 1]
        high = np.maximum.reduceat(until_last, distinct[:-1] + 1)
        low = np.minimum.reduceat(until_last, distinct[:-1] + 1)
        kept[1:] = np.where(before - low > _TIE * (high - before), low, high)
    extremes: Array = kept[places]
    return extremes


def thinned(values: Array, rows: Array) -> Array:
    """As `extremes_at`, but a jump after the last of `rows`, such as a crash, shows at that one."""
    kept, last = extremes_at(values, rows), values[rows[-1]].astype(float)
    rest = extremes_at(values, np.array([rows[-1], len(values) - 1]))[1]
    usual = np.quantile(abs(np.diff(kept.astype(float), axis=0)), _USUAL_CHANGES, axis=0)
    kept[-1] = np.where(abs(rest - last) > np.maximum(usual, abs(kept[-1] - last)), rest, kept[-1])
    return kept
