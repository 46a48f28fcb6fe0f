"""What `verify` finds, in numbers and in words. docs/simulator.md gives their meanings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dsi.episodes.record import Outcome
from dsi.simulating.session import Estimate, success_in_words
from dsi.simulating.verifying.experiment import Findings, Measure, in_words, start_before

_NORMAL_95 = 1.96

COLUMNS = ("turned", "owed to these steps")
LEGEND = (
    "Turned: the share of tries whose outcome came out the other way. Owed to these steps: that,"
    " less the share of twins that turned. In brackets: 95% intervals over episodes."
)

_ROWS = {
    "marked": "marked moments",
    "random": "random steps",
    "window": "best fixed window",
    "marked_minus_random": "marked less random",
    "marked_minus_window": "marked less window",
}
_MOMENTS_PRINTED = 5


def share(per_episode: ArrayLike) -> Estimate:
    return _mean(per_episode, [0, 0, 1, 1], 0, 1)


def difference(per_episode: ArrayLike, largest: float = 1) -> Estimate:
    """Of differences that were taken within each episode."""
    return _mean(per_episode, [-1, 1], -largest, largest)


def _mean(values: ArrayLike, made_up: list[int], lowest: float, highest: float) -> Estimate:
    """With a 95% interval over episodes.

    Made-up episodes at the extremes keep it honest where the real ones are few or all agree. For
    single tries, these are the adjustments of Agresti and Coull, and of Bonett and Price.
    """
    mean, padded = float(np.mean(np.asarray(values))), np.append(values, made_up)
    centre, margin = float(padded.mean()), _NORMAL_95 * float(padded.std()) / math.sqrt(len(padded))
    low, high = max(centre - margin, lowest), min(centre + margin, highest)
    return Estimate(mean, min(low, mean), max(high, mean))


@dataclass(frozen=True)
class Moment:
    episode: str
    step: int
    frame: int
    rank: int
    """0 for the episode's strongest."""
    success: bool
    """As recorded."""
    actions: tuple[int, int]
    """The first and the last that were changed."""
    tries: int
    turned: int
    turned_after: int
    """Of as many twins, which kept these actions, and were disturbed only after them."""
    twins: str
    """What disturbed them."""

    @property
    def says(self) -> str:
        turned = f"changing this turned the outcome in {self.turned} of {self.tries} tries"
        luck = f"; {self.twins} after it did in {self.turned_after}"
        return turned + luck * bool(self.turned_after)


@dataclass(frozen=True)
class Comparison:
    """Each episode's strongest moment against the blind choices, by one measure."""

    marked: Estimate
    random: Estimate
    marked_minus_random: Estimate
    window: Estimate | None = None
    marked_minus_window: Estimate | None = None
    window_places: tuple[int, ...] = ()
    """One for each half of the episodes, or one if the halves agree."""

    @classmethod
    def of(cls, findings: Sequence[Findings], measure: Measure) -> Self:
        level, largest = (difference, 2) if measure == "net" else (share, 1)
        marked = np.array([getattr(each.marks[0], measure) for each in findings])
        random = np.array([getattr(each.random, measure) for each in findings])
        known = level(marked), level(random), difference(marked - random, largest)
        if not findings[0].windows:
            return cls(*known)
        places, results = zip(*(each.windows[measure] for each in findings), strict=True)
        window = np.array([getattr(each, measure) for each in results])
        lead = difference(marked - window, largest)
        return cls(*known, level(window), lead, tuple(dict.fromkeys(places)))


@dataclass(frozen=True)
class Side:
    """The successes, or the failures."""

    episodes: int
    """Those that were changed."""
    recorded: int
    turned: Comparison
    owed: Comparison

    @property
    def says(self) -> str:
        rivals = {"random steps": self.owed.marked_minus_random}
        if self.owed.marked_minus_window:
            rivals["the best fixed window"] = self.owed.marked_minus_window
        by_result: dict[str, list[str]] = {}
        for rival, lead in rivals.items():
            result = "more" if lead.low > 0 else "less" if lead.high < 0 else "not clearly more"
            by_result.setdefault(result, []).append(rival)
        clauses = [f"{result} than to {' or '.join(each)}" for result, each in by_result.items()]
        return f"The outcome is owed to the marked moments {', and '.join(clauses)}."

    def rows(self) -> list[tuple[str, ...]]:
        """A label, and a cell for each of COLUMNS."""
        return [
            (label, *(_percent(getattr(c, key), "minus" in key) for c in (self.turned, self.owed)))
            for key, label in _ROWS.items()
            if getattr(self.turned, key)
        ]

    def windows_in_words(self, width: int) -> str:
        turned, owed = (
            " or, in the other half, ".join(in_words(place, width) for place in each.window_places)
            for each in (self.turned, self.owed)
        )
        if not turned:
            return "One episode is too few to choose a fixed window."
        return (
            f"The best window runs {turned}" + f"; by what is owed, {owed}" * (owed != turned) + "."
        )


