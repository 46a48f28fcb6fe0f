"""Splits episodes into folds."""

import numpy as np

from dsi.detectors.data import DataSummary
from dsi.episodes.record import Array

FEWEST_IN_A_FOLD = 2


def usual_fold_count(data: DataSummary, episodes: int) -> int:
    """More folds leave more episodes to train on, but a camera's networks are slow."""
    return 5 if not data.has_frames and episodes >= 5 * FEWEST_IN_A_FOLD else min(3, episodes)


def assign_folds(
    targets: Array, groups: Array | None, count: int, rng: np.random.Generator
) -> Array:
    """Each episode's fold. There are fewer than `count` if there are fewer groups."""
    if groups is None:
        shuffled = rng.permutation(len(targets))
        # Dealt out in the order of the outcomes, so that each fold gets its share of rare ones.
        places = np.argsort(shuffled[np.argsort(targets[shuffled], kind="stable")])
        return places % count
    sizes = np.bincount(groups)
    fold_of_group, filled = np.zeros_like(sizes), np.zeros(count, int)
    for group in sorted(rng.permutation(len(sizes)), key=lambda each: -sizes[each]):
        fold_of_group[group] = filled.argmin()
        filled[fold_of_group[group]] += sizes[group]
    folds: Array = fold_of_group[groups]
    return folds
