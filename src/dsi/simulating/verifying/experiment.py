"""Which tries are made: at the marks, at random steps, and in the best fixed windows.

A fixed window has a place: the actions before it or, if negative, one more than those after it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from dsi.simulating.plays import Rollout, roll_out
from dsi.simulating.recordings import Mark
from dsi.simulating.reproduction import Replay
from dsi.simulating.session import Options, Session, Success
from dsi.simulating.simulator import Simulator

_SURVEYED_A_TRY = 8  # in each half of the episodes, at least
_TRIES_A_FINAL = 4

Measure = Literal["changed", "net"]
MEASURES: tuple[Measure, ...] = ("changed", "net")

_FINALISTS = 2


class VerifyOptions(Options):
    tries: int = Field(8, ge=1, le=10_000)
    width: PositiveInt | None = None
    """The actions that one try changes. By default two more than the stride."""
    moments: PositiveInt = 3
    """Of an episode, at most."""


class Turned(NamedTuple):
    """How often the outcome came out the other way."""

    changed: float
    """With other actions in the window, and new randomness from its start."""
    after: float
    """In the twins: with the window as recorded, and the disturbance from its end."""

    @property
    def net(self) -> float:
        """What is owed to the window itself, since the outcome may have been open after it too."""
        return self.changed - self.after


class Group(NamedTuple):
    """Tries, by the first action that each changes."""

    starts: list[int]
    has_twins: bool = True
    """A window that competes only by `changed` needs none."""


class Case(NamedTuple):
    """A marked episode."""

    name: str
    actions: int
    won: bool
    marks: list[Mark]


class Findings(NamedTuple):
    """Of one episode, each as a share of its tries."""

    case: Case
    marks: list[Turned]
    random: Turned
    windows: dict[Measure, tuple[int, Turned]]
    """The best place by each measure, with its result. Empty if there was nothing to choose on."""


@dataclass(frozen=True)
class Experiment:
    session: Session
    plan: VerifyOptions
    width: int
    success: Success

    def run(self, cases: Sequence[Case]) -> list[Findings]:
        best, tries = self._best_windows(cases), self.plan.tries
        fixed, groups = {}, {}
        for case in cases:
            # Intervals are over episodes, so a blind rival loses little by half of the tries.
            rivals = {self._start_at(case, p): m == "net" for m, p in best[case.name].items()}
            marked = (self._start_before(case, mark) for mark in case.marks)
            fixed[case.name] = {
                x: Group([x] * -(-tries // 2), twins) for x, twins in rivals.items()
            }
            fixed[case.name] |= {start: Group([start] * tries) for start in marked}
            rng = np.random.default_rng(self.plan.luck(case.name, ""))
            random = rng.integers(self._start_at(case, -1) + 1, size=tries).tolist()
            groups[case.name] = [Group(random), *fixed[case.name].values()]
        results = self._stage("changing actions", cases, groups)
        findings = []
        for case in cases:
            at_random, *at_fixed = results[case.name]
            at = dict(zip(fixed[case.name], at_fixed, strict=True))
            marks = [at[self._start_before(case, mark)] for mark in case.marks]
            windows = {m: (p, at[self._start_at(case, p)]) for m, p in best[case.name].items()}
            findings.append(Findings(case, marks, at_random, windows))
        return findings

    def _best_windows(self, cases: Sequence[Case]) -> dict[str, dict[Measure, int]]:
        """For each episode, those that do best on the other half of the episodes of its outcome."""
        halves, others = [], []
        for won in (True, False):
            if len(side := [case for case in cases if case.won == won]) > 1:
                halves += [side[::2], side[1::2]]
                others += [side[1::2], side[::2]]
        searched = [case for half in halves for case in half]
        finalists = self._finalists(halves)
        repeats = max(self.plan.tries // _TRIES_A_FINAL, 1)
        groups = {
            case.name: [Group([self._start_at(case, p)] * repeats, m == "net") for m, p in own]
            for half, own in zip(halves, finalists, strict=True)
            for case in half
        }
        results = self._stage("choosing the best windows", searched, groups)
        best = defaultdict[str, dict[Measure, int]](dict)
        for half, other, own in zip(halves, others, finalists, strict=True):
            for measure in MEASURES:
                totals = {
                    place: sum(getattr(results[case.name][n], measure) for case in half)
                    for n, (its_measure, place) in enumerate(own)
                    if its_measure == measure
                }
                for case in other:
                    best[case.name][measure] = max(totals, key=totals.__getitem__)
        return best

    def _finalists(self, halves: Sequence[Sequence[Case]]) -> list[list[tuple[Measure, int]]]:
        """The windows are dealt out among the episodes, so that few are tried twice or never."""
        width, sampled, rng = self.width, {}, np.random.default_rng(self.plan.seed)
        places = [places_within(max(c.actions for c in half), width) for half in halves]
        for half, own in zip(halves, places, strict=True):
            deck = cycle(rng.permutation(own).tolist())
            for case in half:
                hand: dict[int, None] = {}
                for place in islice(deck, len(own)):
                    hand[self._start_at(case, place)] = None
                    if len(hand) >= self.plan.tries * max(_SURVEYED_A_TRY / len(half), 1):
                        break
                sampled[case.name] = list(hand)
        groups = {name: [Group([start]) for start in sample] for name, sample in sampled.items()}
        results = self._stage("surveying windows", [c for half in halves for c in half], groups)
        surveys = {name: dict(zip(sampled[name], results[name], strict=True)) for name in sampled}
        return [
            _best_places([(case.actions, surveys[case.name]) for case in half], own, width)
            for half, own in zip(halves, places, strict=True)
        ]

    def _stage(
        self, label: str, cases: Sequence[Case], groups: Mapping[str, list[Group]]
    ) -> dict[str, list[Turned]]:
        """By episode, the mean of each of its `groups`."""
        # Where nothing is random, new randomness would turn no twin, however open the outcome is.
        rules = self.width, self.width * self.session.is_deterministic, self.success
        jobs = {
            c.name: (c.won, *rules, self.plan.luck(c.name, label), groups[c.name]) for c in cases
        }
        results = self.session.stage(label, _try, jobs)
        return {name: [Turned(*each) for each in means] for name, means in results.items()}

    def _start_at(self, case: Case, place: int) -> int:
        return start_at(place, case.actions, self.width)

    def _start_before(self, case: Case, mark: Mark) -> int:
        return start_before(mark.frame, case.actions, self.width)


def _try(
    simulator: Simulator,
    replay: Replay,
    won: bool,
    width: int,
    changed_in_twins: int,
    success: Success,
    luck: list[int],
    groups: Sequence[Group],
) -> list[Turned]:
    rollouts = {}
    for group, (starts, has_twins) in enumerate(groups):
        for number, start in enumerate(starts):
            own = [*luck, group, number]
            rollouts[group, number, 0] = Rollout(start, own, changed=width)
            if has_twins and start + width < len(replay.script.actions):
                rollouts[group, number, 1] = Rollout(start + width, own, changed=changed_in_twins)
    outcomes = roll_out(simulator, replay.script, replay.snapshot, list(rollouts.values()))
    turns = np.zeros((len(groups), 2))
    for (group, _, is_twin), outcome in zip(rollouts, outcomes, strict=True):
        turns[group, is_twin] += success.includes(outcome) != won
    return [
        Turned(*(each / len(starts)).tolist())
        for each, (starts, _) in zip(turns, groups, strict=True)
    ]


def start_before(frame: int, actions: int, width: int) -> int:
    """Of the window whose last action leads to the observation `frame`."""
    return start_at(max(frame - width, 0), actions, width)


def start_at(place: int, actions: int, width: int) -> int:
    """A window past an episode's edge slides back in."""
    last = max(actions - width, 0)
    return min(place, last) if place >= 0 else max(last + 1 + place, 0)


