"""The blind baseline that predicts an outcome from the episode's length."""

import numpy as np

from dsi.episodes.record import Array

_NEIGHBOURS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1024)


def length_errors(lengths: Array, targets: Array, folds: Array) -> Array:
    """Held-out squared errors of the mean over episodes of a like length.

    It gets the number of neighbours that suits it best, which only makes it harder to beat.
    """
    errors = np.zeros((len(_NEIGHBOURS), len(lengths)))
    for fold in np.unique(folds):
        asked, known = folds == fold, np.flatnonzero(folds != fold)
        known = known[np.argsort(lengths[known], kind="stable")]
        sums = np.vstack([np.zeros_like(targets[:1]), targets[known].cumsum(0)])
        first = np.searchsorted(lengths[known], lengths[asked], "left")
        last = np.searchsorted(lengths[known], lengths[asked], "right")
        for row, neighbours in enumerate(_NEIGHBOURS):
            reach = np.maximum(neighbours, first == last)
            start, stop = (first - reach).clip(0), (last + reach).clip(max=len(known))
            means = (sums[stop] - sums[start]) / (stop - start)[:, None]
            errors[row, asked] = np.square(means - targets[asked]).sum(1)
    best: Array = errors[errors.mean(1).argmin()]
    return best
