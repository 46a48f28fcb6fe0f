"""The Deep State Identifier as published (Liu et al., ICCV 2023).

A return predictor G learns the outcome y from an episode s. A detector D learns a mask m = D(s):

    importance · loss(G(m·s), y) + compactness · ‖m‖₁ + reverse · loss(G((1-m)·s), confused)
"""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from dsi.detectors.batches import Batch, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.paper import losses
from dsi.detectors.paper.encoders import CLIP
from dsi.detectors.paper.networks import Cnn3d, CnnLstm
from dsi.detectors.paper.settings import DsiSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError

DsiSettingsT = TypeVar("DsiSettingsT", bound=DsiSettings)

_CLIPS_SCORED_AT_ONCE = 64


class Dsi(LearnedDetector[DsiSettingsT]):
    method = "dsi"
    settings_type = DsiSettings

    def __init__(self, settings: DsiSettingsT, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        network: type[CnnLstm | Cnn3d] = CnnLstm
        if settings.network == "3dcnn":
            if not data.has_frames:
                raise DsiError("network 3dcnn needs frames; use cnn-lstm for vectors")
            network, self.clip = Cnn3d, CLIP
        self.predictor = network(data.observation_shape, settings.width, self.steps, data.outputs)
        self.masker = network(data.observation_shape, settings.width, self.steps, None)

    def prepare(self, episodes: EpisodeStore) -> None:
        self.predictor.encoder.measure(episodes)
        self.masker.encoder.measure(episodes)

    def optimisers(self) -> dict[str, Optimizer]:
        rate, decay = self.settings.learning_rate, self.settings.weight_decay
        return {
            name: torch.optim.Adam(network.parameters(), rate, weight_decay=decay, fused=True)
            for name, network in (("detector", self.masker), ("predictor", self.predictor))
        }

    def mask(self, batch: Batch) -> Tensor:
        return torch.sigmoid(self.masker(batch)) * batch.present

    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        outputs: Tensor = self.predictor(batch, mask)
        return outputs

    def losses(self, batch: Batch, done: float) -> Iterator[tuple[str, Tensor]]:
        self.predictor.requires_grad_(False)  # D's step needs no gradients for G's weights
        yield "detector", self._detector_loss(batch)
        self.predictor.requires_grad_(True)
        yield "predictor", losses.outcome_loss(self.predict(batch), batch.targets)

    def _detector_loss(self, batch: Batch) -> Tensor:
        settings, mask = self.settings, self.mask(batch)
        l1 = losses.matrix_l1 if settings.l1 == "matrix" else losses.episode_l1
        importance = losses.outcome_loss(self.predict(batch, mask), batch.targets)
        loss = (
            settings.importance_weight * importance
            + settings.compactness_weight * l1(mask)
            + settings.orthogonal_weight * losses.overlap(mask)
        )
        if settings.reverse_weight:
            rest, squared = self.predict(batch, 1 - mask), settings.reverse_loss == "squared"
            loss = loss + settings.reverse_weight * losses.confusion_loss(rest, squared)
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


DETECTOR = Dsi
