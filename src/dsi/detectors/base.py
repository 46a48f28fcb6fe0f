"""The interface that every detector shares."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from dsi.detectors.alarm import Alarm
from dsi.detectors.data import DataSummary
from dsi.detectors.live import Follower, Stream
from dsi.episodes.record import Array, as_observations
from dsi.episodes.scores import StepScores, mean_scores
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED, observations_of
from dsi.errors import DsiError
from dsi.runtime.device import reproducible
from dsi.runtime.weights import WeightsFormat
from dsi.settings import Settings

MODEL_FORMAT = WeightsFormat("model", version=2)

Observations = ArrayLike | Mapping[str, ArrayLike]
"""One episode's frames or vectors, or its streams by name."""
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
        self.provenance: dict[str, Any] = {}
        self.alarm: Alarm | None = None

    @classmethod
    def fit(
        cls, episodes: EpisodeStore, settings: SettingsT, seed: int, resume: Resume | None = None
    ) -> "Detector[SettingsT]":
        """The default suits a blind rule, which learns nothing."""
        return cls(settings, DataSummary(observation_shape=episodes.observation_shape), seed)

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
        self, members: "Sequence[Detector[Any]]", observations: Observations
    ) -> tuple[StepScores, Iterable[StepScores]]:
        """The scores of `members`, detectors like this one: used as one, and each by itself."""
        each = [member.score(observations) for member in members]
        return mean_scores(each), each

    def score(self, observations: Observations) -> StepScores:
        """Score one episode, by itself: other episodes never affect the result.

        Args:
            observations: An array with a row for each step, or a mapping of such streams by name.

        Returns:
            A score for each step, and the forecast if the method has one.

        Raises:
            DsiError: If a shape is unlike those in training.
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
        return Stream(self)

    def follow(self, members: "Sequence[Detector[Any]]") -> Follower:
        """Begin an episode for `members`, detectors like this one, used as one."""
        raise DsiError(
            f"this {self.method} model forecasts no outcome, so it cannot run live; fit the"
            " default method on successes and failures"
        )

    def streams(self, observations: Observations) -> dict[str, Array]:
        """The checked streams that the detector was fitted on."""
        given = observations if isinstance(observations, Mapping) else {UNNAMED: observations}
        streams = {name: as_observations(values) for name, values in given.items()}
        if len({len(each) for each in streams.values()}) != 1:
            raise DsiError("an episode's streams must all have the same number of steps")
        if not (shapes := self.data.stream_shapes):
            streams = {UNNAMED: observations_of(streams)}
            shapes = {UNNAMED: self.data.observation_shape}
        for name, shape in shapes.items():
            if name not in streams:
                raise DsiError(
                    f"the model reads the streams {', '.join(shapes)}; {name} is missing"
                )
            if streams[name].shape[1:] != shape:
                raise DsiError(
                    f"{name} have shape {streams[name].shape[1:]},"
                    f" but the model was fitted on {shape}"
                )
        return {name: streams[name] for name in shapes}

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
