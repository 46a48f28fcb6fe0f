"""How right a detector's last forecast is, for the tables that ask that of a return predictor."""

from typing import Any

import numpy as np

from dsi.detectors.base import Detector
from dsi.episodes.record import Outcome
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.pipeline.evaluation.metrics import measure_spread
from dsi.pipeline.statistics import Estimate, over_episodes


def forecast_accuracy(detector: Detector[Any], episodes: EpisodeStore) -> dict[str, Estimate]:
    guesses, spread = _last_forecasts(detector, episodes)
    right = np.array(guesses) == np.array(episodes.outcomes)
    return {"clean_accuracy": over_episodes(100.0 * right), "spread": spread}


def forecast_error(detector: Detector[Any], episodes: EpisodeStore) -> dict[str, Estimate]:
    guesses, spread = _last_forecasts(detector, episodes)
    errors = abs(np.array(guesses) - np.array(episodes.outcomes))
    return {"clean_error": over_episodes(errors), "spread": spread}


def _last_forecasts(
    detector: Detector[Any], episodes: EpisodeStore
) -> tuple[list[Outcome], Estimate]:
    scored = [detector.score(episodes.observations(index)) for index in range(len(episodes))]
    return list(map(_last, scored)), measure_spread([each.score for each in scored])


def _last(scores: StepScores) -> Outcome:
    if scores.prediction is None:
        raise DsiError("this method predicts no outcome")
    if scores.chances:
        return max(scores.chances, key=lambda name: scores.chances[name][-1])
    return float(scores.prediction[-1])
