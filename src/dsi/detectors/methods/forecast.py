"""The default: forecast the outcome at every step, and mark where that forecast turns.

This module chooses among its designs, which are in `dsi.detectors.forecast`.
"""

import time
from collections.abc import Sequence

import numpy as np

from dsi.detectors.base import Detector, Ensemble, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.folds import assign_folds, usual_fold_count
from dsi.detectors.forecast.choice import prefers_recurrent
from dsi.detectors.forecast.departure import Departure
from dsi.detectors.forecast.discounted import DiscountedValue
from dsi.detectors.forecast.recurrent import RecurrentForecast
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stepwise import StepwiseForecast
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import claim_device, hardware_name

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
        if len(fitted) == 1:
            return fitted[0]
        compared = np.random.default_rng(seed).permutation(len(folds))[:_MOST_COMPARED]
        stepwise, recurrent = ([each[fold] for fold in folds] for each in fitted)
        return fitted[prefers_recurrent(stepwise, recurrent, episodes, compared)]

    @classmethod
    def untrained(
        cls, settings: ForecastSettings, data: DataSummary, seed: int
    ) -> Detector[ForecastSettings]:
        if settings.discount:
            return DiscountedValue(settings, data, seed)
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
    if settings.discount:
        return DiscountedValue.train_for(data, episodes, settings, seed, resume)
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
        if prefers_recurrent(*rivals, episodes, recurrent.held_out(episodes)):
            return recurrent
    return Ensemble(members, seed)


def _designs(settings: ForecastSettings, episodes: EpisodeStore) -> list[str]:
    if settings.design != "auto":
        return [settings.design]
    return ["stepwise"] + ["recurrent"] * (len(episodes) >= _FEWEST_FOR_THE_RECURRENT)


def _as(design: str, settings: ForecastSettings) -> ForecastSettings:
    return settings.model_copy(update={"design": design})
