"""torch's LSTM, clear of two traps in cuDNN."""

from contextlib import nullcontext
from typing import Any

from torch import Tensor, nn

from dsi.runtime.device import cudnn_with

_MOST_STEPS_FOR_CUDNN = 2**16 - 1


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
