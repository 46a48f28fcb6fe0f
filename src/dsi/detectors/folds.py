"""Splits episodes into folds."""

import numpy as np

from dsi.episodes.record import Array

FEWEST_IN_A_FOLD = 2


def usual_fold_count(episodes: int) -> int:
    return 5 if episodes >= 5 * FEWEST_IN_A_FOLD else min(3, episodes)


def assign_folds(
    targets: Array, groups: Array | None, count: int, rng: np.random.Generator
) -> Array:
    """Each episode's fold. There are fewer than `count` if there are fewer groups."""
    if groups is None:
        shuffled = rng.permutation(len(targets))
        # Dealt out in the order of the outcomes, so that each fold gets its share of them. Unlike
        # `StratifiedKFold`, this also serves returns, and classes with fewer episodes than folds.
        places = np.argsort(shuffled[np.argsort(targets[shuffled], kind="stable")])
        return places % count
    from sklearn.model_selection import GroupKFold

    # It balances the folds' sizes in the order of the groups' numbers, so those are shuffled.
    numbers, folds = rng.permutation(groups.max() + 1)[groups], np.zeros(len(groups), int)
    splits = GroupKFold(min(count, len(set(groups)))).split(groups, groups=numbers)
    for fold, (_, members) in enumerate(splits):
        folds[members] = fold
    return folds
