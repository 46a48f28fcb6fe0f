"""From observations to features: the convolutions of the paper's Tables 1 and 2, or an MLP."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from itertools import repeat

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from dsi.detectors.settings import TrainingSettings
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore

CLIP = 12
_CHANNELS = (32, 64, 128, 128, 256)
_STRIDES = (2, 1, 2, 1, 1)
_NORMALISED_LAYERS = (1, 3)
_SMALLEST_SIDE = 23  # what five convolutions without padding need
_VALUES_PER_CHUNK = 2**20  # keeps a CPU's activations in cache
_GPU_CHUNK_FACTOR = 32
_ACTIVATION_BYTES = 2**29  # at most this many exist at once


def scaled(size: int, width: float) -> int:
    return round(size * width)


class Encoder(nn.Module):
    """Features of observations, each multiplied by its mask value first."""

    layers: nn.Sequential

    def __init__(self, settings: TrainingSettings) -> None:
        super().__init__()
        self.channels = [scaled(channels, settings.width) for channels in _CHANNELS]
        self.features, self.shrink = self.channels[-1], settings.shrink
        self.bytes_per_pixel = self.features  # of activations, roughly
        self.mixed_precision, self.compiled = settings.mixed_precision, settings.compile_encoder

    def forward(
        self, observations: Tensor, mask: Tensor | None = None, minus: Tensor | None = None
    ) -> Tensor:
        """With `minus`, encode each observation's difference from its counterpart there."""
        rows = self._rows_per_chunk(observations)
        encode: Callable[..., Tensor] = self._encode
        if torch.is_grad_enabled() and not self._keeps_activations(observations):
            encode = partial(checkpoint, encode, use_reentrant=False)
        others = (repeat(None) if each is None else each.split(rows) for each in (mask, minus))
        return torch.cat(list(map(encode, observations.split(rows), *others)))

    def _encode(self, observations: Tensor, mask: Tensor | None, minus: Tensor | None) -> Tensor:
        inputs = self.rescale(observations)
        if minus is not None:
            inputs = inputs - self.rescale(minus)
        if mask is not None:
            inputs = inputs * mask.view(*mask.shape, *[1] * (inputs.dim() - mask.dim()))
        run = _compiled_call() if self.compiled and self.training else _call
        halved = self.mixed_precision and self.training
        with torch.autocast(inputs.device.type, torch.bfloat16) if halved else nullcontext():
            return run(self.layers, inputs).float()

    def _keeps_activations(self, observations: Tensor) -> bool:
        """Past a size, they are recomputed in the backward pass."""
        return len(observations) * self._bytes_per_row(observations) <= _ACTIVATION_BYTES

    def _rows_per_chunk(self, observations: Tensor) -> int:
        values = _VALUES_PER_CHUNK * (1 if observations.is_cpu else _GPU_CHUNK_FACTOR)
        fitting = int(_ACTIVATION_BYTES / self._bytes_per_row(observations))
        return max(min(math.ceil(values / observations[0].numel()), fitting), 1)

    def _bytes_per_row(self, observations: Tensor) -> float:
        return math.prod(observations.shape[1:-1]) / self.shrink**2 * self.bytes_per_pixel

    def rescale(self, observations: Tensor) -> Tensor:
        """What `layers` takes."""
        if self.shrink == 1:
            return observations / 255
        # As a stack of planes: a CPU pools grey channels-last frames three times slower.
        planes = observations.movedim(-1, -3).float()
        small = functional.avg_pool2d(planes.flatten(0, -3), self.shrink, ceil_mode=True)
        return small.view(*planes.shape[:-2], *small.shape[1:]).movedim(-3, -1) / 255

    def measure(self, episodes: EpisodeStore) -> None:
        """Learn the inputs' scale. Frames have a known one."""


def _call(layers: nn.Sequential, inputs: Tensor) -> Tensor:
    features: Tensor = layers(inputs)
    return features


@cache
def _compiled_call() -> Callable[[nn.Sequential, Tensor], Tensor]:
    """Made on first use, since importing the compiler takes seconds."""
    return torch.compile(_call)


