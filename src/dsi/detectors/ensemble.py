"""Several detectors of one method, used as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import nn

from dsi.detectors.base import Detector
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores


class Ensemble(Detector[Any]):
    method = "ensemble"

    def __init__(self, members: Sequence[Detector[Any]], seed: int) -> None:
        super().__init__(members[0].settings, members[0].data, seed)
        self.members = list(members)
        self.weights = nn.ModuleList(members)

    def _score(self, observations: Array) -> StepScores:
        return mean_scores([member.score(observations) for member in self.members])

    def description(self) -> dict[str, Any]:
        return super().description() | {"members": [each.description() for each in self.members]}


def mean_scores(each: Sequence[StepScores]) -> StepScores:
    predictions = [one.prediction for one in each if one.prediction is not None]
    return StepScores(
        np.mean([one.score for one in each], axis=0),
        np.mean(predictions, axis=0) if predictions else None,
        {name: np.mean([one.chances[name] for one in each], axis=0) for name in each[0].chances},
    )
