"""Whether an outcome's name says that it is good or bad."""

import re
from collections.abc import Sequence

from dsi.episodes.record import Outcome

_GOOD = re.compile(r"succe\w*|ok|okay|good|pass(ed)?|wins?|won|solved|landed|complete(d)?|yes|true")
_BAD = re.compile(
    r"fail\w*|unsucc\w*|no|not|nok|ng|bad|los[st]e?s?|lose|crash\w*|fault\w*|error\w*|fell|drop\w*"
    r"|timeout|colli\w*|false"
)


def valence(outcome: Outcome | None) -> int:
    """1 for a success, -1 for a failure, and 0 for any other name, such as a policy's."""
    if not isinstance(outcome, str):
        return int(outcome == 1)
    words = re.findall(r"[^\W_]+", outcome.casefold())
    return -1 if any(map(_BAD.fullmatch, words)) else int(any(map(_GOOD.fullmatch, words)))


def best_class(classes: Sequence[Outcome]) -> int | None:
    """The place of the one class that is better than all others, if their names tell."""
    values = [each if isinstance(each, float) else valence(each) for each in classes]
    return values.index(max(values)) if values.count(max(values)) == 1 else None
