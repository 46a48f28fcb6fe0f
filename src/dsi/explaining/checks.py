"""Whether scores can be trusted. docs/explain.md gives each check's rule."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dsi.detectors.data import contrast
from dsi.episodes.record import Array
from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.explaining.evidence import Evidence
from dsi.explaining.length_baseline import length_errors

Verdict = Literal["supported", "doubtful", "no-evidence"]

MEANINGS: dict[Verdict, str] = {
    "supported": "The marked steps tell the outcome of episodes that the models never saw.",
    "doubtful": "The outcome can be predicted, but the marked steps may not have decided it.",
    "no-evidence": "Nothing shows that the marked steps matter. Do not act on these scores.",
}
CAVEAT = "Scores are associations in recordings, not proof of cause."

_FEWEST_EPISODES = 30
_FEWEST_OTHERS = 8
_SMALLEST_GAIN = 0.5  # percent of chance's error
_LEAST_AGREEMENT = 50
_MOST_AT_THE_EDGES = 70
_NORMAL_95 = 1.96
_ESSENTIAL = ("enough_episodes", "beats_chance", "not_collapsed")


@dataclass(frozen=True)
class Check:
    passed: bool
    says: str
    value: float
    interval: tuple[float, float] | None = None
    """95%, over episodes."""


def run_checks(evidence: Evidence, lengths: Array, folds: Array) -> dict[str, Check]:
    targets, final = evidence.targets, evidence.column("final_error")
    chance = np.square(targets - targets.mean(0)).sum(1)
    by_length = length_errors(lengths, targets, folds)
    harm = evidence.column("error_without_top") - evidence.column("error_without_random")
    percent = 100 / chance.mean()
    return {
        "enough_episodes": _enough(targets),
        "beats_chance": _gain(
            percent * (chance - final),
            "Held-out outcomes are predicted better than by chance",
            "Held-out outcomes are not predicted clearly better than by chance",
        ),
        "beats_length": _gain(
            percent * (by_length - final),
            "They are predicted better than from an episode's length alone",
            "An episode's length alone predicts the outcome about as well, or better",
        ),
        "known_before_the_ending": _gain(
            percent * (chance - evidence.column("error_before_the_ending")),
            "They are predicted before an episode's last frames",
            "Outcomes are not predicted before the last frames, which may only show them",
        ),
        "top_steps_matter": _gain(
            percent * harm,
            "Hiding the top steps hurts the prediction more than hiding random ones",
            "Hiding the top steps hurts the prediction no more than hiding random ones",
        ),
        "seeds_agree": _agreement(evidence),
        "not_collapsed": _spread(evidence),
        "not_at_the_edges": _edges(evidence),
    }


def verdict_of(checks: dict[str, Check]) -> tuple[Verdict, list[str]]:
    """With its reasons: the checks that failed, or else all."""
    failed = [each.says for each in checks.values() if not each.passed]
    if not failed:
        return "supported", [each.says for each in checks.values()]
    return "doubtful" if all(checks[name].passed for name in _ESSENTIAL) else "no-evidence", failed


def _enough(targets: Array) -> Check:
    others = contrast(list(map(tuple, targets)))
    passed = len(targets) >= _FEWEST_EPISODES and others >= _FEWEST_OTHERS
    says = f"There are {len(targets)} episodes, and {others} lack the commonest outcome."
    if not passed:
        says += f" That is too few: the checks need {_FEWEST_EPISODES} and {_FEWEST_OTHERS}."
    return Check(passed, says, len(targets))


def _gain(per_episode: Array, if_passed: str, if_failed: str) -> Check:
    mean = float(per_episode.mean())
    margin = _NORMAL_95 * float(per_episode.std(ddof=1)) / math.sqrt(len(per_episode))
    low, high = mean - margin, mean + margin
    passed = low > _SMALLEST_GAIN
    figures = f"{mean:+.1f}% of chance's error, from {low:+.1f} to {high:+.1f}"
    return Check(passed, f"{if_passed if passed else if_failed} ({figures}).", mean, (low, high))


def _agreement(evidence: Evidence) -> Check:
    share = _share(evidence, "agreement")
    passed = share >= _LEAST_AGREEMENT
    says = f"Independent trainings mark the same moment in {'' if passed else 'only '}{share:.0f}%"
    return Check(passed, f"{says} of episodes.", share)


def _spread(evidence: Evidence) -> Check:
    spreads, targets = evidence.column("spread"), evidence.targets
    # Where failures are rare, the successes rightly have nothing that stands out.
    sides = targets.argmax(1) if targets.shape[1] > 1 else targets[:, 0] > 0
    spread = max(float(spreads[sides == side].mean()) for side in np.unique(sides))
    passed = spread >= COLLAPSE_SPREAD
    says = "Some steps stand out" if passed else "The scores have collapsed: no step stands out"
    return Check(passed, f"{says} (their spread is {spread:.3f}).", spread)


def _edges(evidence: Evidence) -> Check:
    start, end = _share(evidence, "at_start"), _share(evidence, "at_end")
    passed = start + end <= _MOST_AT_THE_EDGES
    says = (
        f"{start:.0f}% of the top steps lie in an episode's first frames, {end:.0f}% in its last."
    )
    if not passed and start > end:
        says += " So outcomes differ from the start, as by a background or a scene."
    elif not passed:
        says += " So the ending may only show the outcome; --blank hides a scoreboard."
    return Check(passed, says, start + end)


def _share(evidence: Evidence, column: str) -> float:
    """In percent. An episode weighs as its peak's square, since a flat one's top step is noise."""
    weights = evidence.column("peak") ** 2 + np.finfo(float).tiny
    return 100 * float(np.average(evidence.column(column), weights=weights))
