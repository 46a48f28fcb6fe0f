"""Splits points into clusters, but only into those that other such points would fall into too."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dsi.episodes.record import Array

FEWEST_MEMBERS = 3

_MOST_CLUSTERS = 6
_LEAST_SILHOUETTE = 0.3  # below it there is no structure to speak of
_OTHER_WAY = 0.25
_STARTS, _MOST_FITTED = 8, 600
_HALVINGS, _LEAST_AGREEMENT = 8, 0.8


def clusters_of(views: Sequence[Array], gap: float) -> Array:
    """A number for each point, from the view of them in which they cluster best; or else 0.

    Any two centres lie `gap` apart on some axis, since noise in few dimensions clusters too. And
    each exceeds the other on some axis, since more of the same is no other kind.
    """
    return max((_best_clusters(each, gap) for each in views), key=lambda each: each[0])[1]


def _best_clusters(points: Array, gap: float) -> tuple[float, Array]:
    """By k-means, for the number of clusters that has the best silhouette (Rousseeuw, 1987)."""
    fitted = np.random.default_rng(0).permutation(points)[:_MOST_FITTED]
    most = min(_MOST_CLUSTERS, len(fitted) // FEWEST_MEMBERS, len(np.unique(fitted, axis=0)))
    best, labels = 0.0, np.zeros(len(points), int)
    if most < 2 or np.ptp(fitted, axis=0).max() < gap:
        return best, labels  # before scikit-learn, which is slow to import
    from sklearn.metrics import silhouette_score

    for count in range(2, most + 1):
        centres = _centres(fitted, count)
        # A few strays join the nearest cluster.
        centres = centres[np.bincount(_nearest(fitted, centres), minlength=count) >= FEWEST_MEMBERS]
        if len(centres) > 1 and all(_differ(a - b, gap) for a, b in combinations(centres, 2)):
            silhouette = silhouette_score(fitted, found := _nearest(fitted, centres))
            if silhouette > max(best, _LEAST_SILHOUETTE) and _is_stable(fitted, found, count):
                best, labels = silhouette, _nearest(points, centres)
    return best, labels


def _differ(excess: Array, gap: float) -> bool:
    less, more = sorted([excess.max(), -excess.min()])
    return bool(more >= gap and less >= _OTHER_WAY * gap)


def _is_stable(points: Array, labels: Array, count: int) -> bool:
    """Whether the clusters of half of the points mostly sort the others as `labels` do."""
    from sklearn.metrics import adjusted_rand_score

    rng, agreements = np.random.default_rng(0), []
    for _ in range(_HALVINGS):
        known, new = np.array_split(rng.permutation(len(points)), 2)
        centres = _centres(points[known], min(count, len(np.unique(points[known], axis=0))))
        agreements.append(adjusted_rand_score(labels[new], _nearest(points[new], centres)))
    return bool(np.median(agreements) >= _LEAST_AGREEMENT)


def _centres(points: Array, count: int) -> Array:
    from sklearn.cluster import KMeans

    centres: Array = KMeans(count, n_init=_STARTS, random_state=0).fit(points).cluster_centers_
    return centres


def _nearest(points: Array, centres: Array) -> Array:
    nearest: Array = (np.square(centres).sum(1) - 2 * points @ centres.T).argmin(1)
    return nearest
