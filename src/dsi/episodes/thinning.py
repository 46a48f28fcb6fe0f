"""Fewer rows of signals that still show each brief event, alike in an import and live."""

import numpy as np

from dsi.episodes.streams import Array

_TIE = 1.001  # so that rounding never decides between a rise and an equal fall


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
    thinned: Array = kept[places]
    return thinned