class _ColoursFirst(nn.Module):
    """From (..., height, width, colours), with small frames padded to the size the layers need."""

    def forward(self, frames: Tensor) -> Tensor:
        frames = frames.movedim(-1, -3)
        rows, columns = (max(_SMALLEST_SIDE - side, 0) for side in frames.shape[-2:])
        if rows or columns:
            frames = functional.pad(frames, (0, columns, 0, rows))
        layout = torch.channels_last if frames.dim() == 4 else torch.channels_last_3d
        return frames.contiguous(memory_format=layout)


class _GlobalAverage(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.flatten(2).mean(2)


def _stack(convolutions: list[nn.Conv2d] | list[nn.Conv3d]) -> nn.Sequential:
    layers = nn.Sequential(_ColoursFirst())
    for index, convolution in enumerate(convolutions):
        layers.append(convolution)
        if index in _NORMALISED_LAYERS:
            norm = nn.InstanceNorm2d if isinstance(convolution, nn.Conv2d) else nn.InstanceNorm3d
            layers.append(norm(convolution.out_channels))
        # The norm's output is a view, and changing one in place slows the backward pass.
        layers.append(nn.ReLU(inplace=index not in _NORMALISED_LAYERS))
    return layers.append(_GlobalAverage())


class FrameEncoder(Encoder):
    def __init__(self, colours: int, settings: TrainingSettings) -> None:
        super().__init__(settings)
        sizes = [colours, *self.channels]
        kernels = (3, 3, 3, 3, 2)
        self.layers = _stack(
            [nn.Conv2d(sizes[i], sizes[i + 1], kernels[i], _STRIDES[i]) for i in range(5)]
        )


class ClipEncoder(Encoder):
    """A clip's frames are the channels, and its colours the depth."""

    def __init__(self, colours: int, settings: TrainingSettings) -> None:
        super().__init__(settings)
        sizes = [CLIP, *self.channels]
        kernels = [(1, 3, 3)] * 4 + [(colours, 2, 2)]
        strides = [(1, stride, stride) for stride in _STRIDES]
        layers = [nn.Conv3d(sizes[i], sizes[i + 1], kernels[i], strides[i]) for i in range(5)]
        for each in layers:
            nn.init.kaiming_normal_(each.weight, mode="fan_out")
        self.layers = _stack(layers)


class VectorEncoder(Encoder):
    """Vectors are standardised before the mask, so a masked step looks like the mean step."""

    mean: Tensor
    std: Tensor

    def __init__(self, size: int, settings: TrainingSettings) -> None:
        super().__init__(settings)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("std", torch.ones(size))
        hidden = self.features
        self.bytes_per_pixel = 8 * hidden  # a vector counts as one pixel
        self.layers = nn.Sequential(
            nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()
        )

    def rescale(self, observations: Tensor) -> Tensor:
        return (observations - self.mean) / self.std

    def measure(self, episodes: EpisodeStore) -> None:
        mean, std = moments(episodes, range(len(episodes)), Tensor.clone)
        self.mean.copy_(mean)
        self.std.copy_(std.where(std > 0, 1.0))


def moments(
    episodes: EpisodeStore, chosen: range, inputs: Callable[[Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation, over steps, of what `inputs` makes of observations."""
    origin = inputs(_tensor(episodes.observations(0, 0, 1)))[0]
    sums = origin.new_zeros(2, *origin.shape, dtype=torch.float64)
    for index in chosen:
        observations = _tensor(episodes.observations(index))
        for part in observations.split(math.ceil(_VALUES_PER_CHUNK / origin.numel())):
            offsets = inputs(part) - origin
            if part.is_floating_point():  # unlike a pixel, a signal's square may overflow
                offsets = offsets.double()
            sums += torch.stack([offsets.sum(0), offsets.square_().sum(0)])
    mean, mean_square = sums / int(episodes.lengths[chosen].sum())
    return (origin + mean).float(), (mean_square - mean.square()).clamp(min=0).sqrt().float()


def _tensor(observations: Array) -> Tensor:
    values = torch.from_numpy(observations)
    return values.float() if values.is_floating_point() else values


def encoder_for(shape: tuple[int, ...], settings: TrainingSettings) -> Encoder:
    """The encoder of single observations of this shape."""
    return (FrameEncoder if len(shape) == 3 else VectorEncoder)(shape[-1], settings)
