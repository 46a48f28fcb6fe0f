"""Which outcome is the good one. A name counts only whole: `no_fault` is no fault."""

import re
from collections.abc import Sequence

from dsi.episodes.record import Outcome

_SUCCESSES = (
    *("success", "successes", "successful", "succeed", "succeeded", "ok", "okay", "good"),
    *("pass", "passed", "win", "wins", "won", "solved", "landed", "complete", "completed"),
)
_FAILURES = (
    *("failure", "failures", "fail", "fails", "failed", "unsuccessful", "not ok", "nok", "ng"),
    *("bad", "loss", "losses", "lost", "lose"),
)
_KINDS_OF_FAILURE = (
    *("crash", "crashed", "fault", "error", "fell", "drop", "dropped", "timeout", "collision"),
)


def valence(outcome: Outcome | None) -> int:
    """1 for a certain success, -1 for a certain failure, and 0 for any other name."""
    if not isinstance(outcome, str):
        return int(outcome == 1)
    name = _whole(outcome)
    return (name in _SUCCESSES) - (name in _FAILURES + _KINDS_OF_FAILURE)


def verdict(name: str) -> bool | None:
    """True or False if `name` merely spells success or failure. `good` may rank above `ok`."""
    if _whole(name) in _FAILURES:
        return False
    return True if valence(name) > 0 and _whole(name) != "good" else None


def _whole(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def success_among(classes: Sequence[Outcome], named: str | None = None) -> Outcome | None:
    """The class that is the success, or None if that is not certain.

    Args:
        classes: The distinct outcomes.
        named: What the user gave as `--success`, in any letter case.

    Returns:
        The class `named`; or else the higher of two numbers, or the only name of a success.
    """
    if named is not None:
        found = [each for each in classes if class_name(each).casefold() == named.casefold()]
    elif len(classes) == 2 and not isinstance(classes[0], str):
        found = [max(classes)]
    else:
        found = [each for each in classes if valence(each) > 0]
    return found[0] if len(found) == 1 else None


def class_name(outcome: Outcome) -> str:
    return outcome if isinstance(outcome, str) else f"{outcome:g}"
