"""`dsi-stable`: a mask on the change into each step."""

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import nn

from dsi.detectors.base import Detector
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.baselines import relative_changes
from dsi.detectors.networks.encoders import encoder_for, scaled
from dsi.detectors.networks.lstm import Lstm
from dsi.detectors.settings import DsiSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores

# Critical states lie on both sides of a change. Less than 1 leaves each change a single peak.
_SHARE_FOR_THE_STEP_BEFORE, _SHARE_IF_WEIGHED = 0.75, 0.5


class StableSettings(DsiSettings):
    budget: float = 0.3
    budget_weight: NonNegativeFloat = 10.0
    weigh_by_change: bool = False


class DsiStable(Detector[StableSettings]):
    method = "dsi-stable"
    settings_type = StableSettings

    def __init__(self, settings: StableSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        shape, hidden = data.observation_shape, scaled(128, settings.width)
        size = (encoder := encoder_for(shape, settings)).features
        self.masker = nn.ModuleDict({"encoder": encoder, "head": nn.Linear(size, 1)})
        # Scoring does not use the predictor. It is held so that the model can be saved whole.
        self.predictor = nn.ModuleDict(
            {
                "encoder": encoder_for(shape, settings),
                "lstm": Lstm(size, hidden, bidirectional=True),
                "head": nn.Linear(2 * hidden, data.outputs),
            }
        )

    def _score(self, observations: Array) -> StepScores:
        steps = Batch.alone(observations, next(self.parameters()).device).observations
        features = self.masker["encoder"](steps, minus=torch.cat([steps[:1], steps[:-1]]))
        into = self.masker["head"](features)[:, 0].sigmoid().cpu().numpy()
        into[0], share = 0, _SHARE_FOR_THE_STEP_BEFORE
        if self.settings.weigh_by_change:
            into, share = into * relative_changes(observations), _SHARE_IF_WEIGHED
        out_of = np.append(into[1:], into.dtype.type(0))
        return StepScores(np.maximum(into, share * out_of))
