"""For successes alone: it marks where an episode departs from all of them.

A step's departure is the distance from its changes and drifts to the nearest remembered step, in
radii that most successes never leave. Levels do not count, since each episode may have its own.
"""

from typing import Self

import numpy as np
from torch import nn

from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.judges import Sample
from dsi.detectors.forecast.senses import CHANGE, DRIFT, Senses, inputs_in_pieces
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stored import Stored
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.inputs import Observations
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore

_REMEMBERED, _EPISODES_FOR_THE_RADIUS, _SHARE_WITHIN = 2048, 48, 0.8


class Novelty(Stored):
    columns: Array
    scale: Array
    steps: Array
    radius: Array

    def fit(self, inputs: Array, kinds: Array, episode: Array, rng: np.random.Generator) -> None:
        self.columns = np.flatnonzero(np.isin(kinds, (CHANGE, DRIFT)))
        chosen = rng.permutation(len(inputs))[:_REMEMBERED]
        spread = np.sinh(inputs[chosen][:, self.columns], dtype=np.float32).std(0)
        # A signal that never moves in a success stands out as soon as it does.
        self.scale = 1 / (spread + 1e-4 * spread.mean() + 1e-6)
        self.steps, farthest = self._placed(inputs[chosen]), []
        for index in rng.permutation(np.unique(episode))[:_EPISODES_FOR_THE_RADIUS]:
            if len(others := self.steps[episode[chosen] != index]):
                farthest.append(_nearest(self._placed(inputs[episode == index]), others).max())
        self.radius = np.array(np.quantile(farthest or [1], _SHARE_WITHIN) + 1e-2)

    def radii(self, inputs: Array) -> Array:
        radii: Array = _nearest(self._placed(inputs), self.steps) / self.radius
        return radii

    def _placed(self, inputs: Array) -> Array:
        places: Array = np.sinh(inputs[:, self.columns], dtype=np.float32) * self.scale
        return places


def _nearest(points: Array, others: Array) -> Array:
    squares = (np.square(others).sum(1) - 2 * points @ others.T).min(1) + np.square(points).sum(1)
    distances: Array = np.sqrt(squares.clip(0))
    return distances


class Departure(Detector[ForecastSettings]):
    method = "forecast"
    settings_type = ForecastSettings

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.senses = Senses(data, settings)
        self.novelties = [Novelty() for _ in self.senses.families]
        self.parts = nn.ModuleList(self.novelties)

    @classmethod
    def train_for(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None,
    ) -> Self:
        model, rng = cls(settings, data, seed), np.random.default_rng(seed)
        model.senses.fit(episodes, clips=False)
        sample = Sample.draw(model.senses, episodes, settings.max_length or data.longest, rng)
        for novelty, family, inputs in zip(
            model.novelties, model.senses.families, sample.inputs, strict=True
        ):
            novelty.fit(inputs, family.kinds, sample.episode, rng)
        return model

    def score(self, observations: Observations) -> StepScores:
        radii = [
            np.max([each.radii(x) for each, x in zip(self.novelties, inputs, strict=True)], 0)
            for inputs in inputs_in_pieces(self.senses, self.streams(observations))
        ]
        # From 0, at half the radius, to 1 at one and a half.
        farthest = np.maximum.accumulate((np.concatenate(radii) - 0.5).clip(0, 1))
        turns = running_turns(farthest, self.settings.smoothing * len(farthest))
        return StepScores(scores_of_turns(2 * turns * (farthest[-1] > 0.5), self.settings.lead))

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)
