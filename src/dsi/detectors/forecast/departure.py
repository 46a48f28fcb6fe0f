"""The design for successes alone: it marks where an episode departs from all of them."""

from typing import Self, cast

import numpy as np
from torch import nn

from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.frames import FrameNetwork
from dsi.detectors.forecast.novelty import MOST_EVIDENCE, Novelty
from dsi.detectors.forecast.parts import (
    Part,
    cameras,
    evidence_of,
    fit_parts,
    signal_count,
    signal_novelty,
)
from dsi.detectors.forecast.sample import Lesson
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.inputs import Observations
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import claim_device, reproducible


class Departure(Detector[ForecastSettings]):
    """Frames are compared by the features of a network that learns how far an episode has got."""

    method = "forecast"
    settings_type = ForecastSettings

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.parts: list[Part] = [signal_novelty(n, 1)] if (n := signal_count(data)) else []
        for camera in cameras(data, settings):
            network = FrameNetwork(camera, 1, settings)
            self.parts += [network, Novelty(camera, network.describe, network.features, 1)]
        self.weights = nn.ModuleList(cast(list[nn.Module], self.parts))

    @classmethod
    def train_for(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None,
    ) -> Self:
        everyone, rng = np.ones(len(episodes), bool), np.random.default_rng(seed)
        lengths, targets = (
            episodes.lengths.clip(max=settings.max_length or data.longest),
            everyone[:, None] * 1.0,
        )
        with reproducible(seed, claim_device()):
            detector = cls(settings, data, seed).eval()
            fit_parts(
                [detector.parts], [Lesson(episodes, lengths, targets, everyone, everyone, rng)]
            )
        return detector

    def score(self, observations: Observations) -> StepScores:
        measures = [part for part in self.parts if isinstance(part, Novelty)]
        with reproducible():
            evidence = evidence_of(measures, self.streams(observations))
        # From 0, at half the radius that most successes never leave, to 1 at one and a half.
        farthest = np.maximum.accumulate(np.abs(evidence).max(1) / MOST_EVIDENCE)
        if farthest.max() <= 0.5:
            return StepScores(np.zeros(len(farthest)))
        turns = running_turns(farthest, farthest[0], self.settings.smoothing * len(farthest))[:, 0]
        return StepScores(scores_of_turns(2 * turns, self.settings.ending or 0, self.settings.lead))

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)
