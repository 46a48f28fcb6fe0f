"""k-means, with the number of clusters chosen by their silhouette (Rousseeuw, 1987)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dsi.episodes.record import Array

_MOST_CLUSTERS, _FEWEST_MEMBERS = 6, 3
_LEAST_SILHOUETTE = 0.3  # below it there is no structure to speak of
_STARTS, _ROUNDS = 8, 30
_MOST_FITTED = 600


def clusters_of(views: Sequence[Array], gap: float) -> Array:
    """A number for each point, from the view of them in which they cluster best; or else 0.

    Any two centres lie `gap` apart on some axis, since noise in few dimensions clusters too.
    """
    silhouette, labels = max(
        (_best_clusters(each, gap) for each in views), key=lambda each: each[0]
    )
    return labels if silhouette >= _LEAST_SILHOUETTE else np.zeros_like(labels)


def _best_clusters(points: Array, gap: float) -> tuple[float, Array]:
    rng = np.random.default_rng(0)
    fitted = points[rng.permutation(len(points))[:_MOST_FITTED]]
    squares = _squared_distances(fitted, fitted)
    best, centres = 0.0, fitted[:1]
    for count in range(2, min(_MOST_CLUSTERS, len(fitted) // _FEWEST_MEMBERS) + 1):
        tried = (_k_means(fitted, _seeds(squares, count, rng)) for _ in range(_STARTS))
        _, labels, means = min(tried, key=lambda each: each[0])
        # A few strays join the nearest cluster.
        means = means[np.bincount(labels, minlength=count) >= _FEWEST_MEMBERS]
        labels = _squared_distances(fitted, means).argmin(1)
        are_apart = all(np.abs(a - b).max() >= gap for a, b in combinations(means, 2))
        if are_apart and (silhouette := _silhouette(np.sqrt(squares), labels)) > best:
            best, centres = silhouette, means
    return best, _squared_distances(points, centres).argmin(1)


def _seeds(squares: Array, count: int, rng: np.random.Generator) -> list[int]:
    """As in k-means++: each is drawn the likelier, the farther it lies from those before it."""
    seeds = [int(rng.integers(len(squares)))]
    while len(seeds) < count:
        weights = squares[seeds].min(0).cumsum()
        seeds.append(int(np.searchsorted(weights, rng.random() * weights[-1])))
    return seeds


def _k_means(points: Array, seeds: list[int]) -> tuple[float, Array, Array]:
    """The sum of squared distances, the labels and the centres."""
    centres, labels = points[seeds], np.full(len(points), -1)
    for _ in range(_ROUNDS):
        squares = _squared_distances(points, centres)
        if np.array_equal(labels, labels := squares.argmin(1)):
            break
        members = np.eye(len(seeds))[labels]
        centres = members.T @ points / members.sum(0).clip(1)[:, None]
    return float(squares.min(1).sum()), labels, centres


def _silhouette(distances: Array, labels: Array) -> float:
    members = (labels[:, None] == np.unique(labels)).astype(float)
    if members.shape[1] < 2:
        return 0
    means = distances @ members / (members.sum(0) - members).clip(1)
    own, other = means[members > 0], np.where(members > 0, np.inf, means).min(1)
    return float(np.mean((other - own) / np.maximum(own, other).clip(1e-12)))


def _squared_distances(first: Array, second: Array) -> Array:
    squares: Array = (
        np.square(first).sum(1)[:, None] + np.square(second).sum(1) - 2 * first @ second.T
    )
    return squares.clip(0)
