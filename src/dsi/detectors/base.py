"""The interface that every detector shares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from numpy.typing import ArrayLike
from torch import nn

from dsi.detectors.data import DataSummary
from dsi.episodes.record import Array, as_observations
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.runtime.device import reproducible
from dsi.runtime.weights import WeightsFormat
from dsi.settings import Settings

MODEL_FORMAT = WeightsFormat("model", version=1)

SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True)
class Resume:
    """Where an interrupted fit keeps its state, and the version of the code that may use it."""

    path: Path
    code: str


class Detector(nn.Module, ABC, Generic[SettingsT]):
    """Scores each step of an episode. Made by `dsi.fit` or `dsi.load_model`."""

    method: ClassVar[str]
    settings_type: ClassVar[type[Settings]] = Settings

    def __init__(self, settings: SettingsT, data: DataSummary, seed: int) -> None:
        super().__init__()
        self.settings, self.data, self.seed = settings, data, seed
        self.provenance: dict[str, Any] = {}

    @classmethod
    def fit(
        cls, episodes: EpisodeStore, settings: SettingsT, seed: int, resume: Resume | None = None
    ) -> Self:
        """The default suits a blind rule, which learns nothing."""
        return cls(settings, DataSummary(observation_shape=episodes.observation_shape), seed)

    def score(self, observations: ArrayLike) -> StepScores:
        """Score one episode, by itself: other episodes never affect the result."""
        steps = as_observations(observations)
        if steps.shape[1:] != self.data.observation_shape:
            raise DsiError(
                f"observations have shape {steps.shape[1:]},"
                f" but the model was fitted on {self.data.observation_shape}"
            )
        with torch.no_grad(), reproducible():
            return self._score(steps)

    @abstractmethod
    def _score(self, observations: Array) -> StepScores: ...

    def save(self, path: str | PathLike[str]) -> None:
        MODEL_FORMAT.write(Path(path), self.state_dict(), self.description())

    def description(self) -> dict[str, Any]:
        """All but the weights."""
        return {
            "method": self.method,
            "settings": self.settings.model_dump(),
            "data": self.data.model_dump(),
            "seed": self.seed,
            "provenance": self.provenance,
        }
