"""The paper's CNN-LSTM, rearranged to read what changed from each step to the next."""

import torch
from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.encoders import encoder_for, scaled
from dsi.detectors.lstm import Lstm
from dsi.detectors.paper.settings import MaskSettings


class ChangePredictor(nn.Module):
    """G. A masked change looks like padding, and the head has no weights for each position.

    So an episode's length does not get past the mask.
    """

    def __init__(self, shape: tuple[int, ...], settings: MaskSettings, outputs: int) -> None:
        super().__init__()
        self.encoder = encoder_for(shape, settings)
        hidden = scaled(128, settings.width)
        self.lstm = Lstm(self.encoder.features, hidden, bidirectional=True)
        self.head = nn.Linear(2 * hidden, outputs)

    def changes(self, batch: Batch) -> Tensor:
        """(episode, step, feature): zero at the first step and past the end."""
        features = batch.spread_out(self.encoder(batch.observations))
        return features.diff(dim=1, prepend=features[:, :1]) * batch.present[..., None]

    def forward(self, changes: Tensor, mask: Tensor | None = None) -> Tensor:
        kept = changes if mask is None else changes * mask[..., None]
        outputs: Tensor = self.head(self.lstm(kept)[0].amax(1))
        return outputs


class ChangeMasker(nn.Module):
    """D. It judges each change by itself, so it cannot settle for marking a part of the episode."""

    def __init__(self, shape: tuple[int, ...], settings: MaskSettings) -> None:
        super().__init__()
        self.encoder = encoder_for(shape, settings)
        self.head = nn.Linear(self.encoder.features, 1)

    def forward(self, batch: Batch) -> Tensor:
        """(episode, step): the weight of the change into each step."""
        has_previous = batch.present.clone()
        has_previous[:, 0] = False
        position = torch.arange(len(batch.observations), device=has_previous.device)
        previous = batch.observations[position - has_previous[batch.present].long()]
        logits = self.head(self.encoder(batch.observations, minus=previous))[:, 0]
        return batch.spread_out(torch.sigmoid(logits)) * has_previous
