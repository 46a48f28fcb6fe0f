"""Which tries are made: at the marks, at random steps, and in the best fixed windows."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dsi.runtime.progress import counter
from dsi.simulating import windows
from dsi.simulating.ledger import Ledger
from dsi.simulating.marks import Mark
from dsi.simulating.recordings import Script
from dsi.simulating.tries import Rules, Try, Turned, run_tries
from dsi.simulating.windows import MEASURES, Measure
from dsi.simulating.workers import Workers

_SURVEYED_A_TRY = 2
_TRIES_A_FINAL = 4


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
        places = [windows.places_within(max(c.actions for c in half), width) for half in halves]
        for half, own in zip(halves, places, strict=True):
            for case in half:
                every = sorted({self._start_at(case, place) for place in own})
                shuffled = self._rng(case, "survey").permutation(every)
                sampled[case.name] = shuffled[: _SURVEYED_A_TRY * self.tries].tolist()
        starts = {name: [[start] for start in sample] for name, sample in sampled.items()}
        results = self._stage("surveying windows", [c for half in halves for c in half], starts)
        surveys = {name: dict(zip(sampled[name], results[name], strict=True)) for name in sampled}
        return [
            windows.finalists([(case.actions, surveys[case.name]) for case in half], own, width)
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
        return windows.start_at(place, case.actions, self.rules.width)

    def _start_before(self, case: Case, mark: Mark) -> int:
        return windows.start_before(mark.frame, case.actions, self.rules.width)
