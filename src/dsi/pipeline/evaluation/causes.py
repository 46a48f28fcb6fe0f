"""How well scores mark the steps that are known to matter, in percent.

The two baselines at the end never look at a frame: they know only positions and lengths.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dsi.episodes.record import Array, Outcome
from dsi.pipeline.statistics import Estimate, over_episodes, percent

PUBLISHED_THRESHOLDS = np.arange(11) / 10
_THRESHOLD_CANDIDATES = 200

# What the position prior chooses from.
_NEIGHBOUR_WIDTHS = (0.01, 0.02, 0.05, 0.1)
Placement = Callable[[int], Array]
_PLACEMENTS: tuple[Placement, ...] = (
    lambda length: np.arange(length) / 32,
    lambda length: np.arange(length)[::-1] / 32,
    lambda length: np.linspace(0, 1, length),
)


def hit_rate(scores: Sequence[Array], causes: Sequence[Array], tolerance: int) -> Estimate:
    """Percent of episodes. Where steps tie at the top, each counts for its share."""
    hits = [
        near(cause, tolerance)[values == values.max()].mean()
        for values, cause in zip(scores, causes, strict=True)
    ]
    return percent(hits)


def ranking_auc(scores: Sequence[Array], labels: Sequence[Array]) -> Estimate:
    """The probability, in percent, that a labelled frame outscores another one. Ties count half."""
    areas = [
        50 * (1 + np.sign(episode[labelled, None] - episode[~labelled]).mean())
        for episode, labelled in zip(scores, labels, strict=True)
    ]
    return over_episodes(np.array(areas))


def among_the_top(
    scores: Sequence[Array], labels: Sequence[Array], sought: Sequence[Array]
) -> Estimate:
    """Percent of episodes with a top step beside one that is `sought`. Each label gives one."""
    rng, found = np.random.default_rng(0), []
    for values, labelled, wanted in zip(scores, labels, sought, strict=True):
        order = np.lexsort([rng.random(len(values)), -values])  # ties fall at random
        found.append(near(wanted, 1)[order[: labelled.sum()]].any())
    return percent(np.array(found))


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


def position_prior(labels: Sequence[Array]) -> Callable[[int], Array]:
    """Fit how often each position is labelled, and return the scores for an episode's length.

    Positions count from the start, from the end or as a share of the length, and are smoothed.
    Half of the episodes choose among these for a fit to the other half.
    """

    def held_out_error(choice: tuple[Placement, float]) -> float:
        rate = _smoothed_rate(labels[::2], *choice)
        return sum(float(np.square(rate(len(each)) - each).sum()) for each in labels[1::2])

    choices = [(place, width) for place in _PLACEMENTS for width in _NEIGHBOUR_WIDTHS]
    rate = _smoothed_rate(labels, *min(choices, key=held_out_error))
    return lambda length: (rates := rate(length)) / rates.max()


def _smoothed_rate(
    labels: Sequence[Array], place: Placement, width: float
) -> Callable[[int], Array]:
    places, which = np.unique(
        np.concatenate([place(len(each)) for each in labels]), return_inverse=True
    )
    labelled, seen = np.bincount(which, np.concatenate(labels)), np.bincount(which)
    overall = labelled.sum() / seen.sum()

    def rate(length: int) -> Array:
        weights = np.exp(-0.5 * np.square((place(length)[:, None] - places) / width))
        rates: Array = (weights @ labelled + overall) / (weights @ seen + 1)
        return rates

    return rate


def guess_from_length(
    known_lengths: Array, known_outcomes: Sequence[Outcome | None], lengths: Array
) -> list[Outcome | None]:
    """The commonest outcome among the known episodes of the nearest length."""
    votes: dict[int, Counter[Outcome | None]] = defaultdict(Counter)
    for length, outcome in zip(known_lengths, known_outcomes, strict=True):
        votes[length][outcome] += 1
    known = np.array(sorted(votes))
    return [votes[known[np.abs(known - each).argmin()]].most_common(1)[0][0] for each in lengths]
