"""The interface that every detector shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from torch import nn

from dsi.detectors.data import DataSummary
from dsi.detectors.inputs import Names, Observations, episode_inputs
from dsi.detectors.live import Alarm, Follower, Stream
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores, mean_scores
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import observations_of
from dsi.errors import DsiError
from dsi.runtime.device import reproducible
from dsi.runtime.weights import WeightsFormat
from dsi.settings import Settings

MODEL_FORMAT = WeightsFormat("model", version=3)

SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True)
class Resume:
    """Where an interrupted fit keeps its state, and the version of the code that may use it."""

    path: Path
    code: str

    def of_part(self, name: object) -> "Resume":
        return Resume(self.path.with_name(f"{self.path.name}-{name}"), self.code)


class Detector(nn.Module, ABC, Generic[SettingsT]):
    """Scores each step of an episode. Made by `dsi.fit` or `dsi.load_model`.

    Example:
        >>> detector = dsi.fit([np.eye(3)], "last-steps")
        >>> int(detector.score(np.zeros((8, 3))).score.argmax())
        7
    """

    method: str
    settings_type: ClassVar[type[Settings]] = Settings
    successes_suffice: ClassVar[bool] = False
    """Whether it can learn from episodes that all succeeded."""

    def __init__(self, settings: SettingsT, data: DataSummary, seed: int) -> None:
        super().__init__()
        self.settings, self.data, self.seed = settings, data, seed
        if variant := getattr(settings, "variant", None):
            self.method = f"{self.method}-{variant}"
        self.provenance: dict[str, Any] = {}
        self.alarm: Alarm | None = None

    @classmethod
    def fit(
        cls, episodes: EpisodeStore, settings: SettingsT, seed: int, resume: Resume | None = None
    ) -> "Detector[SettingsT]":
        """The default suits a blind rule, which learns nothing."""
        return cls(settings, DataSummary.of_inputs(episodes), seed)

    @classmethod
    def train_for(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        settings: SettingsT,
        seed: int,
        resume: Resume | None,
    ) -> Self:
        """`data` may describe more than `episodes`, so that folds share their classes."""
        return cls(settings, data, seed)

    @classmethod
    def cross_fit(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        folds: Array,
        settings: SettingsT,
        seed: int,
        resume: Resume | None,
    ) -> "Sequence[Detector[SettingsT]]":
        """For each fold, a detector that was trained on the episodes of the other folds."""
        parts = (episodes.subset(np.flatnonzero(folds != fold)) for fold in np.unique(folds))
        return [
            cls.train_for(data, part, settings, seed + fold, resume and resume.of_part(fold))
            for fold, part in enumerate(parts)
        ]

    @classmethod
    def untrained(cls, settings: SettingsT, data: DataSummary, seed: int) -> "Detector[SettingsT]":
        """What the weights of a stored model are loaded into."""
        return cls(settings, data, seed)

    def score_together(
        self,
        members: "Sequence[Detector[Any]]",
        observations: Observations,
        outcome: Outcome | None = None,
    ) -> tuple[StepScores, Iterable[StepScores]]:
        """The scores of `members`, detectors like this one: used as one, and each by itself.

        The `outcome`, if it is known, may tell which turns count. It never reaches a forecast.
        """
        each = [member.score(observations) for member in members]
        return mean_scores(each), each

    def score(self, observations: Observations) -> StepScores:
        """Score one episode, by itself: other episodes never affect the result.

        Args:
            observations: An array with a row for each step, or a mapping of such streams by name.
                A data frame's columns are taken by name. Raw frames are shrunk and blanked as the
                recordings were, unless those were thinned too.

        Returns:
            A score for each step, and the forecast if the method has one.

        Raises:
            DsiError: If a shape is unlike those in training, or a signal is missing.
        """
        with torch.no_grad(), reproducible():
            return self._score(observations_of(self.streams(observations)))

    def stream(self) -> Stream:
        """Follow episodes live, at the same cost for every step.

        Returns:
            A function of each observation in turn, whose forecasts are those of `score`. Its
            `reset()` begins the next episode.

        Raises:
            DsiError: If the model forecasts nothing.
        """
        return Stream(lambda: self.follow([self]), self.data, self.provenance, self.alarm)

    def follow(self, members: "Sequence[Detector[Any]]") -> Follower:
        """Begin an episode for `members`, detectors like this one, used as one."""
        raise DsiError(
            f"this {self.method} model forecasts no outcome, so it cannot run live; fit the"
            " default method on successes and failures"
        )

    def streams(self, observations: Observations, names: Names | None = None) -> dict[str, Array]:
        """The checked streams that the detector was fitted on. `names` are their signals'."""
        return episode_inputs(self.data, self.provenance, observations, names or {})

    @abstractmethod
    def _score(self, observations: Array) -> StepScores: ...

    def change_scoring(self, changes: Mapping[str, Any]) -> None:
        """Change settings that play no part in training. Any other is a `DsiError`."""
        allowed = self.settings.for_scoring
        if refused := [key for key in changes if key not in allowed]:
            raise DsiError(
                f"{refused[0]!r} cannot be changed without training again; {self.method} allows"
                f" {', '.join(allowed) or 'no setting'} in scoring"
            )
        for each in self.modules():
            if isinstance(each, Detector):
                each.settings = each.settings.parse({**dict(each.settings), **changes}, "settings")

    def save(self, path: str | PathLike[str]) -> None:
        """Write it to `path`, as safetensors. A failure leaves an existing file untouched."""
        MODEL_FORMAT.write(Path(path), self.state_dict(), self.description())

    def description(self) -> dict[str, Any]:
        """All but the weights."""
        return {
            "method": self.method,
            "settings": self.settings.model_dump(),
            "data": self.data.model_dump(),
            "seed": self.seed,
            "provenance": self.provenance,
            "alarm": self.alarm and self.alarm.model_dump(),
        }


class Ensemble(Detector[Any]):
    """Several detectors of one method, used as one."""

    def __init__(self, members: Sequence[Detector[Any]], seed: int) -> None:
        super().__init__(members[0].settings, members[0].data, seed)
        self.members, self.method = list(members), members[0].method
        self.weights = nn.ModuleList(members)

    def score(self, observations: Observations) -> StepScores:
        return self.members[0].score_together(self.members, self.streams(observations))[0]

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        return self.members[0].follow(self.members)

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)

    def description(self) -> dict[str, Any]:
        return super().description() | {"members": [each.description() for each in self.members]}
