"""The default: forecast the outcome at every step, and mark where that forecast turns.

1. The senses turn every stream into families of signals, and those into inputs x[t].
2. In each family, three judges read x[t]: how things stand, how they have moved, and what has just
   happened. Each gives evidence e[t], the change in the outcome's log-odds.
3. A blend, fitted on episodes that the judges never saw, gives the forecast

       p[t] = sigmoid(w · (time, e[t], the highest and lowest e so far))

4. A step's size is the forecast's turn toward how the episode ends. For a failure:

       size[t] = (mean p before t − mean p from t on) · 0.3^(clear turns before t) · ending[t]

   A turn is clear if few episodes ever turn so far away from their own outcome. So a cause beats
   the larger symptom that follows it. The last factor discounts the last steps. Both act only as
   far as outcomes are known well before the end; otherwise the last step may well have decided.
5. Known moments, if any were taught, then choose among the turns.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple, cast

import numpy as np
from torch import nn

from dsi.detectors.base import Detector, Ensemble, Resume
from dsi.detectors.data import DataSummary
from dsi.detectors.folds import assign_folds, usual_fold_count
from dsi.detectors.forecast.blend import Blend, Memory
from dsi.detectors.forecast.departure import Departure
from dsi.detectors.forecast.discounted import DiscountedValue
from dsi.detectors.forecast.judges import COURSE, EVENT, STATE, Judge, Sample, train_judges
from dsi.detectors.forecast.senses import CHANGE, Senses, Streams, Watcher, inputs_in_pieces
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stored import Stored
from dsi.detectors.forecast.teaching import Lesson, traits_of
from dsi.detectors.forecast.turns import peaks_of, running_turns, scores_of_turns
from dsi.detectors.inputs import Observations
from dsi.detectors.live import Follower
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.runtime.device import reproducible
from dsi.runtime.progress import progress

_WELL_BEFORE_THE_END = 0.75  # of an episode
_SOME_FORESIGHT, _FULL_FORESIGHT = 0.1, 0.3  # shares of the outcome's variance, known by then
_ENDING, _ENDING_DISCOUNT = 0.1, 0.9
_MOST_EPISODES = 0.9
_CLEAR_ENDING = 0.5  # standard deviations from the mean outcome


class Facts(Stored):
    """Of the training episodes."""

    base_rate: Array
    deviation: Array
    length: Array
    foresight: Array
    """From 0 to 1: whether outcomes are known well before the end."""
    settling: Array
    """How far most first forecasts, which know no motion yet, lie from the second."""
    clear_turn: Array


class Curve(NamedTuple):
    """Probabilities, with an output in each column."""

    forecast: Array
    ending: Array
    """The forecast once it is known that the episode is over."""


class Forecast(Detector[ForecastSettings]):
    """One fold's model. A fit gives an `Ensemble` of them."""

    method = "forecast"
    settings_type = ForecastSettings
    successes_suffice = True

    def __init__(self, settings: ForecastSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        self.senses, self.facts, self.lesson = Senses(data, settings), Facts(), Lesson()
        views = [STATE] + [COURSE] * settings.drift + [EVENT] * settings.events
        self.roles = [(n, view) for n in range(len(self.senses.families)) for view in views]
        self.judges = [Judge() for _ in self.roles]
        self.panel = nn.ModuleList(self.judges)
        self.blend, self.blend_at_the_end = Blend(), Blend()

    # Training.

    @classmethod
    def fit(
        cls,
        episodes: EpisodeStore,
        settings: ForecastSettings,
        seed: int,
        resume: Resume | None = None,
    ) -> Detector[ForecastSettings]:
        started, data = time.monotonic(), DataSummary.of(episodes, cls.successes_suffice)
        detector: Detector[ForecastSettings]
        if other := _other_model(settings, data):
            detector = other.train_for(data, episodes, settings, seed, resume)
        else:
            targets, rng = data.targets(episodes.outcomes), np.random.default_rng(seed)
            folds = assign_folds(targets, None, usual_fold_count(len(episodes)), rng)
            detector = Ensemble(cls.cross_fit(data, episodes, folds, settings, seed, resume), seed)
        seconds = round(time.monotonic() - started, 1)
        detector.provenance = {"episodes_digest": episodes.digest, "training_seconds": seconds}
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
        """A fold's blend is fitted on the other folds, as judged by their own held-out judges."""
        if other := _other_model(settings, data):
            return other.cross_fit(data, episodes, folds, settings, seed, resume)
        trains, rng = folds != np.unique(folds)[:, None], np.random.default_rng(seed)
        members = [cls(settings, data, seed) for _ in trains]
        senses, targets = members[0].senses, data.shares(episodes.outcomes)
        senses.fit(episodes)
        sample = Sample.draw(senses, episodes, settings.max_length or data.longest, rng)
        with reproducible(seed):
            for number, (family, view) in enumerate(progress(members[0].roles, "training")):
                judges = [member.judges[number] for member in members]
                kinds, inputs = senses.families[family].kinds, sample.inputs[family]
                train_judges(judges, view, kinds, inputs, sample, targets, trains, settings, rng)
        terms = []
        for fold, rows in zip(folds, sample.by_episode(np.arange(len(sample.step))), strict=True):
            inputs_of_one, member = [each[rows] for each in sample.inputs], members[fold]
            terms.append(member.terms(inputs_of_one, sample.step[rows], member.new_memory()))
        for member, others in zip(members, trains, strict=True):
            member.senses = senses
            member.facts.length = np.array(episodes.lengths.mean())
            member._calibrate([terms[n] for n in np.flatnonzero(others)], targets[others])
        return members

    def _calibrate(self, terms: list[Array], targets: Array) -> None:
        self.blend.fit(terms, targets)
        self.blend_at_the_end.fit([each[-1:] for each in terms], targets)
        early = np.array([each[int(_WELL_BEFORE_THE_END * (len(each) - 1))] for each in terms])
        facts, variance = self.facts, max(targets.var(0).sum(), 1e-4)
        known = 1 - np.square(self.blend(early) - targets).sum(1).mean() / variance
        facts.foresight = np.array(np.interp(known, [_SOME_FORESIGHT, _FULL_FORESIGHT], [0, 1]))
        facts.base_rate, facts.deviation = targets.mean(0), np.array(variance**0.5)
        forecasts = list(map(self.blend, terms))
        starts = [np.abs(each[0] - each[:2][-1]) for each in forecasts]
        facts.settling = np.quantile(starts, _MOST_EPISODES, axis=0)
        # The sample may hold only some of the steps.
        span = self._span(float(facts.foresight)) * np.mean(list(map(len, terms))) / facts.length
        away = [
            (self._turns(each, span) @ _unit(facts.base_rate - target)).max()
            for each, target in zip(forecasts, targets, strict=True)
        ]
        facts.clear_turn = np.array(np.quantile(away, _MOST_EPISODES))

    @classmethod
    def untrained(
        cls, settings: ForecastSettings, data: DataSummary, seed: int
    ) -> Detector[ForecastSettings]:
        return (_other_model(settings, data) or cls)(settings, data, seed)

    # The forecast.

    def new_memory(self) -> Memory:
        return Memory(self.data.longest, self.settings.memory)

    def evidence(self, inputs: Sequence[Array], steps: Array) -> Array:
        """(step, judge, output)."""
        opinions = []
        for judge, (family, view) in zip(self.judges, self.roles, strict=True):
            # With no step before it, the first would be taken for a standstill.
            counts = (steps[:, None] > 0) | (view is not EVENT)
            opinions.append(judge.evidence(inputs[family]) * counts)
        return np.stack(opinions, 1)

    def terms(self, inputs: Sequence[Array], steps: Array, memory: Memory) -> Array:
        return memory.terms(self.evidence(inputs, steps), steps)

    def follow(self, members: Sequence[Detector[Any]]) -> Follower:
        team, watcher, steps = cast(Sequence[Forecast], members), Watcher(self.senses), count()
        memories = [each.new_memory() for each in team]

        def advance(streams: Streams) -> StepScores:
            inputs, step = watcher.inputs(streams), np.array([next(steps)])
            pairs = zip(team, memories, strict=True)
            forecasts = [each.blend(each.terms(inputs, step, memory)) for each, memory in pairs]
            return self.data.with_forecast(np.zeros(1), np.mean(forecasts, 0))

        return advance

    def _read(self, team: Sequence["Forecast"], streams: Streams) -> tuple[list[Curve], Array]:
        """Each member's curve, and the signals' changes. The members share their senses."""
        memories, terms, changes = [each.new_memory() for each in team], [], list[Array]()
        is_change = np.concatenate([each.kinds == CHANGE for each in self.senses.families])
        for inputs in inputs_in_pieces(self.senses, streams):
            steps = sum(map(len, changes)) + np.arange(len(inputs[0]))
            terms.append([x.terms(inputs, steps, m) for x, m in zip(team, memories, strict=True)])
            changes.append(np.hstack(inputs)[:, is_change])
        whole = map(np.concatenate, zip(*terms, strict=True))
        pairs = zip(team, whole, strict=True)
        curves = [Curve(x.blend(own), x.blend_at_the_end(own[-1:])[0]) for x, own in pairs]
        return curves, np.concatenate(changes)

    # The scores.

    def score(self, observations: Observations) -> StepScores:
        return self.score_together([self], observations)[0]

    def _score(self, observations: Array) -> StepScores:
        return self.score(observations)

    def score_together(
        self,
        members: Sequence[Detector[Any]],
        observations: Observations,
        outcome: Outcome | None = None,
    ) -> tuple[StepScores, Iterable[StepScores]]:
        """Forecasts are averaged before the turns are sought, so that their noise cancels."""
        team = cast(Sequence[Forecast], members)
        curves, changes = self._read(team, self.streams(observations))

        def scores(team: Sequence[Forecast], curves: Sequence[Curve]) -> StepScores:
            curve = Curve(*(np.mean(same, 0) for same in zip(*curves, strict=True)))
            foresight = float(np.mean([each.facts.foresight for each in team]))
            sizes, way = self._sizes(curve, foresight, outcome)
            if lessons := [each.lesson.weights for each in team if len(each.lesson.weights)]:
                logits = traits_of(sizes, way, changes, float(self.facts.length)) @ np.mean(
                    lessons, 0
                )
                sizes = sizes.max() * np.exp((logits - logits.max()) / 2)
            return self.data.with_forecast(
                scores_of_turns(sizes, self.settings.lead), curve.forecast
            )

        return scores(team, curves), (scores([x], [c]) for x, c in zip(team, curves, strict=True))

    def _span(self, foresight: float) -> float:
        """A forecast that turns only at the end must not be blurred."""
        return self.settings.smoothing * float(self.facts.length) * max(foresight, 0.25)

    def _turns(self, forecast: Array, span: float) -> Array:
        """(step, output), in standard deviations of the outcome."""
        settled, limit = forecast.copy(), self.facts.settling
        settled[0] += (forecast[:2][-1] - forecast[0]).clip(-limit, limit)
        turns: Array = running_turns(settled, span) / self.facts.deviation
        return turns

    def _sizes(
        self, curve: Curve, foresight: float, outcome: Outcome | None
    ) -> tuple[Array, Array]:
        """Each step's size, and how far the forecast has gone toward the episode's end."""
        settings, facts = self.settings, self.facts
        if outcome is None:
            toward = _unit(curve.ending - facts.base_rate, _CLEAR_ENDING * float(facts.deviation))
        else:
            toward = _unit(self.data.shares([outcome])[0] - facts.base_rate)
        # Where it is unclear how the episode ends, turns either way count half.
        turns, doubt = (
            self._turns(curve.forecast, self._span(foresight)),
            1 - np.linalg.norm(toward),
        )
        sizes = (turns @ toward).clip(0) + doubt / 2 * np.linalg.norm(turns, axis=1)

        share, weight = (_ENDING, foresight) if settings.ending is None else (settings.ending, 1)
        steps_left = np.arange(len(sizes))[::-1]
        lateness = (1 - steps_left / (share * facts.length)).clip(0) if share else 0
        sizes *= 1 - _ENDING_DISCOUNT * weight * lateness

        is_clear = peaks_of(sizes) > facts.clear_turn
        later = (1 - settings.precedence * foresight) ** (is_clear.cumsum() - is_clear)
        return sizes * later, curve.forecast @ toward / facts.deviation

    # Teaching.

    @staticmethod
    def teach(
        members: Sequence["Forecast"],
        episodes: EpisodeStore,
        folds: Array,
        moments: Mapping[int, Sequence[int]],
    ) -> None:
        """Teach each fold's model the `moments`, by episode, of the other folds."""
        traits = {}
        for index in moments:
            held_out = members[folds[index]]
            facts, outcome = held_out.facts, episodes.outcomes[index]
            (curve,), changes = held_out._read(
                [held_out], held_out.streams(episodes.streams(index))
            )
            sizes, way = held_out._sizes(curve, float(facts.foresight), outcome)
            traits[index] = traits_of(sizes, way, changes, float(facts.length))
        for fold, member in enumerate(members):
            if others := [index for index in moments if folds[index] != fold]:
                member.lesson.fit([traits[n] for n in others], [moments[n] for n in others])


def _other_model(
    settings: ForecastSettings, data: DataSummary
) -> type[DiscountedValue | Departure] | None:
    """Shaping needs a value of single states, and successes alone leave nothing to forecast."""
    return DiscountedValue if settings.discount else Departure if len(data.classes) == 1 else None


def _unit(direction: Array, least: float = 1e-9) -> Array:
    unit: Array = direction / max(float(np.linalg.norm(direction)), least)
    return unit
