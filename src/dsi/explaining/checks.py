"""Whether the marks can be trusted. docs/explain.md gives each check's rule."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsi.detectors.data import minority_count
from dsi.episodes.record import Array
from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.explaining.evidence import Evidence
from dsi.explaining.moments import reach_of

Verdict = Literal["supported", "doubtful", "no-evidence"]

MEANINGS: dict[Verdict, str] = {
    "supported": "The marked steps tell the outcome of episodes that the models never saw.",
    "doubtful": "The marked steps may not be those that decided the outcome.",
    "no-evidence": "Nothing shows that the marked steps matter. Do not act on these scores.",
}
CAVEAT = "Scores are associations in recordings, not proof of cause."

_FEWEST_EPISODES, _FEWEST_OTHERS = 30, 8
_FEWEST_JUDGED = 5  # episodes of one outcome
_SMALLEST_GAIN = 0.5  # percent of chance's error
_MOST_KNOWN_AT_THE_START = 25
_LEAST_SHARPNESS, _LEAST_AGREEMENT, _MOST_AT_ONE_PLACE = 40, 70, 50  # percent
_NORMAL_95 = 1.96
_ESSENTIAL = ("enough_episodes", "beats_chance", "not_collapsed")
_MORE = "record more episodes, or try other signals or another camera with --keys"


@dataclass(frozen=True)
class Check:
    passed: bool
    says: str
    """One sentence. If the check failed, it ends with what to try."""
    value: float
    interval: tuple[float, float] | None = None
    """95%, over episodes."""


@dataclass(frozen=True)
class Side:
    """The episodes of one outcome."""

    name: str
    members: Array

    def __str__(self) -> str:
        return f"the {self.members.sum()} episodes {self.name}"


def run_checks(evidence: Evidence) -> dict[str, Check]:
    if len(evidence.data.classes) == 1:
        return {
            "enough_episodes": _enough_successes(len(evidence.targets)),
            "shows_failure": Check(
                False,
                "Every labelled episode succeeded, so a mark shows a difference from them, not a"
                " failure; label some failures to learn which differences matter.",
                0,
            ),
        }
    sides = judged_sides(evidence)
    return {
        "enough_episodes": _enough(evidence.targets),
        "beats_chance": _gain(
            evidence,
            "gain_at_the_end",
            "The outcomes of held-out episodes are predicted better than by chance.",
            f"The outcomes of held-out episodes are not predicted clearly above chance; {_MORE}.",
        ),
        "beats_length": _gain(
            evidence,
            "gain_over_time",
            "The observations tell more than how long an episode has lasted.",
            "Before the last steps, the observations do not clearly tell more than how long an"
            f" episode has lasted; {_MORE}.",
        ),
        "known_before_the_ending": _gain(
            evidence,
            "gain_before_the_ending",
            "Outcomes are predicted before an episode's last steps.",
            "Outcomes are not predicted before the last steps, which may only show them; hide a"
            " scoreboard with --blank, or record more episodes.",
        ),
        "same_at_the_start": _start(evidence),
        "turns_are_sharp": _worst([_sharpness(evidence, side) for side in sides]),
        "seeds_agree": _worst([_agreement(evidence, side) for side in sides]),
        "not_collapsed": _worst([_spread(evidence, side) for side in sides]),
        "not_at_a_fixed_place": _worst([_places(evidence, side) for side in sides]),
        "shows_failure": _has_failures(evidence),
    }


def verdict_of(checks: dict[str, Check]) -> tuple[Verdict, list[str]]:
    """With its reasons: the checks that failed, or else what speaks for the marks."""
    failed = [each.says for each in checks.values() if not each.passed]
    if not failed:
        advice = "look at those steps, and measure them with dsi rewind or dsi verify."
        return "supported", [f"{checks['turns_are_sharp'].says.removesuffix('.')}; {advice}"]
    is_learned = all(checks[name].passed for name in _ESSENTIAL if name in checks)
    return "doubtful" if is_learned else "no-evidence", failed


def judged_sides(evidence: Evidence) -> list[Side]:
    """Each outcome but the best. A success often has no turn, and must not cover for failures."""
    classes, targets = evidence.data.classes, evidence.targets
    if not classes:
        return [Side("with a return below the mean", targets[:, 0] < 0)]
    sides = [
        Side(f"with the outcome {name if isinstance(name, str) else f'{name:g}'}", column > 0)
        for place, (name, column) in enumerate(zip(classes, targets.T, strict=True))
        if place != evidence.data.best
    ]
    return [each for each in sides if each.members.sum() >= _FEWEST_JUDGED] or sides


def _worst(checks: list[Check]) -> Check:
    return min(checks, key=lambda each: (each.passed, each.value))


def _enough(targets: Array) -> Check:
    others = minority_count(list(map(tuple, targets)))
    passed = len(targets) >= _FEWEST_EPISODES and others >= _FEWEST_OTHERS
    says = f"There are {len(targets)} episodes, and {others} lack the commonest outcome"
    advice = f"; record at least {_FEWEST_EPISODES}, of which {_FEWEST_OTHERS} lack it"
    return Check(passed, f"{says}{'' if passed else advice}.", len(targets))


def _enough_successes(count: int) -> Check:
    passed, advice = count >= _FEWEST_EPISODES, f"; record at least {_FEWEST_EPISODES}"
    return Check(passed, f"There are {count} successes{'' if passed else advice}.", count)


def _percent(gains: Array, chance: Array) -> tuple[float, tuple[float, float]]:
    """The mean gain as a share of chance's error, with its interval."""
    shares = 100 * gains / chance.mean()
    margin = _NORMAL_95 * float(shares.std()) / math.sqrt(max(len(shares) - 1, 1))
    return float(shares.mean()), (float(shares.mean()) - margin, float(shares.mean()) + margin)


