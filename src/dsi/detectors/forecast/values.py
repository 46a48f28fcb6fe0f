"""A value function, by least-squares temporal differences (Bradtke and Barto, 1996)."""

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.forecast.sample import Lesson, StepSample, log_odds
from dsi.detectors.forecast.signals import joined_signals, read_signals
from dsi.episodes.record import Array

MOST_SIGNALS = 256

_LANDMARKS, _CANDIDATES, _MOST_STEPS = 256, 3000, 60_000
_WIDTH = 8  # of the kernel, in mean squared distances to the nearest landmark
_RIDGE = 3e-3
_SUREST = 0.03
_COARSE, _FINE = 0.75, 1.5  # a step's squared length over the squared distance to a landmark


class LandmarkValue(nn.Module):
    """Where states recur, it learns each from its successors, with less noise than from outcomes.

    A state is described by its closeness to landmarks (normalised radial basis functions).
    """

    columns = 1
    read = staticmethod(read_signals)
    centre: Tensor
    scale: Tensor
    landmarks: Tensor
    width: Tensor
    weights: Tensor
    blind: Tensor
    resolution: Tensor
    """From 0 to 1: whether the landmarks lie close enough to tell a step from the next."""

    def __init__(self, signals: int, outputs: int) -> None:
        super().__init__()
        for name in ("centre", "scale"):
            self.register_buffer(name, torch.zeros(signals, dtype=torch.float64))
        shapes = {"landmarks": [_LANDMARKS, signals], "weights": [_LANDMARKS, outputs]}
        for name, shape in (shapes | {"blind": [outputs], "width": [], "resolution": []}).items():
            self.register_buffer(name, torch.zeros(shape))

    def evidence(self, rows: Array) -> Array:
        if not self.resolution:
            return np.zeros((len(rows), 1, len(self.blind)))
        blind = self.blind.cpu().numpy()
        values = blind + (self._features(rows) @ self.weights).cpu().numpy()
        evidence: Array = log_odds(values.clip(_SUREST, 1 - _SUREST)) - log_odds(blind)
        return evidence[:, None]

    def fit(self, sample: StepSample, lesson: Lesson) -> None:
        """Solves sum(f (f - f')) w = sum(f y), with f' = 0 and the outcome y at a last step."""
        self._place_landmarks(sample, lesson)
        if not self.resolution:
            return
        blind = lesson.targets[lesson.trains].mean(0)
        flows = _RIDGE * torch.eye(_LANDMARKS, dtype=torch.float64)
        outcomes = np.zeros(self.weights.shape)
        order = lesson.rng.permutation(np.flatnonzero(lesson.trains))
        for index in order[lesson.lengths[order].cumsum() <= _MOST_STEPS].tolist():
            streams = lesson.episodes.streams(index, 0, lesson.lengths[index])
            features = self._features(joined_signals(streams))
            flows -= features.T @ features.diff(dim=0, append=0 * features[:1])
            outcomes += np.outer(features[-1], lesson.targets[index] - blind)
        self.weights.copy_(torch.from_numpy(np.linalg.solve(flows.numpy(), outcomes)))
        self.blind.copy_(torch.from_numpy(blind))

    def _place_landmarks(self, sample: StepSample, lesson: Lesson) -> None:
        """As k-means++ starts: the further a state lies from all so far, the likelier it is."""
        signals, rows = len(self.centre), np.flatnonzero(lesson.trains[sample.episode])
        last = rows[sample.step[rows] == lesson.lengths[sample.episode[rows]] - 1]
        chosen = np.union1d(lesson.rng.permutation(rows)[:_CANDIDATES], last[:_CANDIDATES])
        seen = sample.inputs[chosen, : 2 * signals]
        spread = seen[:, :signals].std(0)
        scale = 1 / np.where(spread > 0, spread, np.inf)
        self.centre.copy_(torch.from_numpy(seen[:, :signals].mean(0)))
        self.scale.copy_(torch.from_numpy(scale))
        points = self._standardised(seen).numpy()
        norms, gaps, places = np.square(points).sum(1), np.full(len(points), np.inf), [0]
        for draw in lesson.rng.random(_LANDMARKS):
            distances = norms - 2 * (points @ points[places[-1]]) + norms[places[-1]]
            gaps = np.minimum(gaps, distances.clip(0))
            places.append(np.searchsorted(totals := gaps.cumsum(), draw * totals[-1]))
        self.landmarks.copy_(torch.from_numpy(points[places[:-1]]))
        gap, stride = gaps.mean() + 1e-3, np.median(np.square(seen[:, signals:] * scale).sum(1))
        self.width.fill_(_WIDTH * gap)
        self.resolution.fill_(np.interp(stride / gap, [_COARSE, _FINE], [0, 1]))

    def _standardised(self, rows: Array) -> Tensor:
        values = torch.as_tensor(rows[:, : len(self.centre)], device=self.centre.device)
        return ((values - self.centre) * self.scale).float()

    def _features(self, rows: Array) -> Tensor:
        norms = self.landmarks.square().sum(1)
        closeness = torch.addmm(-norms, self._standardised(rows), self.landmarks.T, alpha=2)
        # Far landmarks are cut off, since denormal numbers would slow the products down.
        return torch.threshold((closeness / self.width).softmax(1), 1e-9, 0)
