"""Three small networks that judge one step of vector observations at a time."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.forecast.sample import Lesson, StepSample, Streams, eventfulness, log_odds
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.networks.encoders import scaled
from dsi.detectors.optimiser import minimise
from dsi.episodes.record import Array

# Which of (value, change, drift, time) each network reads. The second cannot learn an episode's
# own levels by heart, and the third sees nothing but what has just happened.
_VIEWS = (1, 1, 0, 1), (0, 1, 1, 1), (0, 1, 0, 0)
_HIDDEN, _BATCH, _UPDATES = 32, 96, 200
_RATE, _DECAY, _NOISE, _SPARSITY = 1.5e-2, 0.05, 0.15, 2e-3
_ROWS_FOR_THE_SCALE, _ROWS_AT_ONCE = 4000, 4096
_MEAN_MAGNITUDE = 0.6


def joined_signals(streams: Streams) -> Array:
    return np.concatenate([each for each in streams.values() if each.ndim == 2], 1, dtype=float)


def read_signals(streams: Streams, steps: Array) -> Array:
    """Each signal's value, its change, and its drift from its own earlier mean; then the time."""
    values = joined_signals(streams)
    moved, before = values - values[0], np.maximum(steps - 1, 0)
    drift = moved[steps] - moved.cumsum(0)[before] / (before + 1)[:, None]
    return np.column_stack([values[steps], moved[steps] - moved[before], drift, steps])


class SignalNetworks(nn.Module):
    """They are stacked along the first axis of every weight, so that they train as one."""

    columns = len(_VIEWS)
    read = staticmethod(read_signals)
    centre: Tensor
    scale: Tensor
    visible: Tensor

    def __init__(self, signals: int, outputs: int, settings: ForecastSettings) -> None:
        super().__init__()
        self.signals, self.settings = signals, settings
        visible = torch.tensor(_VIEWS).repeat_interleave(torch.tensor([signals] * 3 + [1]), 1)
        self.register_buffer("visible", visible.repeat(1, 2)[..., None].float(), persistent=False)
        self.register_buffer("centre", torch.zeros(visible.shape[1], dtype=torch.float64))
        self.register_buffer("scale", torch.ones_like(self.centre))
        hidden = scaled(_HIDDEN, settings.width)
        shapes = (2 * visible.shape[1], hidden), (hidden, hidden), (hidden, outputs)
        self.weights = nn.ParameterList(
            0.6 * torch.randn(len(_VIEWS), *shape) / math.sqrt(shape[0]) for shape in shapes
        )
        self.biases = nn.ParameterList(torch.zeros(len(_VIEWS), 1, size) for _, size in shapes)

    def forward(self, inputs: Tensor) -> Tensor:
        """From (view, step, input) to (view, step, output)."""
        return _forward(inputs, self.visible, *self.weights, *self.biases)

    def evidence(self, rows: Array) -> Array:
        parts = self._standardised(rows).split(_ROWS_AT_ONCE)
        return torch.cat(list(map(self, parts)), 1).transpose(0, 1).cpu().numpy()

    def fit(self, sample: StepSample, lesson: Lesson) -> None:
        self.fit_together([self], sample, [lesson])

    @staticmethod
    def fit_together(
        folds: "Sequence[SignalNetworks]", sample: StepSample, lessons: Sequence[Lesson]
    ) -> None:
        """Each as if alone, but in one pass: so small an update costs less than calling torch."""
        first, rng = folds[0], lessons[0].rng
        steps = max(int(each.trains[sample.episode].sum()) for each in lessons)
        updates = first.settings.updates(_UPDATES, steps, _BATCH)
        drawn = [each._draw(sample, x, updates) for each, x in zip(folds, lessons, strict=True)]
        inputs, targets, blind, batches = (torch.cat(each) for each in zip(*drawn, strict=True))
        starts = np.cumsum([0, *(len(each[0]) for each in drawn[:-1])]).repeat(len(_VIEWS))
        batches += torch.from_numpy(starts)[:, None, None]
        owned = list(zip(*([*each.weights, *each.biases] for each in folds), strict=True))
        stacked = [nn.Parameter(torch.cat(same).detach()) for same in owned]
        visible = first.visible.repeat(len(folds), 1, 1)
        # Noise is drawn once and reused, since drawing it would take much of an update's time.
        noise = _NOISE * torch.randn(8 * _BATCH, inputs.shape[1])
        offsets = rng.integers(7 * _BATCH, size=updates)

        def loss(update: int) -> Tensor:
            batch, start = batches[:, update], offsets[update]
            noisy = functional.embedding(batch, inputs).add_(noise[start : start + _BATCH])
            logits = blind + _forward(noisy, visible, *stacked)
            error = functional.binary_cross_entropy_with_logits(logits, targets[batch])
            # A group lasso, which drops the inputs that tell nothing.
            lasso: Tensor = stacked[0].norm(dim=2).sum(1).mean()
            return error + _SPARSITY * lasso

        minimise(loss, stacked, updates, _RATE, _DECAY)
        for trained, same in zip(stacked, owned, strict=True):
            for own, values in zip(same, trained.detach().chunk(len(folds)), strict=True):
                own.detach().copy_(values)

    def _draw(self, sample: StepSample, lesson: Lesson, updates: int) -> tuple[Tensor, ...]:
        """The inputs and targets; and for each view its base rate's log-odds, and its batches."""
        rows = np.flatnonzero(lesson.trains[sample.episode])
        self._measure(sample.inputs[lesson.rng.permutation(rows)[:_ROWS_FOR_THE_SCALE]])
        inputs, episode = self._standardised(sample.inputs[rows]), sample.episode[rows]
        changes = inputs[:, self.signals : 2 * self.signals].sinh().norm(dim=1).numpy()
        eventful = eventfulness(changes)
        probabilities = lesson.weights()[episode] * np.stack([eventful**0] * 2 + [eventful])
        probabilities /= probabilities.sum(1, keepdims=True)
        targets = lesson.targets[episode]
        blind = torch.tensor(log_odds(probabilities @ targets)[:, None], dtype=torch.float32)
        draws = [lesson.rng.choice(len(rows), (updates, _BATCH), p=each) for each in probabilities]
        targets_of = torch.tensor(targets, dtype=torch.float32)
        return inputs, targets_of, blind, torch.from_numpy(np.stack(draws))

    def _measure(self, rows: Array) -> None:
        """Mostly by absolute deviations, since a few impacts would dominate a variance."""
        centre = np.median(rows, 0)
        spread = np.abs(rows - centre).mean(0) + 0.1 * rows.std(0)
        self.centre.copy_(torch.from_numpy(centre))
        self.scale.copy_(torch.from_numpy(1 / np.where(spread > 0, spread, 1)))

    def _standardised(self, rows: Array) -> Tensor:
        centred = (torch.as_tensor(rows, device=self.centre.device) - self.centre) * self.scale
        return centred.asinh().float()


def _forward(inputs: Tensor, visible: Tensor, *layers: Tensor) -> Tensor:
    first, second, last, *biases = layers
    # A fault often lies on either side of the usual, so magnitudes are inputs too.
    hidden = torch.cat([inputs, inputs.abs().sub_(_MEAN_MAGNITUDE)], -1)
    hidden = (hidden @ (first * visible)).add_(biases[0]).relu_()
    return torch.baddbmm(biases[2], torch.baddbmm(biases[1], hidden, second).relu_(), last)
