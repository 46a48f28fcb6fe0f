"""Learns from a few known moments what kind of step is meant.

It chooses among an episode's steps by a softmax over w · traits[t]. With no example, w gives the
untaught choice. Examples move it, against a ridge, toward other widths and lags of the turns,
toward a part of the episode, and toward steps at which the signals change as at the known ones.
"""

from collections.abc import Sequence

import numpy as np

from dsi.detectors.forecast.stored import Stored
from dsi.detectors.forecast.turns import running_turns
from dsi.episodes.record import Array

_WIDTHS, _LAGS = (0.005, 0.02, 0.08), (0, 0.03, 0.08)  # shares of an episode
_UNTAUGHT_WEIGHT, _NEGLIGIBLE = 2.0, 0.03
_RIDGE, _SIGNAL_RIDGE = 1.0, 0.1  # the second grows with the number of signals
_OF_THE_FORECAST = 4 + len(_WIDTHS) * len(_LAGS)


def traits_of(sizes: Array, progress: Array, changes: Array, length: float) -> Array:
    """(step, trait).

    Args:
        sizes: The untaught size of each step's turn.
        progress: The forecast, along the direction in which the episode ends.
        changes: The signals' standardised changes.
        length: That of an average episode.
    """
    steps, turns = np.arange(len(sizes)), [sizes]
    for width in _WIDTHS:
        own = running_turns(progress, width * length).clip(0)
        turns += [
            np.append(own, 0)[(steps + round(lag * length)).clip(max=len(own))] for lag in _LAGS
        ]
    ending = np.exp((steps - steps[-1]) / (0.05 * length))
    gone = np.append(0, np.maximum.accumulate(progress - progress[0])[:-1])
    logs = np.log(np.column_stack(turns) + _NEGLIGIBLE)
    return np.column_stack([logs, 2 * steps / length, 3 * ending, 2 * gone, changes, abs(changes)])


class Lesson(Stored):
    weights: Array
    """Empty until it is taught."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = np.zeros(0)

    def fit(self, traits: Sequence[Array], moments: Sequence[Sequence[int]]) -> None:
        """Both have an entry for each taught episode. A moment may be off by a step."""
        from scipy.optimize import minimize
        from scipy.special import logsumexp, softmax

        count = traits[0].shape[1]
        prior, ridge = _UNTAUGHT_WEIGHT * np.eye(1, count)[0], np.full(count, _RIDGE)
        ridge[_OF_THE_FORECAST:] = _SIGNAL_RIDGE * (count - _OF_THE_FORECAST)

        def loss(weights: Array) -> tuple[float, Array]:
            error, slope = ridge @ (weights - prior) ** 2 / 2, ridge * (weights - prior)
            for rows, steps in zip(traits, moments, strict=True):
                meant = rows[abs(np.arange(len(rows))[:, None] - steps).min(1) <= 1]
                error += logsumexp(rows @ weights) - logsumexp(meant @ weights)
                slope += softmax(rows @ weights) @ rows - softmax(meant @ weights) @ meant
            return error, slope

        self.weights = minimize(loss, prior, jac=True, method="L-BFGS-B").x