@dataclass(frozen=True, repr=False)
class Verification:
    """What `verify` finds; its example reads one. Printed, it gives the tables."""

    undone: Side | None
    """Of the successes. None if no success is marked."""
    rescued: Side | None
    """Of the failures."""
    moments: list[Moment]
    """Those to which most is owed come first."""
    success: Outcome
    """The class that counted as a success, or the lowest return that did."""
    options: dict[str, Any]
    warnings: list[str]
    verdict: str
    """`supported`, `doubtful` or `no-evidence`. It takes the place of that of `explain`."""
    reason: str

    def sides(self) -> list[tuple[str, Side]]:
        """Each with its heading."""
        sides = {"Successes undone": self.undone, "Failures rescued": self.rescued}
        return [
            (f"{title}, in {side.episodes} of {side.recorded} episodes", side)
            for title, side in sides.items()
            if side
        ]

    @property
    def method(self) -> str:
        width, twin = self.options["width"], "draws the new randomness only after them"
        if self.options["deterministic"]:
            twin = "makes the same change just after them, since nothing here is random"
        return (
            f"Each of {self.options['tries']} tries changes {width} action{'s' * (width > 1)},"
            " draws new randomness from there on, and lets the policy go on. Its twin keeps these"
            f" actions, and {twin}. {success_in_words(self.success)}"
        )

    def __repr__(self) -> str:
        lines = [f"verdict: {self.verdict}. {self.reason}", self.method]
        for heading, side in self.sides():
            lines += ["", heading]
            lines += ["  {:<20}{:<24}{}".format(*row) for row in [("", *COLUMNS), *side.rows()]]
            lines += [f"  {side.windows_in_words(self.options['width'])}", f"  {side.says}"]
        lines += ["", LEGEND, "", f"The most decisive of {len(self.moments)} moments"]
        for each in self.moments[:_MOMENTS_PRINTED]:
            kind = "success" if each.success else "failure"
            lines.append(f"  episode {each.episode!r} ({kind}), step {each.step}: {each.says}")
        return "\n".join(lines)


def verdict_of(sides: Sequence[Side], explained: str | None) -> tuple[str, str]:
    """With its reason. `explained` is the verdict that the recordings alone gave."""
    leads = [side.owed.marked_minus_random for side in sides]
    windows = [side.owed.marked_minus_window for side in sides]
    is_better, is_worse = any(x.low > 0 for x in leads), any(x.high < 0 for x in leads)
    if not is_better:
        if is_worse or any(side.turned.marked_minus_random.high < 0 for side in sides):
            return "no-evidence", "In the simulator, the marks did worse than random steps."
        verdict = "no-evidence" if explained == "no-evidence" else "doubtful"
        return verdict, "In the simulator, the marks did not clearly beat random steps."
    if is_worse:
        return "doubtful", "In the simulator, the marks beat random steps for only one outcome."
    if any(x.high < 0 for x, lead in zip(windows, leads, strict=True) if x and lead.low > 0):
        return "doubtful", "In the simulator, the marks did worse than a fixed window."
    return "supported", "In the simulator, the marks decided more outcomes than random steps."


def side_of(findings: Sequence[Findings], recorded: int) -> Side | None:
    if not findings:
        return None
    turned, owed = Comparison.of(findings, "changed"), Comparison.of(findings, "net")
    return Side(len(findings), recorded, turned, owed)


def moments_of(
    findings: Sequence[Findings], tries: int, width: int, is_deterministic: bool
) -> list[Moment]:
    moments, twins = [], "the same change" if is_deterministic else "new randomness"
    for case, results, *_ in findings:
        for rank, (mark, result) in enumerate(zip(case.marks, results, strict=True)):
            start = start_before(mark.frame, case.actions, width)
            actions = start, min(start + width, case.actions) - 1
            counts = tries, round(tries * result.changed), round(tries * result.after)
            moments.append(Moment(case.name, *mark, rank, case.won, actions, *counts, twins))
    return sorted(moments, key=lambda each: (each.turned_after - each.turned, each.rank))


def _percent(estimate: Estimate, signed: bool) -> str:
    value, low, high = (round(100 * x) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value:+} ({low:+} to {high:+})" if signed else f"{value}% ({low} to {high})"
