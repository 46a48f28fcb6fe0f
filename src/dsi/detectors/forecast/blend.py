"""Weighs the judges' evidence into one forecast, by logistic regression on held-out episodes."""

import numpy as np

from dsi.detectors.forecast.stored import Stored
from dsi.detectors.forecast.turns import sigmoid
from dsi.episodes.record import Array

_TIME_TERMS = 5
_ROWS = 6000
_RIDGE, _TIME_RIDGE = 2.0, 0.02  # over the number of episodes


class Memory:
    """Turns an episode's evidence, whole or a piece at a time, into the blend's terms.

    Beside each judge's evidence stand its extremes so far, so that a brief event is not forgotten.
    The terms of time alone let the forecast follow the base rate of the episodes that last; the
    last of them marks a time limit.
    """

    def __init__(self, longest: int, remembers: bool = True, strong: float = 2.0) -> None:
        """`strong` is in log-odds, which a judge's noise seldom reaches."""
        self.longest, self.remembers, self.strong = longest, remembers, strong
        self._highest = self._lowest = np.float32(0)

    def terms(self, evidence: Array, steps: Array) -> Array:
        """From (step, judge, output) to (step, term, output)."""
        time = np.minimum(steps / max(self.longest - 1, 1), 1)
        by_time = np.column_stack([time**0, time, time**2, np.exp(-10 * time), time == 1])
        highest = np.maximum.accumulate(np.maximum(evidence, self._highest))
        lowest = np.minimum.accumulate(np.minimum(evidence, self._lowest))
        self._highest, self._lowest = highest[-1], lowest[-1]
        strong = [each - each.clip(-self.strong, self.strong) for each in (highest, lowest)]
        remembered = [highest, lowest, *strong] if self.remembers else []
        by_time = by_time[..., None].repeat(evidence.shape[2], 2)
        return np.concatenate([by_time, evidence, *remembered], 1)


class Blend(Stored):
    weights: Array

    def forward(self, terms: Array) -> Array:
        return sigmoid(np.einsum("sto,to->so", terms, self.weights))

    def fit(self, terms: list[Array], targets: Array) -> None:
        """`terms` has some steps of each episode, and `targets` a row for each episode."""
        stride = max(sum(map(len, terms)) // _ROWS, 1)
        rows = np.concatenate(terms)[::stride]
        wanted = targets.repeat(list(map(len, terms)), 0)[::stride]
        ridge = np.where(np.arange(rows.shape[1]) < _TIME_TERMS, _TIME_RIDGE, _RIDGE) / len(terms)
        outputs = range(targets.shape[1])
        fitted = [_logistic_regression(rows[..., n], wanted[:, n], ridge) for n in outputs]
        self.weights = np.column_stack(fitted)


def _logistic_regression(terms: Array, targets: Array, ridge: Array) -> Array:
    """No judge's weight is negative: one that misleads is just left out."""
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        logits = terms @ weights
        error = np.mean(np.logaddexp(0, logits) - targets * logits) + ridge @ weights**2 / 2
        return error, (sigmoid(logits) - targets) @ terms / len(terms) + ridge * weights

    bounds = [(None if n < _TIME_TERMS else 0, None) for n in range(len(ridge))]
    weights: Array = minimize(loss, 0 * ridge, jac=True, bounds=bounds, tol=1e-6).x
    return weights
