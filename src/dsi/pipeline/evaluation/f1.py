"""F1 against GridWorld's door and key events, as published and strictly. Results are percent."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.statistics import Estimate, over_episodes

PUBLISHED_THRESHOLDS = np.arange(11) / 10
_THRESHOLD_CANDIDATES = 200


def published_labels(truth: Mapping[str, Array]) -> Array:
    """The authors' labels: doorway frames, one frame early after the key. The key is not one."""
    doorways = np.flatnonzero(truth["in_doorway"])
    has_key = truth["key_taken"].cumsum()[doorways] > 0
    labels = np.zeros_like(truth["in_doorway"])
    labels[doorways - has_key] = True
    return labels


def near(labels: Array, tolerance: int) -> Array:
    """The frames that lie within `tolerance` of a labelled one."""
    counts = np.convolve(labels, np.ones(2 * tolerance + 1))
    return counts[tolerance : tolerance + len(labels)] > 0


def published_f1(scores: Sequence[Array], labels: Sequence[Array], tolerance: int) -> Estimate:
    """The paper's F1: any flag near a label is a hit, at the threshold best for these episodes."""
    counts = []
    for episode, labelled in zip(scores, labels, strict=True):
        flagged, close = episode >= PUBLISHED_THRESHOLDS[:, None], near(labelled, tolerance)
        errors = (flagged & ~close).sum(1) + (~flagged & labelled).sum(1)
        counts.append(np.stack([(flagged & close).sum(1), errors], axis=1))
    return over_episodes(np.array(counts), lambda mean: max(map(_f1, mean)))


def strict_f1(scores: Sequence[Array], labels: Sequence[Array], threshold: float) -> Estimate:
    """Each event is matched to at most one flagged frame within one step, and the reverse."""
    return over_episodes(_strict_counts(scores, labels, threshold), _f1)


def best_strict_threshold(scores: Sequence[Array], labels: Sequence[Array]) -> float:
    """Call this on validation episodes. Candidates are quantiles, so any scale of score will do."""
    levels = np.linspace(0, 1, _THRESHOLD_CANDIDATES + 1)
    candidates = np.unique(np.quantile(np.concatenate(scores), levels, method="lower"))
    return float(max(candidates, key=lambda each: _f1(_strict_counts(scores, labels, each).sum(0))))


def _strict_counts(scores: Sequence[Array], labels: Sequence[Array], threshold: float) -> Array:
    counts = []
    for episode, happened in zip(scores, labels, strict=True):
        flagged, wanted = np.flatnonzero(episode >= threshold), np.flatnonzero(happened)
        hits = _count_matches(set(flagged.tolist()), wanted.tolist())
        counts.append((hits, len(flagged) + len(wanted) - 2 * hits))
    return np.array(counts)


def _count_matches(free: set[int], wanted: list[int]) -> int:
    # Giving each event, in order, its earliest free flag yields a largest matching.
    available = len(free)
    for step in wanted:
        free.discard(min(free & {step - 1, step, step + 1}, default=-1))
    return available - len(free)


def _f1(counts: Array) -> float:
    hits, errors = counts
    return float(100 * 2 * hits / (2 * hits + errors)) if hits else 0.0
