"""A linear value function, by least-squares temporal differences (Bradtke and Barto, 1996)."""

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.forecast.sample import Lesson, StepSample, log_odds
from dsi.detectors.forecast.signals import joined_signals, read_signals
from dsi.episodes.record import Array

MOST_SIGNALS = 256  # its time grows with their square

_RIDGE = 1e-3
_SUREST = 0.03


class LinearValue(nn.Module):
    """Where states recur, as on a grid, it learns each from its successors with little noise."""

    columns = 1
    read = staticmethod(read_signals)
    centre: Tensor
    scale: Tensor
    weights: Tensor
    blind: Tensor

    def __init__(self, signals: int, outputs: int) -> None:
        super().__init__()
        shapes = {"centre": [signals], "scale": [signals], "weights": [signals + 1, outputs]}
        for name, shape in (shapes | {"blind": [outputs]}).items():
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def evidence(self, rows: Array) -> Array:
        blind = self.blind.cpu().numpy()
        values = blind + self._features(rows) @ self.weights.cpu().numpy()
        evidence: Array = log_odds(values.clip(_SUREST, 1 - _SUREST)) - log_odds(blind)
        return evidence[:, None]

    def fit(self, sample: StepSample, lesson: Lesson) -> None:
        """Solves sum(f (f - f')) w = sum(f y), with f' = 0 and the outcome y at a last step."""
        seen = sample.inputs[lesson.trains[sample.episode], : len(self.centre)]
        blind, spread = lesson.targets[lesson.trains].mean(0), seen.std(0)
        self.centre.copy_(torch.from_numpy(seen.mean(0)))
        self.scale.copy_(torch.from_numpy(1 / np.where(spread > 0, spread, np.inf)))
        flows = _RIDGE * lesson.trains.sum() * np.eye(len(self.weights))
        outcomes = np.zeros(self.weights.shape)
        for index in np.flatnonzero(lesson.trains).tolist():
            streams = lesson.episodes.streams(index, 0, lesson.lengths[index])
            features = self._features(joined_signals(streams))
            flows -= features.T @ np.diff(features, axis=0, append=0)
            outcomes += np.outer(features[-1], lesson.targets[index] - blind)
        self.weights.copy_(torch.from_numpy(np.linalg.lstsq(flows, outcomes)[0]))
        self.blind.copy_(torch.from_numpy(blind))

    def _features(self, rows: Array) -> Array:
        centred = (
            rows[:, : len(self.centre)] - self.centre.cpu().numpy()
        ) * self.scale.cpu().numpy()
        return np.column_stack([np.arcsinh(centred), np.ones(len(rows))])
