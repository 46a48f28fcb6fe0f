"""What `verify` and `rewind` share: outcomes, checked replays, and stages of work that resume."""

import hashlib
import json
import logging
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_high
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from dsi.episodes.outcomes import success_among
from dsi.episodes.record import Outcome
from dsi.errors import DsiError
from dsi.runtime.files import write_text, writing
from dsi.runtime.progress import counter, progress
from dsi.runtime.sources import package_digest
from dsi.settings import Settings
from dsi.simulating.forks import Result
from dsi.simulating.recordings import Recording
from dsi.simulating.reproduction import Replay, replayed_outcome, reproduce
from dsi.simulating.simulator import Setup, Simulator
from dsi.simulating.workers import workers_like

log = logging.getLogger(__name__)

_MOSTLY = 0.99
_PROBES = 24  # in all; if each repeats its recording, nothing is taken to be random


class Options(Settings):
    success: str | float | None = None
    """The class that is a success, or the lowest return that is."""
    limit: PositiveInt | None = None
    """The most episodes of one kind that are played again."""
    seed: NonNegativeInt = 0
    workers: PositiveInt | None = None

    def chosen(self, names: Sequence[str]) -> list[str]:
        """Up to the limit, in a random order."""
        order = np.random.default_rng(self.seed).permutation(len(names))
        return [names[each] for each in order[: self.limit]]

    def luck(self, name: str, purpose: str) -> list[int]:
        """By the episode's name, so that no result depends on the order of the work."""
        return [self.seed, zlib.crc32(name.encode()), zlib.crc32(purpose.encode())]


@dataclass(frozen=True)
class Estimate:
    """With a 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Success:
    wanted: Outcome
    """A class, or the worst return that is one."""
    lower_is_better: bool = False

    @classmethod
    def among(
        cls, outcomes: Sequence[Outcome], chosen: Outcome | None, explained: Outcome | None = None
    ) -> Self:
        """By default the one that was `explained` or has a success's name, or the median return."""
        if chosen is None and explained in outcomes:
            if isinstance(explained, float):
                return cls(explained, explained < max(map(float, outcomes)))
            chosen = explained
        if classes := sorted({each for each in outcomes if isinstance(each, str)}):
            wanted = success_among(classes, None if chosen is None else str(chosen))
            if wanted is None and chosen in (None, "success") and classes == ["failure"]:
                wanted = "success"
            if wanted is None:
                raise DsiError(f"--success must name one of the outcomes: {', '.join(classes)}")
            return cls(wanted)
        if chosen is not None:
            try:
                return cls(float(chosen))
            except ValueError:
                raise DsiError(f"--success must be a return, not {chosen!r}") from None
        returns = sorted(map(float, outcomes))
        # Where most returns are the lowest, the median would leave no failures.
        above_the_lowest = next((each for each in returns if each > returns[0]), returns[0])
        return cls(max(median_high(returns), above_the_lowest))

    def includes(self, outcome: Outcome) -> bool:
        if isinstance(self.wanted, str) or isinstance(outcome, str):
            return outcome == self.wanted
        return outcome <= self.wanted if self.lower_is_better else outcome >= self.wanted


def success_in_words(wanted: Outcome) -> str:
    if isinstance(wanted, str):
        return f"The outcome {wanted!r} counts as won."
    return f"A return of {wanted:g} or better counts as won."


