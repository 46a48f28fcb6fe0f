"""A small convolutional network that judges one step of a camera at a time."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.forecast.sample import Lesson, StepSample, Streams, eventfulness, log_odds
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.networks.encoders import scaled
from dsi.detectors.optimiser import minimise
from dsi.episodes.record import Array
from dsi.runtime.device import claim_device

_SIDE = 48
_CHANNELS, _HIDDEN = (16, 24, 32), 32
_BATCH, _UPDATES, _RATE, _DECAY = 48, 500, 5e-3, 0.01
_SHIFT_SHARE, _COLOUR_NOISE = 1 / 12, 0.05
_EARLINESS = 1.5
_DARK = 4  # added to a frame's mean colour, so that a black frame is not blown up
_MIXING = (1, 3, 2), (0, -3, 0), (0, 0, -2)  # a column for each of the inputs, from three frames
_FRAMES_AT_ONCE = 64
_RANDOM_FILTERS = 16


@dataclass(frozen=True)
class Camera:
    """Reads a stream as (step, height, width, 3, channels): a frame, the one before, the first."""

    number: int
    """Its place among the episode's cameras."""
    shape: tuple[int, ...]
    shrink: int

    def __call__(self, streams: Streams, steps: Array) -> Array:
        wanted = np.column_stack([steps, np.maximum(steps - 1, 0), np.zeros_like(steps)])
        distinct, places = np.unique(wanted, return_inverse=True)
        frames = [each for each in streams.values() if each.ndim > 2][self.number][distinct]
        scale = min(_SIDE / math.sqrt(self.shape[0] * self.shape[1]), 1 / self.shrink)
        if scale < 1:
            size = [max(round(scale * side), 1) for side in self.shape[:2]]
            planes = torch.from_numpy(frames).movedim(3, 1)
            small = functional.interpolate(planes, size, mode="bilinear", antialias=True)
            frames = small.movedim(1, 3).numpy()
        rows: Array = np.stack([frames[each] for each in places.T], 3)
        return rows


class FrameNetwork(nn.Module):
    """It keeps the maximum over places, so a small thing counts wherever it is."""

    columns = 1

    def __init__(self, camera: Camera, outputs: int, settings: ForecastSettings) -> None:
        super().__init__()
        self.read, self.settings = camera, settings
        sizes = [3 * camera.shape[2], *(scaled(each, settings.width) for each in _CHANNELS)]
        self.features, self.convolutions = sizes[-1], nn.Sequential()
        for before, after in pairwise(sizes):
            convolution = nn.Conv2d(before, after, 3, stride=2, padding=1, bias=False)
            self.convolutions.extend([convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        # The last output is an auxiliary one: how much of the episode has passed.
        self.head = nn.Sequential(
            nn.Linear(self.features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, outputs + 1)
        )

    def describe(self, rows: Array) -> Array:
        return self._features_of(rows).cpu().numpy()

    def evidence(self, rows: Array) -> Array:
        evidence: Array = self.head(self._features_of(rows))[:, None, :-1].cpu().numpy()
        return evidence

    def fit(self, sample: StepSample, lesson: Lesson) -> None:
        # Late frames show the outcome plainly, and would teach nothing about its cause.
        early = (1 - sample.step / lesson.lengths.max()) ** _EARLINESS
        probabilities = (
            lesson.weights()[sample.episode] * early * eventfulness(_changes(sample.inputs))
        )
        probabilities /= probabilities.sum()
        passed = sample.step / lesson.lengths[sample.episode]
        wanted = np.column_stack([lesson.targets[sample.episode], passed])
        device = claim_device()
        blind, targets = (
            torch.tensor(each, dtype=torch.float32, device=device)
            for each in (log_odds(probabilities @ wanted), wanted)
        )
        emphasis = torch.ones_like(blind)
        emphasis[-1] = self.settings.progress_weight
        updates = self.settings.updates(_UPDATES, int((probabilities > 0).sum()), _BATCH)
        batches = lesson.rng.choice(len(probabilities), (updates, _BATCH), p=probabilities)

        def loss(update: int) -> Tensor:
            logits = blind + self.head(self._pooled(sample.inputs[batches[update]], lesson.rng))
            errors = functional.binary_cross_entropy_with_logits(
                logits, targets[batches[update]], reduction="none"
            )
            return errors.mean(0) @ emphasis

        self.to(device).train()
        minimise(loss, self.parameters(), updates, _RATE, _DECAY)
        self.eval()

    @torch.no_grad()
    def _features_of(self, rows: Array) -> Tensor:
        parts = (rows[n : n + _FRAMES_AT_ONCE] for n in range(0, len(rows), _FRAMES_AT_ONCE))
        return torch.cat(list(map(self._pooled, parts)))

    def _pooled(self, rows: Array, rng: np.random.Generator | None = None) -> Tensor:
        """Of the frame, its change, and its change since the start. `rng` shifts and tints them."""
        first, *others = self.convolutions
        weight = first.get_parameter("weight")
        frames = torch.as_tensor(rows, device=weight.device)
        _, height, width, _, channels = rows.shape
        frames = frames.flatten(3).float()
        # In units of its own mean colour, a frame does not tell its episode's lighting.
        gain = 1 / (_mean_colour(frames) + _DARK)
        if rng:
            gain *= 1 + _COLOUR_NOISE * torch.randn_like(gain[:, :channels]).repeat(1, 3)
            most = int(_SHIFT_SHARE * min(height, width))
            top, left = rng.integers(most + 1, size=2)
            frames = frames[:, top : top + height - most, left : left + width - most]
        # Taking the differences in the filters is the same as in the frames, and far less work.
        mixing = torch.kron(gain.new_tensor(_MIXING), torch.eye(channels, device=gain.device))
        filters = torch.einsum("fi,oihw->ofhw", mixing, weight)
        hidden = functional.conv2d(_scaled(frames, gain).sub_(1), filters, stride=2, padding=1)
        for layer in others:
            hidden = layer(hidden)
        return hidden.amax((2, 3))


def _scaled(frames: Tensor, gain: Tensor) -> Tensor:
    """From channels last to channels first. Whole rows are multiplied, which is the faster way."""
    rows = frames.flatten(2) * gain.repeat(1, frames.shape[2])[:, None]
    return rows.view(frames.shape).movedim(3, 1)


def _mean_colour(frames: Tensor) -> Tensor:
    """Of frames with their channels last. Rows go first, which is the faster order."""
    return frames.mean(1).mean(1)


@torch.no_grad()
def _changes(rows: Array) -> Array:
    """How much the strongest responses of random filters change: what appears, not what moves."""
    filters, changes = torch.randn(_RANDOM_FILTERS, rows.shape[-1], 3, 3), []
    for part in torch.from_numpy(rows).split(_FRAMES_AT_ONCE):
        frames = part[..., :2, :].movedim(3, 1).flatten(0, 1).float()
        frames = _scaled(frames, 1 / (_mean_colour(frames) + _DARK))
        responses = functional.conv2d(frames, filters, stride=2, padding=1)
        responses = functional.max_pool2d(responses, responses.shape[2:]).flatten(1)
        changes.append((responses[::2] - responses[1::2]).norm(dim=1))
    return torch.cat(changes).numpy()
