"""Several detectors of one method, used as one."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from dsi.detectors.base import Detector, Observations
from dsi.detectors.live import Follower
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores


class Ensemble(Detector[Any]):
    def __init__(self, members: Sequence[Detector[Any]], seed: int) -> None:
        super().__init__(members[0].settings, members[0].data, seed)
        self.members, self.method = list(members), members[0].method
        self.weights = nn.ModuleList(members)

    def score(self, observations: Observations) -> StepScores:
        return self.members[0].score_together(self.members, observations)[0]

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        return self.members[0].follow(self.members)

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)

    def description(self) -> dict[str, Any]:
        return super().description() | {"members": [each.description() for each in self.members]}
