"""The design for few episodes: parts that judge single steps, and a blend of their evidence."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from dsi.detectors.base import Detector, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.forecast.blend import Blend, Memory, sigmoid
from dsi.detectors.forecast.foresight import (
    FULL_FORESIGHT,
    SHORT_ENDING,
    SOME_FORESIGHT,
    before_the_ending,
)
from dsi.detectors.forecast.parts import evidence_of, fit_parts, judged, parts_for
from dsi.detectors.forecast.recent import RecentSteps
from dsi.detectors.forecast.sample import Lesson, Reader, Streams, log_odds
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.forecast.values import LandmarkValue
from dsi.detectors.inputs import Observations
from dsi.detectors.live import Follower
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import claim_device, reproducible

_LEAST_SMOOTHING, _SHARPENING, _STATE_WEIGHT = 0.25, 0.5, 2.0
_VALUE_SHARE = 0.5
_AGAINST = 0.25  # the weight of a turn away from how the episode ends
_CLEAR_ENDING = 0.5  # standard deviations from the mean outcome
_EPISODES_FOR_THE_BLEND = 1000


class Curves(NamedTuple):
    """The arrays hold probabilities, with an output in each column."""

    forecast: Array
    traced: Array
    """A bolder forecast, in which the turns are sought."""
    ending: Array
    """The forecast once it is known that the episode is over."""
    blind: Array
    foresight: float


class StepwiseForecast(Detector[ForecastSettings]):
    method = "forecast"
    settings_type = ForecastSettings
    blind: Tensor
    deviation: Tensor
    mean_length: Tensor
    foresight: Tensor
    """From 0 to 1: whether outcomes are known before the ending, which then only shows them."""
    state_share: Tensor
    """How much of the forecast's skill the first part has by itself."""

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        outputs = data.outputs if data.outputs > 2 else 1
        self.parts = parts_for(data, outputs, settings)
        self.weights = nn.ModuleList(cast(list[nn.Module], self.parts))
        columns = sum(part.columns for part in self.parts)
        self.blend, self.blend_at_the_end = Blend(columns, outputs), Blend(columns, outputs)
        self.register_buffer("blind", torch.full([outputs], 0.5))
        for name in ("deviation", "mean_length", "foresight", "state_share"):
            self.register_buffer(name, torch.ones(()))

    @classmethod
    def cross_fit(
        cls,
        data: DataSummary,
        episodes: EpisodeStore,
        folds: Array,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None,
    ) -> list[Self]:
        """A fold's blend is fitted on the other folds, as judged by their own held-out parts."""
        targets, rng = _targets(data, episodes), np.random.default_rng(seed)
        lengths, usual = (
            episodes.lengths.clip(max=settings.max_length or data.longest),
            _usual(data, episodes),
        )
        trains = [folds != fold for fold in np.unique(folds)]
        with reproducible(seed, claim_device()):
            members = [cls(settings, data, seed).eval() for _ in trains]
            lessons = [
                Lesson(episodes, lengths, targets, t, t & usual if any(t & usual) else t, rng)
                for t in trains
            ]
            fit_parts([member.parts for member in members], lessons)
            chosen = np.sort(rng.permutation(len(folds))[:_EPISODES_FOR_THE_BLEND])
            evidence = [members[folds[n]]._evidence(episodes.streams(n)) for n in chosen.tolist()]
        for member, others in zip(members, trains, strict=True):
            member.blind.copy_(torch.from_numpy(targets[others].mean(0)))
            known = np.flatnonzero(others[chosen])
            member._calibrate([evidence[n] for n in known], targets[chosen[known]])
        return members

    def score(self, observations: Observations) -> StepScores:
        return self._result(self._curves(self._evidence(self.streams(observations))))

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)

    def score_together(
        self, members: Sequence[Detector[Any]], observations: Observations
    ) -> tuple[StepScores, Iterable[StepScores]]:
        """Forecasts are averaged before the turns are sought, so that their noise cancels."""
        streams, team = self.streams(observations), cast(Sequence[StepwiseForecast], members)
        each = [member._curves(member._evidence(streams)) for member in team]
        mean = Curves(*(np.mean(same, 0) for same in zip(*each, strict=True)))
        return self._result(mean), map(self._result, each)

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        team, recent = cast(Sequence[StepwiseForecast], members), RecentSteps(self.parts)
        memories = [Memory(self.data.longest) for _ in team]

        def advance(streams: Streams) -> StepScores:
            rows = recent.rows(streams)
            each = [one._next(rows, memory) for one, memory in zip(team, memories, strict=True)]
            return self._with_forecast(np.zeros(1), np.mean(each, 0))

        return advance

    def _next(self, rows: Mapping[Reader, Array], memory: Memory) -> Array:
        evidence = judged(self.parts, rows)
        if memory.steps == 0 and self.data.longest > 1:
            memory.inputs(0 * evidence)
            return np.asarray(self.blind.cpu()[None])
        forecast: Array = self.blend(memory.inputs(evidence))
        return forecast

    def _result(self, curves: Curves) -> StepScores:
        return self._with_forecast(self._scores(curves), curves.forecast)

    def _with_forecast(self, scores: Array, forecast: Array) -> StepScores:
        if not self.data.classes:
            low, high = self.data.return_range
            return StepScores(scores, low + (high - low) * forecast[:, 0])
        probabilities = (
            np.column_stack([1 - forecast, forecast]) if self.data.outputs == 2 else forecast
        )
        probabilities = probabilities / probabilities.sum(1, keepdims=True)
        by_class = dict(zip(self.data.classes, probabilities.T, strict=True))
        return StepScores(scores, probabilities[:, -1], by_class)

    def _evidence(self, streams: Streams) -> Array:
        with reproducible():
            evidence = evidence_of(self.parts, streams)
        if self.data.longest > 1:
            evidence[0] = 0  # without a step before it, the first would be taken for a standstill
        return evidence

    def _curves(self, evidence: Array) -> Curves:
        inputs, blind = Memory(self.data.longest).inputs(evidence), self.blind.cpu().numpy()
        forecast, foresight = self.blend(inputs), self.foresight.item()
        if self.data.longest > 1:
            forecast[0] = blind
        # A bold forecast is spent at the first clear sign, so later symptoms turn it little.
        moved = (1 + _SHARPENING * foresight) * (log_odds(forecast) - log_odds(blind))
        bold, by_state, by_value = (
            sigmoid(log_odds(blind) + each) for each in (moved, evidence[:, 0], evidence[:, -1])
        )
        weight = _STATE_WEIGHT * foresight * self.state_share.item() ** 2
        traced = (bold + weight * by_state) / (1 + weight)
        if isinstance(value := self.parts[-1], LandmarkValue):
            traced += _VALUE_SHARE * value.resolution.item() * (by_value - traced)
        traced[0] = traced[:2][-1]  # how an episode starts is no turn
        return Curves(forecast, traced, self.blend_at_the_end(inputs[-1:])[0], blind, foresight)

    def _scores(self, curves: Curves) -> Array:
        settings, deviation, foresight = self.settings, self.deviation.item(), curves.foresight
        span = settings.smoothing * self.mean_length.item() * max(foresight, _LEAST_SMOOTHING)
        turns = running_turns(curves.traced, curves.traced[0], span) / deviation
        sizes, ending = np.linalg.norm(turns, axis=1), curves.ending - curves.blind
        toward = turns @ ending / max(np.linalg.norm(ending), _CLEAR_ENDING * deviation)
        weighted = (1 + _AGAINST) / 2 * sizes + (1 - _AGAINST) / 2 * toward
        weighted[0] = 0
        discounted = SHORT_ENDING * foresight if settings.ending is None else settings.ending
        return scores_of_turns(weighted, discounted, settings.lead)

    def _calibrate(self, evidence: Sequence[Array], targets: Array) -> None:
        inputs = [Memory(self.data.longest).inputs(each) for each in evidence]
        self.blend.fit(inputs, targets)
        self.blend_at_the_end.fit([each[-1:] for each in inputs], targets)
        forecasts, variance = list(map(self.blend, inputs)), max(targets.var(0).sum(), 1e-4)
        early = np.array(list(map(before_the_ending, forecasts)))
        explained = 1 - np.square(early - targets).sum(1).mean() / variance
        self.foresight.fill_(np.interp(explained, [SOME_FORESIGHT, FULL_FORESIGHT], [0, 1]))
        wanted = targets.repeat(list(map(len, evidence)), 0)
        by_state = sigmoid(np.concatenate([each[:, 0] for each in evidence]))
        part, whole = (_correlation(x, wanted) for x in (by_state, np.vstack(forecasts)))
        self.state_share.fill_(min(part / (whole or 1), 1) ** 2)
        self.deviation.fill_(np.sqrt(variance))
        self.mean_length.fill_(len(wanted) / len(targets))


def _targets(data: DataSummary, episodes: EpisodeStore) -> Array:
    """One output for two classes or a return, scaled to 0 … 1; else one for each class."""
    if not data.classes:
        low, high = data.return_range
        shares: Array = (np.array(episodes.outcomes, float)[:, None] - low) / (high - low)
        return shares
    rows = data.rows(episodes.outcomes)
    return rows if data.outputs > 2 else rows[:, 1:]


def _usual(data: DataSummary, episodes: EpisodeStore) -> Array:
    """The successes or the higher returns; or else the commonest class."""
    targets = data.targets(episodes.outcomes)
    if not data.classes:
        return np.asarray(targets >= 0)
    best = data.best
    return np.asarray(targets == (np.bincount(targets).argmax() if best is None else best))


def _correlation(forecasts: Array, targets: Array) -> float:
    """Pooled over the outputs; 0 if it is negative or undefined."""
    x, y = (np.ravel(each - each.mean(0)) for each in (forecasts, targets))
    return max(float(x @ y), 0) / (float(np.sqrt(x @ x * (y @ y))) or 1)
