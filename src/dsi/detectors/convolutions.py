"""The stack of five convolutions that both of the paper's networks have."""

import torch
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = (32, 64, 128, 128, 256)
STRIDES = (2, 1, 2, 1, 1)
_NORMALISED_LAYERS = (1, 3)
_SMALLEST_SIDE = 23  # what five convolutions without padding need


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


def stack(convolutions: list[nn.Conv2d] | list[nn.Conv3d]) -> nn.Sequential:
    layers = nn.Sequential(_ColoursFirst())
    for index, convolution in enumerate(convolutions):
        layers.append(convolution)
        if index in _NORMALISED_LAYERS:
            norm = nn.InstanceNorm2d if isinstance(convolution, nn.Conv2d) else nn.InstanceNorm3d
            layers.append(norm(convolution.out_channels))
        # The norm's output is a view, and changing one in place slows the backward pass.
        layers.append(nn.ReLU(inplace=index not in _NORMALISED_LAYERS))
    return layers.append(_GlobalAverage())
