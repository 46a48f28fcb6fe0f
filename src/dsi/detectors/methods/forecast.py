"""The default: forecast the outcome at every step, and mark where that forecast turns.

This module chooses among its designs, which are in `dsi.detectors.forecast`.
"""

import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.ensemble import Ensemble
from dsi.detectors.folds import assign_folds, usual_fold_count
from dsi.detectors.forecast.departure import Departure
from dsi.detectors.forecast.recurrent import RecurrentForecast
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stepwise import StepwiseForecast
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import claim_device, hardware_name

log = logging.getLogger(__name__)

_FEWEST_FOR_THE_RECURRENT = 500  # episodes: with fewer, it learns them by heart
_MOST_COMPARED = 200


class Forecast(Detector[ForecastSettings]):
    """Never an instance itself: fitting and loading give one of the designs."""

    method = "forecast"
    settings_type = ForecastSettings
    successes_suffice = True

    @classmethod
    def fit(
        cls,
        episodes: EpisodeStore,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None = None,
    ) -> Detector[ForecastSettings]:
        started, data = time.monotonic(), DataSummary.of(episodes, cls.successes_suffice)
        detector = _fit(data, episodes, settings, seed, resume)
        detector.provenance = {
            "episodes_digest": episodes.digest,
            "training_seconds": round(time.monotonic() - started, 1),
            "hardware": hardware_name(claim_device()),
        }
        return detector

    @classmethod
    def cross_fit(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        folds: Array,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None,
    ) -> Sequence[Detector[ForecastSettings]]:
        if len(data.classes) == 1:
            return Departure.cross_fit(data, episodes, folds, settings, seed, resume)
        kinds = {"stepwise": StepwiseForecast, "recurrent": RecurrentForecast}
        fitted = [
            kinds[name].cross_fit(data, episodes, folds, _as(name, settings), seed, resume)
            for name in _designs(settings, episodes)
        ]
        compared = np.random.default_rng(seed).permutation(len(folds))[:_MOST_COMPARED]
        return fitted[_best([[each[n] for n in folds] for each in fitted], episodes, compared)]

    @classmethod
    def untrained(
        cls, settings: ForecastSettings, data: DataSummary, seed: int
    ) -> Detector[ForecastSettings]:
        if len(data.classes) == 1:
            return Departure(settings, data, seed)
        kind = StepwiseForecast if settings.design == "stepwise" else RecurrentForecast
        return kind(settings, data, seed)


def _fit(
    data: DataSummary,
    episodes: EpisodeStore,
    settings: ForecastSettings,
    seed: int,
    resume: Resume | None,
) -> Detector[ForecastSettings]:
    if len(data.classes) == 1:
        return Departure.train_for(data, episodes, settings, seed, resume)
    designs = _designs(settings, episodes)
    if "recurrent" in designs:
        recurrent = RecurrentForecast.fit(episodes, _as("recurrent", settings), seed, resume)
        if "stepwise" not in designs:
            return recurrent
    targets, count = data.targets(episodes.outcomes), usual_fold_count(data, len(episodes))
    folds = assign_folds(targets, None, count, np.random.default_rng(seed))
    members = StepwiseForecast.cross_fit(
        data, episodes, folds, _as("stepwise", settings), seed, resume
    )
    if "recurrent" in designs:
        rivals = [members[fold] for fold in folds], [recurrent] * len(folds)
        if _best(rivals, episodes, recurrent.supervisor(episodes).held_out):
            return recurrent
    return Ensemble(members, seed)


def _designs(settings: ForecastSettings, episodes: EpisodeStore) -> list[str]:
    if settings.design != "auto":
        return [settings.design]
    return ["stepwise"] + ["recurrent"] * (len(episodes) >= _FEWEST_FOR_THE_RECURRENT)


def _as(design: str, settings: ForecastSettings) -> ForecastSettings:
    return settings.model_copy(update={"design": design})


def _best(
    rivals: Sequence[Sequence[Detector[Any]]], episodes: EpisodeStore, compared: Array
) -> int:
    """0 for the stepwise design, 1 for the recurrent. Each gives every episode's held-out detector.

    The recurrent one can remember more, so it stays unless it errs more by a standard error.
    """
    if len(rivals) == 1:
        return 0
    errors = np.array(
        [[_error(each[n], episodes, n) for n in compared.tolist()] for each in rivals]
    )
    excess = errors[1] - errors[0]
    margin = excess.std() / np.sqrt(len(excess))
    log.info("held-out error: stepwise %.4f, recurrent %.4f ± %.4f", *errors.mean(1), margin)
    return int(excess.mean() <= margin)


def _error(detector: Detector[Any], episodes: EpisodeStore, index: int) -> float:
    forecasts = detector.data.forecasts(detector.score(episodes.streams(index)))
    return float(
        np.square(forecasts - detector.data.rows([episodes.outcomes[index]])).sum(1).mean()
    )


DETECTOR = Forecast
