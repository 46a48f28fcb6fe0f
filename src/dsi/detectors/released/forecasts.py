"""What the earlier designs of `forecast` share. Their forecasts are as they were."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, cast

import numpy as np
import torch
from pydantic import Field

from dsi.detectors.base import Detector
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.inputs import Observations
from dsi.detectors.live import Follower
from dsi.detectors.settings import TrainingSettings
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores, mean_scores
from dsi.runtime.device import reproducible


class ReleasedSettings(TrainingSettings):
    for_scoring = ("smoothing", "lead", "ending")

    design: str = "auto"
    progress_weight: float = 1.0
    discount: None = None
    standardise: bool = True
    noise: float = 0.5
    smoothing: float = Field(default=0.02, ge=0, le=1)
    lead: float = Field(default=0.2, ge=0, le=1)
    ending: float | None = Field(default=None, ge=0, le=1)


class ReleasedForecast(Detector[ReleasedSettings]):
    method = "forecast"
    settings_type = ReleasedSettings
    usual_ending: ClassVar[float]

    @abstractmethod
    def follower(self) -> Follower:
        """It takes any number of steps at a time."""

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        followers = [each.follower() for each in cast(Sequence[ReleasedForecast], members)]
        return lambda streams: mean_scores([each(streams) for each in followers])

    def score(self, observations: Observations) -> StepScores:
        with torch.no_grad(), reproducible():
            return self._with_scores(self.follower()(self.streams(observations)))

    def score_together(
        self, members: Sequence[Detector[Any]], observations: Observations, outcome: Any = None
    ) -> tuple[StepScores, Sequence[StepScores]]:
        each = [member.score(observations) for member in members]
        return self._with_scores(mean_scores(each)), each

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)

    def _with_scores(self, forecast: StepScores) -> StepScores:
        settings, steps = self.settings, len(forecast.score)
        turns = running_turns(self.data.forecasts(forecast), settings.smoothing * steps)
        ending = self.usual_ending if settings.ending is None else settings.ending
        weights = np.minimum(np.arange(steps, 0, -1) / max(ending * steps, 1), 1)
        sizes = np.linalg.norm(turns, axis=1) * weights * (2**0.5 if self.data.classes else 1)
        return replace(forecast, score=scores_of_turns(sizes, settings.lead))
