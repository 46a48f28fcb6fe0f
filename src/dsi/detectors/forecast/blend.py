"""Weighs the parts' evidence into a forecast, by logistic regression on held-out episodes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.forecast.sample import log_odds
from dsi.episodes.record import Array

_TIME_TERMS = 5
_ROWS = 6000
_STRONG = 2.5  # log-odds, which a part's noise seldom reaches
_RIDGE, _TIME_RIDGE = 2.0, 0.02  # over the number of episodes
_NEWTON_STEPS, _HALVINGS = 20, 6


class Memory:
    """Turns an episode's evidence, whole or a piece at a time, into the blend's inputs.

    Beside each part's evidence stand its extremes so far, so that a brief event is not forgotten.
    The terms of time alone let the forecast follow the base rate of the episodes that last;
    the last of them marks a time limit.
    """

    def __init__(self, longest: int) -> None:
        self.longest, self.steps = longest, 0
        self._highest = self._lowest = np.float32(0)

    def inputs(self, evidence: Array) -> Array:
        """From the next steps' (step, part, output) to (step, input, output)."""
        time = np.minimum((self.steps + np.arange(len(evidence))) / max(self.longest - 1, 1), 1)
        terms = np.column_stack([time**0, time, time**2, np.exp(-10 * time), time == 1])
        highest = np.maximum.accumulate(np.maximum(evidence, self._highest))
        lowest = np.minimum.accumulate(np.minimum(evidence, self._lowest))
        self.steps, self._highest, self._lowest = self.steps + len(time), highest[-1], lowest[-1]
        strong = [each - each.clip(-_STRONG, _STRONG) for each in (highest, lowest)]
        by_time = terms[..., None].repeat(evidence.shape[2], 2)
        return np.concatenate([by_time, evidence, highest, lowest, *strong], 1)


class Blend(nn.Module):
    weights: Tensor

    def __init__(self, parts: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(_TIME_TERMS + 5 * parts, outputs))

    def forward(self, inputs: Array) -> Array:
        return sigmoid(np.einsum("sio,io->so", inputs, self.weights.cpu().numpy()))

    def fit(self, inputs: Sequence[Array], targets: Array) -> None:
        """`inputs` has some steps of each episode, and `targets` a row for each episode."""
        lengths = np.array(list(map(len, inputs)))
        stride = max(int(lengths.sum()) // _ROWS, 1)
        kept = [each[::stride] for each in inputs]
        rows, wanted = np.concatenate(kept), targets.repeat(list(map(len, kept)), 0)
        ridge = np.full(len(self.weights), _RIDGE / len(inputs))
        ridge[:_TIME_TERMS] *= _TIME_RIDGE / _RIDGE
        for output in range(targets.shape[1]):
            fitted = _logistic_regression(rows[..., output], wanted[:, output], ridge)
            self.weights[:, output] = torch.from_numpy(fitted)


def _logistic_regression(inputs: Array, targets: Array, ridge: Array) -> Array:
    """By Newton's method. No part's weight is negative: one that misleads is just left out."""
    weights = np.zeros(inputs.shape[1])
    weights[0] = log_odds(targets.mean())
    lowest = np.where(np.arange(len(weights)) < _TIME_TERMS, -np.inf, 0)

    def loss(weights: Array) -> float:
        logits = inputs @ weights
        return float(np.mean(np.logaddexp(0, logits) - targets * logits) + ridge @ weights**2 / 2)

    least = loss(weights)
    for _ in range(_NEWTON_STEPS):
        forecast = sigmoid(inputs @ weights)
        slope = inputs.T @ (forecast - targets) / len(inputs) + ridge * weights
        curvature = inputs.T * (forecast * (1 - forecast)) @ inputs / len(inputs) + np.diag(ridge)
        free, step = (weights > lowest) | (slope < 0), np.zeros_like(weights)
        step[free] = np.linalg.solve(curvature[free][:, free], slope[free])
        for share in 0.5 ** np.arange(_HALVINGS):
            if (tried := loss(moved := np.maximum(weights - share * step, lowest))) < least - 1e-6:
                weights, least = moved, tried
                break
        else:
            break
    return weights


def sigmoid(logits: Array) -> Array:
    probabilities: Array = 0.5 + 0.5 * np.tanh(logits / 2)
    return probabilities