def places_within(actions: int, width: int) -> list[int]:
    """Side by side, once from the start and once from the end."""
    return [place for offset in range(0, actions, width) for place in (offset, -1 - offset)]


def in_words(place: int, width: int) -> str:
    if place >= 0:
        return f"from action {place}"
    return f"from {width - 1 - place} before the end"


def _best_places(
    surveys: Iterable[tuple[int, Mapping[int, Turned]]], places: Sequence[int], width: int
) -> list[tuple[Measure, int]]:
    """The places that do best by each measure.

    A survey is an episode's number of actions, and the results of some of its windows by start.
    """
    weights = defaultdict[int, float](float)
    sums = {measure: defaultdict[int, float](float) for measure in MEASURES}
    for actions, results in surveys:
        starts = {place: start_at(place, actions, width) for place in places}
        # A short episode has more of its windows in the sample, but must not count for more.
        weight = len(set(starts.values())) / len(results)
        for place, start in starts.items():
            if start in results:
                weights[place] += weight
                for measure in MEASURES:
                    sums[measure][place] += weight * getattr(results[start], measure)
    # Means shrink towards zero, or a place with one lucky try would win.
    prior = sum(weights.values()) / len(weights) / 4
    best = []
    for measure, totals in sums.items():
        means = {place: totals[place] / (weights[place] + prior) for place in places}
        ranked = sorted(means, key=means.__getitem__, reverse=True)
        best += [(measure, place) for place in ranked[:_FINALISTS]]
    return best
