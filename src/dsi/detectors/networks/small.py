"""A small encoder, whose sizes follow from the observations' shape."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.data import minority_count
from dsi.detectors.networks.encoders import Encoder, moments, scaled
from dsi.detectors.networks.patches import PatchNetwork, is_mostly_still, patches_of
from dsi.detectors.settings import TrainingSettings
from dsi.episodes.store import EpisodeStore

_DROPOUT = 0.1
_PATCHES_PER_SIDE = 10
_SMALLEST_PATCH = 4
_BYTES_AT_ONCE = 2**25
_EPISODES_MEASURED = 256
_PIXEL_FLOOR = 0.1  # of the mean variation, so that a nearly constant pixel is not blown up
_OUTLIER = 5.0  # standard deviations
_FEW_EPISODES = 200  # more are harder to learn by heart, and noise then only hides faint causes
_AMPLE_MINORITY = 400  # episodes; fewer are learned by heart from where things happen to be


class SmallEncoder(Encoder):
    mean: Tensor
    scale: Tensor

    def __init__(
        self, shape: tuple[int, ...], settings: TrainingSettings, noise: float = 0.5
    ) -> None:
        super().__init__(settings)
        self.features, self.bytes_per_pixel = scaled(64, settings.width), 4 * (shape[-1] + 1)
        self.has_frames = len(shape) == 3
        self.noise = 0 if self.has_frames else noise
        inputs = self._raw(torch.zeros(1, *shape))[0]
        self.register_buffer("mean", torch.zeros_like(inputs))
        self.register_buffer("scale", torch.ones_like(inputs))
        if self.has_frames:
            self.layers = nn.Sequential(PatchNetwork(inputs.shape, self.features))
        else:
            self.layers = nn.Sequential(
                nn.Hardtanh(-_OUTLIER, _OUTLIER),
                nn.Linear(len(inputs), 2 * self.features),
                nn.ReLU(),
                nn.Dropout(_DROPOUT),
                nn.Linear(2 * self.features, self.features),
            )

    def forward(
        self, observations: Tensor, mask: Tensor | None = None, minus: Tensor | None = None
    ) -> Tensor:
        """On a CPU, a picture that is mostly still is encoded only where it changes."""
        network, side = self.layers[0], _patch_side(observations)
        is_plain = self.shrink == 1 and mask is minus is None and not self.mixed_precision
        if not (
            is_plain and isinstance(network, PatchNetwork) and is_mostly_still(observations, side)
        ):
            return super().forward(observations, mask, minus)
        at_once = math.ceil(_BYTES_AT_ONCE / observations[0].numel())
        parts = (patches_of(each.numpy(), side) for each in observations.split(at_once))
        return torch.cat([network.by_changes(each, self.mean, self.scale) for each in parts])

    def rescale(self, observations: Tensor) -> Tensor:
        inputs = self._raw(observations).sub_(self.mean).mul_(self.scale)
        if self.training and self.noise:
            inputs.add_(torch.randn_like(inputs), alpha=self.noise)
        return inputs

    def measure(self, episodes: EpisodeStore) -> None:
        self.noise *= min(_FEW_EPISODES / len(episodes), 1)
        if isinstance(network := self.layers[0], PatchNetwork):
            network.place_weight.fill_(min(minority_count(episodes.outcomes) / _AMPLE_MINORITY, 1))
        sample = range(0, len(episodes), math.ceil(len(episodes) / _EPISODES_MEASURED))
        mean, std = moments(episodes, sample, self._raw)
        if self.has_frames:
            std += _PIXEL_FLOOR * std.square().mean().sqrt()
        self.mean.copy_(mean)
        self.scale.copy_(1 / std.where(std > 0, 1.0))

    def _raw(self, observations: Tensor) -> Tensor:
        """A new float tensor. Frames become (frame, row, column, values of a square patch)."""
        if not self.has_frames:
            return observations.clone()
        frames = super().rescale(observations) if self.shrink > 1 else observations
        (rows, columns), side = frames.shape[1:3], _patch_side(frames)
        if frames.is_cpu and frames.dtype == torch.uint8:
            return torch.from_numpy(patches_of(frames.numpy(), side)).float()
        if rows % side or columns % side:
            frames = functional.pad(frames, (0, 0, 0, -columns % side, 0, -rows % side))
        squares: Tensor = frames.unflatten(1, (-1, side)).unflatten(3, (-1, side)).transpose(2, 3)
        return squares.flatten(3).float()


def _patch_side(frames: Tensor) -> int:
    return max(math.ceil(max(frames.shape[1:3]) / _PATCHES_PER_SIDE), _SMALLEST_PATCH)


def normalising(features: int) -> nn.Sequential:
    """What stands between this encoder and an LSTM."""
    return nn.Sequential(nn.LayerNorm(features), nn.ReLU(), nn.Dropout(_DROPOUT))
