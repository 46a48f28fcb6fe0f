"""Instance norm for channels-last maps. On a CPU, torch's kernels do it one value at a time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_EPSILON = 1e-5


class InstanceNorm(nn.Module):
    """Of (batch, channel, ...), with no weights."""

    def forward(self, maps: Tensor) -> Tensor:
        if not maps.is_cpu or torch.compiler.is_compiling():
            return functional.group_norm(maps, maps.shape[1], eps=_EPSILON)
        cells = maps.movedim(1, -1)
        normalised: Tensor = _OverCells.apply(cells.flatten(1, -2))  # type: ignore[no-untyped-call]
        return normalised.view_as(cells).movedim(-1, 1)


class _OverCells(torch.autograd.Function):
    """Of (batch, cell, channel)."""

    @staticmethod
    def forward(context: Any, cells: Tensor) -> Tensor:
        centred = cells - cells.mean(1, keepdim=True)
        scale = (centred * centred).mean(1, keepdim=True).add_(_EPSILON).rsqrt_()
        context.save_for_backward(centred.mul_(scale), scale)
        return centred

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        normalised, scale = context.saved_tensors
        along = (gradient * normalised).mean(1, keepdim=True)
        centred = gradient - gradient.mean(1, keepdim=True)
        return centred.addcmul_(normalised, along, value=-1).mul_(scale)
