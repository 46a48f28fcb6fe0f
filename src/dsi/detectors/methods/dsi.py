"""The Deep State Identifier as published (Liu et al., ICCV 2023)."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from dsi.detectors.batches import Batch, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.encoders import CLIP
from dsi.detectors.paper.losses import outcome_loss
from dsi.detectors.paper.masking import MaskingDetector
from dsi.detectors.paper.networks import Cnn3d, CnnLstm
from dsi.detectors.paper.settings import DsiSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.errors import DsiError

_CLIPS_SCORED_AT_ONCE = 64


class Dsi(MaskingDetector[DsiSettings]):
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

    def mask(self, batch: Batch) -> Tensor:
        return torch.sigmoid(self.masker(batch)) * batch.present

    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        outputs: Tensor = self.predictor(batch, mask)
        return outputs

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        predict = self.predictor.under_masks(batch)
        yield "detector", self.detector_loss(self.mask(batch), predict, batch.targets)
        yield "predictor", outcome_loss(self.predict(batch), batch.targets)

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
