"""How far a step lies from every step of the usual episodes. It needs no failures."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.forecast.sample import Lesson, Reader, StepSample
from dsi.episodes.record import Array

_BANK, _MOST_DIMENSIONS = 2048, 96
_EPISODES_FOR_THE_RADIUS = 48
_SHARE_WITHIN_THE_RADIUS = 0.8
_ROWS_AT_ONCE = 256
MOST_EVIDENCE = 3.0  # in log-odds


class Novelty(nn.Module):
    """Distance to the nearest remembered step, in radii that most usual episodes never leave."""

    columns = 1
    centre: Tensor
    projection: Tensor
    bank: Tensor
    radius: Tensor
    direction: Tensor

    def __init__(
        self, read: Reader, describe: Callable[[Array], Array], size: int, outputs: int
    ) -> None:
        """`describe` turns the rows of `read` into the `size` numbers that are compared."""
        super().__init__()
        self.read, self.describe = read, describe
        dimensions = min(size, _MOST_DIMENSIONS)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("projection", torch.zeros(size, dimensions))
        self.register_buffer("bank", torch.zeros(_BANK, dimensions))
        self.register_buffer("radius", torch.ones(()))
        self.register_buffer("direction", torch.zeros(outputs))

    def evidence(self, rows: Array) -> Array:
        radii = _nearest(self._placed(self.describe(rows)), self.bank) / self.radius
        departure = MOST_EVIDENCE * (radii - 0.5).clamp(0, 1)
        return (departure[:, None, None] * self.direction).cpu().numpy()

    def fit(self, sample: StepSample, lesson: Lesson) -> None:
        rows = lesson.rng.permutation(np.flatnonzero(lesson.usual[sample.episode]))
        seen = self.describe(sample.inputs[rows[: 2 * _BANK]])
        # A signal that never moves in a usual episode stands out as soon as it does.
        spread = seen.std(0) + 1e-4 * seen.std(0).mean() + 1e-12
        size, dimensions = self.projection.shape
        # A random projection keeps distances (Johnson and Lindenstrauss).
        mixing = np.eye(size) if size == dimensions else lesson.rng.normal(size=(size, dimensions))
        self.centre.copy_(torch.from_numpy(seen.mean(0)))
        self.projection.copy_(torch.from_numpy(mixing / spread[:, None] / math.sqrt(size)))
        remembered = np.arange(_BANK) % len(seen)
        self.bank.copy_(self._placed(seen[remembered]))
        self.radius.fill_(self._usual_radius(sample, lesson, sample.episode[rows[remembered]]))
        is_usual = lesson.targets[lesson.usual].mean(0) >= lesson.targets[lesson.trains].mean(0)
        self.direction.copy_(torch.from_numpy(np.where(is_usual, -1, 1)))

    def _usual_radius(self, sample: StepSample, lesson: Lesson, owners: Array) -> float:
        farthest: list[float] = []
        for index in lesson.rng.permutation(np.unique(owners))[:_EPISODES_FOR_THE_RADIUS].tolist():
            if (others := owners != index).any():
                rows = self.read(lesson.episodes.streams(index), np.arange(lesson.lengths[index]))
                distances = _nearest(self._placed(self.describe(rows)), self.bank[others])
                farthest.append(distances.max().item())
        return float(np.quantile(farthest or [1], _SHARE_WITHIN_THE_RADIUS)) + 1e-2

    def _placed(self, described: Array) -> Tensor:
        values = torch.as_tensor(described, dtype=torch.float32, device=self.bank.device)
        return (values - self.centre) @ self.projection


def _nearest(points: Tensor, bank: Tensor) -> Tensor:
    norms = bank.square().sum(1)
    parts = points.split(_ROWS_AT_ONCE)
    least = torch.cat([torch.addmm(norms, part, bank.T, alpha=-2).amin(1) for part in parts])
    return (least + points.square().sum(1)).clamp(min=0).sqrt().nan_to_num(math.inf)
