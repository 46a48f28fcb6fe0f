"""The paper's three losses, set up so that the mask does not collapse.

The mask hides changes between steps' features, where the paper's dims pixels, which instance norm
undoes. G is trained on random masks, and a budget holds the mask's size. docs/methods.md says why.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.frame_difference import relative_changes
from dsi.detectors.paper.losses import outcome_loss
from dsi.detectors.paper.masking import MaskingDetector
from dsi.detectors.stable.networks import ChangeMasker, ChangePredictor
from dsi.detectors.stable.settings import StableSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores

# Critical states lie on both sides of a change. Less than 1 leaves each change a single peak.
_SHARE_FOR_THE_STEP_BEFORE = 0.75
_SHARE_IF_WEIGHED = 0.5


class DsiStable(MaskingDetector[StableSettings]):
    method = "dsi-stable"
    settings_type = StableSettings
    predictor: ChangePredictor

    def __init__(self, settings: StableSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.predictor = ChangePredictor(data.observation_shape, settings, data.outputs)
        self.masker = ChangeMasker(data.observation_shape, settings)

    def mask(self, batch: Batch) -> Tensor:
        mask: Tensor = self.masker(batch)
        return mask

    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        return self.predictor.forward(self.predictor.changes(batch), mask)

    def losses(self, batch: Batch) -> Iterator[tuple[str, Tensor]]:
        changes = self.predictor.changes(batch)
        probability = torch.rand(len(changes), 1, device=self.device)
        kept = torch.rand(batch.present.shape, device=self.device) < probability
        yield "predictor", outcome_loss(self.predictor(changes, kept), batch.targets)

        mask = self.mask(batch)
        loss = self.detector_loss(mask, partial(self.predictor, changes.detach()), batch.targets)
        excess = mask.sum(1) / batch.present.sum(1) - self.settings.budget
        yield "detector", loss + self.settings.budget_weight * excess.square().mean()

    def _score(self, observations: Array) -> StepScores:
        into = self.mask(Batch.alone(observations, self.device))[0].cpu().numpy()
        share = _SHARE_FOR_THE_STEP_BEFORE
        if self.settings.weigh_by_change:
            into, share = into * relative_changes(observations), _SHARE_IF_WEIGHED
        out_of = np.append(into[1:], into.dtype.type(0))
        return StepScores(np.maximum(into, share * out_of))


DETECTOR = DsiStable
