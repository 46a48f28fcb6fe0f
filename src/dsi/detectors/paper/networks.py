"""The paper's two architectures. Each serves as the return predictor G or as the detector D."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.encoders import ClipEncoder, encoder_for, scaled
from dsi.detectors.lstm import Lstm
from dsi.detectors.paper.settings import MaskSettings


class CnnLstm(nn.Module):
    """Gives `outputs` values for an episode of `steps` steps; with None, one for each step."""

    def __init__(
        self, shape: tuple[int, ...], settings: MaskSettings, steps: int, outputs: int | None
    ) -> None:
        super().__init__()
        self.encoder = encoder_for(shape, settings)
        hidden = scaled(128, settings.width)
        self.lstm = Lstm(self.encoder.features, hidden, bidirectional=True)
        self.head = nn.Sequential(nn.Linear(2 * hidden, 1), nn.Flatten())
        if outputs is not None:
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(steps * 2 * hidden, outputs))

    def forward(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        features = self.encoder(batch.observations, None if mask is None else mask[batch.present])
        return self._read(batch, features, self.encoder.blank(batch.observations))

    def under_masks(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        """`forward` for several masks of one batch, while the weights are frozen."""
        encode = self.encoder.under_masks(batch.observations)
        blank = self.encoder.blank(batch.observations).detach()
        return lambda mask: self._read(batch, encode(mask[batch.present]), blank)

    def _read(self, batch: Batch, features: Tensor, blank: Tensor) -> Tensor:
        # Equal to encoding the padding's black frames one by one.
        outputs: Tensor = self.head(self.lstm(batch.spread_out(features, blank))[0])
        return outputs


class Cnn3d(nn.Module):
    """Gives `outputs` values for a clip of `steps` frames; with None, one for each frame."""

    def __init__(
        self, shape: tuple[int, ...], settings: MaskSettings, steps: int, outputs: int | None
    ) -> None:
        super().__init__()
        self.encoder = ClipEncoder(shape[-1], settings)
        hidden = scaled(512, settings.width)
        self.head = nn.Sequential(
            nn.Linear(self.encoder.features, hidden), nn.ReLU(), nn.Linear(hidden, outputs or steps)
        )

    def forward(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        clips = batch.spread_out(batch.observations, torch.zeros((), dtype=torch.uint8))
        outputs: Tensor = self.head(self.encoder(clips, mask))
        return outputs

    def under_masks(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        return partial(self, batch)