class Session:
    """The simulator and its workers, which last until `held` closes."""

    def __init__(
        self, recordings: Mapping[str, Recording], setup: Setup, plan: Options, held: ExitStack
    ) -> None:
        longest = max(int(each.store.lengths[each.index]) - 1 for each in recordings.values())
        self.recordings, self.simulator = recordings, Simulator(setup, longest)
        held.callback(lambda: self.simulator.env.close())
        self.workers = held.enter_context(
            workers_like(self.simulator, plan.workers, len(recordings))
        )
        self.replays: dict[str, Replay] = {}
        self.warnings: list[str] = []
        self._done: dict[str, dict[str, Any]] = {}

    def outcomes(self) -> dict[str, Outcome]:
        """As recorded. Only if `--outcome` judges the episodes anew must they all be replayed."""
        for each in self.recordings.values():
            if each.store.replay_digest(each.index) is None:
                each.read()  # which names what a replay lacks
        recorded = {name: each.outcome for name, each in self.recordings.items()}
        known = {name: each for name, each in recorded.items() if each is not None}
        for name, judged in self._replay(replayed_outcome, list(known)[:1]).items():
            if isinstance(judged, str) != isinstance(known[name], str):
                known = {}
        known |= self._replay(replayed_outcome, recorded.keys() - known.keys())
        return {name: known[name] for name in recorded}

    def check(self, names: Sequence[str]) -> None:
        """Fill `replays`, or raise a DsiError if one of these episodes does not replay."""
        self.replays = self._replay(reproduce, names, math.ceil(_PROBES / len(names)))
        replays = self.replays.values()
        if any(each.script.needs_order for each in replays):
            log.info("the environment keeps state, so its episodes are replayed in their order")
            for name, each in self.replays.items():
                self.replays[name] = each._replace(script=replace(each.script, needs_order=True))
        actions = sum(len(each.script.actions) for each in replays)
        if (repeated := sum(each.repeated_actions for each in replays) / actions) < _MOSTLY:
            self.warn(
                f"The policy repeats {repeated:.0%} of the recorded actions. Unless it is random,"
                " it is not the one that was recorded."
            )
        if not all(each.saw_observations for each in replays):
            self.warn(
                "The recorded frames are not the environment's observations, so replays were"
                " checked only by their rewards, lengths and outcomes."
            )

    @property
    def is_deterministic(self) -> bool:
        """Whether the policy, left alone, only ever plays the recordings again."""
        return all(each.is_deterministic for each in self.replays.values())

    def warn(self, warning: str) -> None:
        log.warning("warning: %s", warning)
        self.warnings.append(warning)

    def resume(self, path: Path, *settings: object) -> None:
        """Take up the work in `path`, if it had the same settings, episodes, policy and code.

        The file has a line with a digest of these, and one for each episode that passed a stage.
        """
        episodes = [
            (name, self.recordings[name].store.digest, each.conduct, each.repeated_actions)
            for name, each in self.replays.items()
        ]
        identity = [settings, episodes, self.simulator.identity(), package_digest()]
        self._path, kept = path, [hashlib.sha256(ascii(identity).encode()).hexdigest()]
        lines = path.read_text("ascii", "replace").splitlines() if path.is_file() else []
        if lines[:1] == kept:
            log.info("resuming from %s", path)
            for line in lines[1:]:
                with suppress(ValueError, TypeError):  # a kill may have cut it short
                    stage, name, result = json.loads(line)
                    self._done.setdefault(stage, {})[name] = result
                    kept.append(line)
        elif lines:
            log.warning("%s was made with other settings, data or code: starting afresh", path)
        write_text(path, "\n".join(kept) + "\n")

    def stage(
        self, label: str, work: Callable[..., Any], jobs: Mapping[str, tuple[Any, ...]]
    ) -> dict[str, Any]:
        """By episode, `work(simulator, replay, *job)`, as JSON holds it. Call `resume` first."""
        done = self._done.setdefault(label, {})
        left = self._in_order(jobs.keys() - done.keys())
        with counter(label, len(jobs), len(jobs) - len(left)) as bar:
            for name, result in self.workers.run(
                work, ((n, (self.replays[n], *jobs[n])) for n in left)
            ):
                line = json.dumps([label, name, result])
                with writing(self._path), self._path.open("a", encoding="ascii") as file:
                    file.write(line + "\n")
                done[name] = json.loads(line)[-1]
                bar.update()
        return done

    def _replay(
        self, work: Callable[..., Result], names: Iterable[str], *more: object
    ) -> dict[str, Result]:
        names = self._in_order(names)
        jobs = ((name, (*self.recordings[name].read(), *more)) for name in names)
        results = dict(progress(self.workers.run(work, jobs), "replaying", len(names)))
        return {name: results[name] for name in names}

    def _in_order(self, names: Iterable[str]) -> list[str]:
        """As recorded, which spares an environment that replays only in that order."""
        return sorted(
            names, key=lambda n: (self.recordings[n].store.path, self.recordings[n].index)
        )