def _gain(evidence: Evidence, column: str, if_passed: str, if_failed: str) -> Check:
    mean, interval = _percent(evidence.column(column), evidence.column("chance_error"))
    passed = interval[0] > _SMALLEST_GAIN
    return Check(passed, if_passed if passed else if_failed, mean, interval)


def _start(evidence: Evidence) -> Check:
    mean, interval = _percent(evidence.column("gain_at_the_start"), evidence.column("chance_error"))
    if mean <= _MOST_KNOWN_AT_THE_START:
        return Check(
            True, "An episode's first two steps say little of its outcome.", mean, interval
        )
    told = ", ".join(evidence.telling_at_the_start())
    says = (
        f"The start already tells {mean:.0f}% of the outcome{told and f', by {told}'}, so many"
        " failures may have no deciding step; look at how they begin, or if whole days or scenes"
        " differ, keep each in one fold with --group."
    )
    return Check(False, says, mean, interval)


def _sharpness(evidence: Evidence, side: Side) -> Check:
    """A cause turns the forecast at once. What creeps up on it is more often a late symptom."""
    whole_way = np.sqrt(evidence.column("chance_error")[side.members])
    share, interval = _percent(evidence.column("way_at_the_top")[side.members], whole_way)
    if share >= _LEAST_SHARPNESS:
        says = f"In {side}, much of the outcome becomes known at the top step."
        return Check(True, says, share, interval)
    says = f"In {side}, the forecast turns only weakly or slowly at the top step; {_MORE}."
    return Check(False, says, share, interval)


def _agreement(evidence: Evidence, side: Side) -> Check:
    share = 100 * float(evidence.column("agreement")[side.members].mean())
    passed = share >= _LEAST_AGREEMENT
    says = f"Independent trainings mark the same moment in {'' if passed else 'only '}{share:.0f}%"
    return Check(passed, f"{says} of {side}{'' if passed else '; record more episodes'}.", share)


def _spread(evidence: Evidence, side: Side) -> Check:
    spread = float(evidence.column("spread")[side.members].mean())
    marked = int(evidence.column("is_marked")[side.members].sum())
    if spread >= COLLAPSE_SPREAD and marked:
        return Check(True, f"Some step stands out in {marked} of {side}.", spread)
    return Check(False, f"The scores are nearly flat in {side}; {_MORE}.", spread)


def _places(evidence: Evidence, side: Side) -> Check:
    """The first sign of a fall lies at one distance from the end, whatever caused it."""
    counted, lengths = side.members & (evidence.column("spread") > 0), evidence.episodes.lengths
    tops, reach = evidence.column("top").astype(int), reach_of(lengths)
    found = []
    for places, edge in (tops, "after the start"), (lengths - 1 - tops, "before the end"):
        near = np.convolve(np.bincount(places[counted], minlength=1), np.ones(2 * reach + 1))
        is_near = counted & (abs(places + reach - near.argmax()) <= reach)
        found.append((is_near.sum(), np.median(places[is_near]) if is_near.any() else 0, edge))
    count, place, edge = max(found)
    share = float(100 * count / max(counted.sum(), 1))
    if share <= _MOST_AT_ONE_PLACE:
        return Check(True, f"In {side}, the top steps lie at no one fixed place.", share)
    says = (
        f"In {side}, {share:.0f}% of the top steps lie about {place:.0f} step(s) {edge}, where"
        " recordings cannot tell a cause from its first symptom; measure where they were lost with"
        " dsi rewind, or show a few true moments with --teach."
    )
    return Check(False, says, share)


def _has_failures(evidence: Evidence) -> Check:
    if evidence.data.best is not None:
        return Check(True, "The outcomes tell better episodes from worse.", 1)
    says = (
        "No outcome is certain to be the success, so a mark shows a difference between the"
        " groups, not a failure; if one of them is the success, name it with --success."
    )
    return Check(False, says, 0)
