"""Which tries are made: at the marks, at random steps, and in the best fixed windows.

A fixed window has a place: the actions before it or, if negative, one more than those after it.
"""

import json
import logging
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dsi.runtime.files import write_text, writing
from dsi.runtime.progress import counter
from dsi.simulating.recordings import Mark, Script
from dsi.simulating.tries import Rules, Try, Turned, run_tries
from dsi.simulating.workers import Workers

log = logging.getLogger(__name__)

_SURVEYED_A_TRY = 2
_TRIES_A_FINAL = 4

Measure = Literal["changed", "net"]
MEASURES: tuple[Measure, ...] = ("changed", "net")

_FINALISTS = 3


class Ledger:
    """A line with the run's `fingerprint`, then one for each episode that has passed a stage."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path = path
        self._done: dict[str, dict[str, list[Turned]]] = {}
        lines = path.read_text("ascii", "replace").splitlines() if path.is_file() else []
        kept = [fingerprint]
        if lines[:1] == kept:
            log.info("resuming from %s", path)
            for line in lines[1:]:
                with suppress(ValueError, TypeError):  # a kill may have cut it short
                    stage, name, results = json.loads(line)
                    self.done(stage)[name] = [Turned(*each) for each in results]
                    kept.append(line)
        elif lines:
            log.warning("%s was made with other settings, data or code: starting afresh", path)
        write_text(path, "\n".join(kept) + "\n")

    def done(self, stage: str) -> dict[str, list[Turned]]:
        """By episode name."""
        return self._done.setdefault(stage, {})

    def add(self, stage: str, name: str, results: list[Turned]) -> None:
        self.done(stage)[name] = results
        with writing(self.path), self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps([stage, name, results]) + "\n")


@dataclass(frozen=True)
class Case:
    """A marked episode that is known to replay."""

    name: str
    script: Script
    won: bool
    marks: list[Mark]

    @property
    def actions(self) -> int:
        return len(self.script.actions)


class Findings(NamedTuple):
    """Of one episode, each as a share of its tries."""

    case: Case
    marks: list[Turned]
    random: Turned
    windows: dict[Measure, tuple[int, Turned]]
    """The best place by each measure, with its result. Empty if there was nothing to choose on."""


@dataclass(frozen=True)
class Experiment:
    workers: Workers
    ledger: Ledger
    rules: Rules
    tries: int
    seed: int

    def run(self, cases: Sequence[Case]) -> list[Findings]:
        best = self._best_windows(cases)
        fixed, starts = {}, {}
        for case in cases:
            marked = [self._start_before(case, mark) for mark in case.marks]
            blind = [self._start_at(case, place) for place in best[case.name].values()]
            fixed[case.name] = list(dict.fromkeys(marked + blind))
            last = self._start_at(case, -1)
            random = self._rng(case, "random").integers(last + 1, size=self.tries).tolist()
            starts[case.name] = [random, *([each] * self.tries for each in fixed[case.name])]
        results = self._stage("changing actions", cases, starts)
        findings = []
        for case in cases:
            at_random, *others = results[case.name]
            at = dict(zip(fixed[case.name], others, strict=True))
            marks = [at[self._start_before(case, mark)] for mark in case.marks]
            rivals = {m: (p, at[self._start_at(case, p)]) for m, p in best[case.name].items()}
            findings.append(Findings(case, marks, at_random, rivals))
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
        repeats = max(self.tries // _TRIES_A_FINAL, 1)
        starts = {
            case.name: [[self._start_at(case, place)] * repeats for place in places]
            for half, places in zip(halves, finalists, strict=True)
            for case in half
        }
        results = self._stage("choosing the best windows", searched, starts)
        best = defaultdict[str, dict[Measure, int]](dict)
        for half, other, places in zip(halves, others, finalists, strict=True):
            for measure in MEASURES:
                values = [[getattr(each, measure) for each in results[c.name]] for c in half]
                for case in other:
                    best[case.name][measure] = places[int(np.mean(values, axis=0).argmax())]
        return best

    def _finalists(self, halves: Sequence[Sequence[Case]]) -> list[list[int]]:
        """Each episode tries a sample of all windows once."""
        width, sampled = self.rules.width, {}
        places = [places_within(max(c.actions for c in half), width) for half in halves]
        for half, own in zip(halves, places, strict=True):
            for case in half:
                every = sorted({self._start_at(case, place) for place in own})
                shuffled = self._rng(case, "survey").permutation(every)
                sampled[case.name] = shuffled[: _SURVEYED_A_TRY * self.tries].tolist()
        starts = {name: [[start] for start in sample] for name, sample in sampled.items()}
        results = self._stage("surveying windows", [c for half in halves for c in half], starts)
        surveys = {name: dict(zip(sampled[name], results[name], strict=True)) for name in sampled}
        return [
            _best_places([(case.actions, surveys[case.name]) for case in half], own, width)
            for half, own in zip(halves, places, strict=True)
        ]

    def _stage(
        self, label: str, cases: Sequence[Case], starts: Mapping[str, list[list[int]]]
    ) -> dict[str, list[Turned]]:
        """`starts` has groups of tries for each episode. Returns the mean of each group."""

        def tries_of(case: Case) -> list[Try]:
            flat = [start for group in starts[case.name] for start in group]
            return [Try(start, [*self._key(case, label), n]) for n, start in enumerate(flat)]

        done = self.ledger.done(label)
        left = [case for case in cases if case.name not in done]
        jobs = ((case.name, (case.script, case.won, self.rules, tries_of(case))) for case in left)
        with counter(label, len(cases), len(cases) - len(left)) as bar:
            for name, results in self.workers.run(run_tries, jobs):
                groups = np.split(np.array(results), np.cumsum(list(map(len, starts[name])))[:-1])
                self.ledger.add(label, name, [Turned(*each.mean(0).tolist()) for each in groups])
                bar.update()
        return done

    def _key(self, case: Case, purpose: str) -> list[int]:
        """By name, so that no result depends on the order of the work or on the workers."""
        return [self.seed, zlib.crc32(case.name.encode()), zlib.crc32(purpose.encode())]

    def _rng(self, case: Case, purpose: str) -> np.random.Generator:
        return np.random.default_rng(self._key(case, purpose))

    def _start_at(self, case: Case, place: int) -> int:
        return start_at(place, case.actions, self.rules.width)

    def _start_before(self, case: Case, mark: Mark) -> int:
        return start_before(mark.frame, case.actions, self.rules.width)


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
) -> list[int]:
    """The places that do best by either measure.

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
    for totals in sums.values():
        means = {place: totals[place] / (weights[place] + prior) for place in places}
        best += sorted(means, key=means.__getitem__, reverse=True)[:_FINALISTS]
    return list(dict.fromkeys(best))
