"""torch's LSTM, clear of two traps in cuDNN, and of an episode's padding."""

import math
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.detectors.batches import Batch
from dsi.runtime.device import cudnn_with

_MOST_STEPS_FOR_CUDNN = 2**16 - 1
_LONGEST_FIRST_MEMORY = 100  # steps


class Lstm(nn.LSTM):
    """One layer over (episode, step, feature)."""

    def __init__(self, features: int, hidden: int, bidirectional: bool = False) -> None:
        super().__init__(features, hidden, batch_first=True, bidirectional=bidirectional)

    def forward(self, steps: Tensor, state: Any = None) -> Any:  # type: ignore[override]
        is_too_long = steps.shape[1] > _MOST_STEPS_FOR_CUDNN
        with cudnn_with(enabled=False) if is_too_long else nullcontext():
            return super().forward(steps, state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights lie apart, so cuDNN would join them, and warn, in every call."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self.flatten_parameters()


class BothWays(nn.Module):
    """What a bidirectional LSTM gives on packed sequences, whose training is slow on a CPU."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.ahead, self.back = Lstm(features, hidden), Lstm(features, hidden)

    def forward(self, features: Tensor, batch: Batch) -> Tensor:
        """From (observation, feature) to (episode, step, output), with zeros past each end."""
        longest = len(batch.present.any(0).nonzero())
        steps = batch.spread_out(features)[:, :longest]
        mirrored = (batch.steps_left()[:, :longest, None] - 1).clamp(min=0)
        back = self.back(steps.take_along_dim(mirrored, 1))[0].take_along_dim(mirrored, 1)
        both = torch.cat([self.ahead(steps)[0], back], 2) * batch.present[:, :longest, None]
        return functional.pad(both, (0, 0, 0, batch.present.shape[1] - longest))


@torch.no_grad()
def remembering_lstm(size: int) -> Lstm:
    """Its units start with memories of many lengths (Tallec and Ollivier, 2018)."""
    lstm = Lstm(size, size)
    input_gate, forget_gate, *_ = lstm.get_parameter("bias_ih_l0").zero_().chunk(4)
    lstm.get_parameter("bias_hh_l0").zero_()
    forget_gate.uniform_(0, math.log(_LONGEST_FIRST_MEMORY))
    input_gate.copy_(-forget_gate / 2)
    return lstm
