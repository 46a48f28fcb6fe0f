"""Calibrates the live alarm, and measures it on the held-out failures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsi.detectors.live import Alarm, fewest_successes
from dsi.episodes.record import Outcome
from dsi.episodes.scores import StepScores


@dataclass(frozen=True)
class AlarmReport:
    """Where no alarm can be set, `says` gives the cause, and the rest is None."""

    says: str
    false_alarms: float | None = None
    threshold: float | None = None
    caught: int | None = None
    failures: int | None = None
    steps_before_the_end: float | None = None
    """The median over the failures that it catches."""
    steps_after_the_moment: float | None = None
    """The same from the first known moment, if `truth` gives any."""

    def __bool__(self) -> bool:
        """Whether there is an alarm."""
        return self.threshold is not None


def calibrate_alarm(
    scores: Sequence[StepScores],
    outcomes: Sequence[Outcome | None],
    success: Outcome | None,
    known: Mapping[int, Sequence[int]],
    false_alarms: float,
    has_evidence: bool,
) -> tuple[Alarm | None, AlarmReport]:
    """`scores` are held out, and `known` has true moments by the episode's index."""
    if len(scores[0].chances) < 2:
        cause = "it needs a forecast of successes and failures"
        return None, AlarmReport(f"There is no live alarm: {cause}.")
    if success is None:
        cause = "name the outcome that is the success with --success"
        return None, AlarmReport(f"There is no live alarm: {cause}.")
    successes = [s for s, outcome in zip(scores, outcomes, strict=True) if outcome == success]
    rate = f"{100 * false_alarms:g}% false alarms"
    if len(successes) < (needed := fewest_successes(false_alarms)):
        cause = f"{rate} need {needed} successes, not {len(successes)}; raise --false-alarms"
        return None, AlarmReport(f"There is no live alarm: {cause}.")
    alarm = Alarm.calibrated(success, successes, false_alarms)
    if not has_evidence:
        says = f"A live alarm is set for {rate}, but nothing shows that it can foresee a failure."
        return alarm, AlarmReport(says, false_alarms, alarm.threshold)
    failures = [n for n, outcome in enumerate(outcomes) if outcome not in (None, success)]
    caught = {n: step for n in failures if (step := alarm.first_step(scores[n])) is not None}
    early = _median([len(scores[n].score) - 1 - step for n, step in caught.items()])
    late = _median([step - min(known[n]) for n, step in caught.items() if n in known])
    says = f"A live alarm set for {rate} catches {len(caught)} of {len(failures)} failures"
    if early is not None:
        says += f", a median {early:g} step(s) before the end"
    if late is not None:
        says += f" and {abs(late):g} {'before' if late < 0 else 'after'} the known moment"
    counts = len(caught), len(failures)
    return alarm, AlarmReport(f"{says}.", false_alarms, alarm.threshold, *counts, early, late)


def _median(steps: Sequence[int]) -> float | None:
    return float(np.median(steps)) if steps else None
