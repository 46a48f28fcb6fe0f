"""Baselines that never look at a frame: they know only positions and lengths."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from dsi.episodes.record import Array, Outcome

_NEIGHBOUR_WIDTHS = (0.01, 0.02, 0.05, 0.1)

Placement = Callable[[int], Array]
_PLACEMENTS: tuple[Placement, ...] = (
    lambda length: np.arange(length) / 32,
    lambda length: np.arange(length)[::-1] / 32,
    lambda length: np.linspace(0, 1, length),
)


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
