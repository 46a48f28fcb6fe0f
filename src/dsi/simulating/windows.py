"""Windows of actions, and the search for the best fixed one.

A fixed window has a place: the actions before it or, if negative, one more than those after it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from dsi.simulating.tries import Turned

Measure = Literal["changed", "net"]
MEASURES: tuple[Measure, ...] = ("changed", "net")

_FINALISTS = 3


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


def finalists(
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
