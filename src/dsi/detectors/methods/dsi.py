"""The Deep State Identifier as published (Liu et al., ICCV 2023).

A return predictor G learns the outcome y from an episode s:

    L_G = loss(G(s), y)

A detector D learns a mask m = D(s), with a value between 0 and 1 for each step:

    L_D = importance  · loss(G(m·s), y)                what is kept still tells the outcome
        + compactness · ‖m‖₁                           little is kept
        + reverse     · loss(G((1−m)·s), confused)     what is left tells nothing

Each batch updates D, and then G. A step's score is its value in the mask.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import Optimizer

from dsi.detectors.batches import Batch, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.losses import episode_l1, outcome_loss
from dsi.detectors.networks.encoders import CLIP, ClipEncoder, encoder_for, scaled
from dsi.detectors.networks.lstm import BothWays
from dsi.detectors.settings import DsiSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.errors import DsiError

_CLIPS_SCORED_AT_ONCE = 64


# The paper's two architectures. Either serves as both G and D.


class CnnLstm(nn.Module):
    """Gives `outputs` values for an episode of `steps` steps; with None, one for each step."""

    def __init__(
        self, shape: tuple[int, ...], settings: DsiSettings, steps: int, outputs: int | None
    ) -> None:
        super().__init__()
        self.encoder = encoder_for(shape, settings)
        hidden = scaled(128, settings.width)
        self.lstm = BothWays(self.encoder.features, hidden)
        self.head = nn.Sequential(nn.Linear(2 * hidden, 1), nn.Flatten())
        if outputs is not None:
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(steps * 2 * hidden, outputs))

    def forward(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        features = self.encoder(batch.observations, None if mask is None else mask[batch.present])
        outputs: Tensor = self.head(self.lstm(features, batch))
        return outputs


class Cnn3d(nn.Module):
    """Gives `outputs` values for a clip of `steps` frames; with None, one for each frame."""

    def __init__(
        self, shape: tuple[int, ...], settings: DsiSettings, steps: int, outputs: int | None
    ) -> None:
        super().__init__()
        self.encoder = ClipEncoder(shape[-1], settings)
        hidden = scaled(512, settings.width)
        self.head = nn.Sequential(
            nn.Linear(self.encoder.features, hidden), nn.Linear(hidden, outputs or steps)
        )

    def forward(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        clips = batch.spread_out(batch.observations, torch.zeros((), dtype=torch.uint8))
        outputs: Tensor = self.head(self.encoder(clips, mask))
        return outputs


# The terms of the loss. A mask is (episode, step), and zero past an episode's end.


def confusion_loss(outputs: Tensor, squared: bool = False, blind: float = 0.0) -> Tensor:
    """How far `outputs` are from knowing nothing: equal classes, or the return `blind`."""
    classes = outputs.shape[1]
    if classes == 1:
        return functional.smooth_l1_loss(outputs, torch.full_like(outputs, blind))
    if squared:
        return (outputs.softmax(1) - 1 / classes).square().mean()
    return -outputs.log_softmax(1).mean()


def matrix_l1(mask: Tensor) -> Tensor:
    """The authors' compactness: the largest sum over the batch at any one step."""
    return mask.abs().sum(0).max()


def overlap(mask: Tensor) -> Tensor:
    """The orthogonal regulariser: how much the masks of different episodes share their steps."""
    return (mask @ mask.T).triu(1).abs().mean()


class Dsi(LearnedDetector[DsiSettings]):
    method = "dsi"
    settings_type = DsiSettings
    predictor: CnnLstm | Cnn3d

    def __init__(self, settings: DsiSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        network: type[CnnLstm | Cnn3d] = CnnLstm
        if settings.network == "3dcnn":
            if not data.has_frames:
                raise DsiError("network 3dcnn needs frames; use cnn-lstm for vectors")
            network, self.clip = Cnn3d, CLIP
        self.predictor = network(data.observation_shape, settings, self.steps, data.outputs)
        self.masker = network(data.observation_shape, settings, self.steps, None)

    @property
    def steps(self) -> int:
        return self.clip or self.max_length  # G's head has a weight for each step

    def mask(self, batch: Batch) -> Tensor:
        """D: (episode, step)."""
        return torch.sigmoid(self.masker(batch)) * batch.present

    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        """G: class logits, or a standardised return."""
        outputs: Tensor = self.predictor(batch, mask)
        return outputs

    def optimisers(self) -> dict[str, Optimizer]:
        return {
            "detector": self.adam(self.masker.parameters()),
            "predictor": self.adam(self.predictor.parameters()),
        }

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        """One training step."""
        predict = partial(self.predict, batch)
        yield "detector", self.detector_loss(self.mask(batch), predict, batch.targets)
        yield "predictor", outcome_loss(self.predict(batch), batch.targets)

    def detector_loss(
        self, mask: Tensor, predict: Callable[[Tensor], Tensor], targets: Tensor
    ) -> Tensor:
        """L_D. `predict` gives G's outputs under a mask."""
        settings = self.settings
        l1 = matrix_l1 if settings.l1 == "matrix" else episode_l1
        self.predictor.requires_grad_(False)  # D's step needs no gradients for G's weights
        loss = (
            settings.importance_weight * outcome_loss(predict(mask), targets)
            + settings.compactness_weight * l1(mask)
            + settings.orthogonal_weight * overlap(mask)
        )
        if settings.reverse_weight:
            kind, data = settings.reverse_loss, self.data
            blind = -data.return_mean / data.return_std if kind == "zero" else 0.0
            confusion = confusion_loss(predict(1 - mask), kind == "squared", blind)
            loss = loss + settings.reverse_weight * confusion
        self.predictor.requires_grad_(True)
        return loss

    def _score(self, observations: Array) -> StepScores:
        """A frame's mask value, averaged over the clips that hold it."""
        total, count = np.zeros((2, len(observations)), np.float32)
        rows = spans(np.array([len(observations)]), self.clip)[:, 1:]
        for first in range(0, len(rows), _CLIPS_SCORED_AT_ONCE):
            group = rows[first : first + _CLIPS_SCORED_AT_ONCE]
            stretches = [observations[start:stop] for start, stop in group]
            masks = self.mask(Batch.of(stretches, np.zeros(len(group)), self.steps, self.device))
            for (start, stop), mask in zip(group, masks.cpu().numpy(), strict=True):
                total[start:stop] += mask[: stop - start]
                count[start:stop] += 1
        return StepScores(total / count)
