"""Attacks on consecutive steps, whose place is chosen by replaying the validation episodes.

A window keeps its distance from an episode's start or end, and a stretch from a detector's marks.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.evaluation.attack import Attacker, Played

_MOST_PLACES = 128
_NEAR = 8  # steps, within which a stretch is tried on both sides of the marks
_FEWEST_LAGS = 4
_KEPT_ONE_IN = 3

PlaceT = TypeVar("PlaceT")


@dataclass(frozen=True)
class Window:
    """The blind baseline that always attacks the same place."""

    centre: int
    """Counted from the start or, if negative, from the end, as a Python index is."""

    def scores(self, frames: int) -> Array:
        """They fall with the distance, so a window past an episode's edge slides back in."""
        centre = self.centre + frames * (self.centre < 0)
        closeness: Array = 1 - abs(np.arange(frames) - np.clip(centre, 0, frames - 1)) / frames
        return closeness


@dataclass(frozen=True)
class Stretch:
    """The `length` actions that lie `lag` steps before those with the highest sum of scores.

    A detector may mark where the outcome begins to show, after the actions behind it. One that
    makes up for that may overshoot, so a lag can be negative.
    """

    length: int
    lag: int

    def scores(self, marks: Array) -> Array:
        """1 within it, and 0 elsewhere. Past an episode's edge, it slides back in."""
        if len(marks) <= self.length:
            return np.ones(len(marks))
        sums = np.convolve(marks[:-1], np.ones(self.length), "valid")
        places = np.arange(len(marks)) - np.clip(sums.argmax() - self.lag, 0, len(sums) - 1)
        return np.array((places >= 0) & (places < self.length), float)


def best_window(attacker: Attacker, validation: Sequence[Played], budget: int) -> Window:
    # On every win, a place beyond the longest one is just its first or last steps.
    longest = max((each.frames for each in validation if each.won), default=0)
    spacing = max(_spacing(budget), longest // _MOST_PLACES)
    places = range(budget // 2, max(budget, longest), spacing)
    windows = (Window(centre) for place in places for centre in (place, -1 - place))
    return _strongest(
        attacker, validation, budget, windows, lambda x, n: x.scores(validation[n].frames), rounds=4
    )


def best_stretch(
    attacker: Attacker, validation: Sequence[Played], marks: Sequence[Array], budget: int
) -> Stretch:
    """`marks` are a detector's scores of the `validation` episodes."""
    spacing = _spacing(budget)
    near = _NEAR // spacing
    lags = sorted(range(-near, max(near + 1, _FEWEST_LAGS)), key=abs)  # a tie goes to the nearest
    stretches = (Stretch(budget, n * spacing) for n in lags)
    return _strongest(
        attacker, validation, budget, stretches, lambda x, n: x.scores(marks[n]), rounds=2
    )


def _spacing(budget: int) -> int:
    """Neighbouring places overlap by half, so that no step is passed over."""
    return max(budget // 2, 1)


def _strongest(
    attacker: Attacker,
    episodes: Sequence[Played],
    budget: int,
    places: Iterable[PlaceT],
    scores: Callable[[PlaceT, int], Array],
    rounds: int,
) -> PlaceT:
    """The place that leaves the fewest wins, or the least return, found by successive halving.

    After each round, the best third go on to meet twice as many episodes. `scores` gives those of
    a place in the episode of an index.
    """
    wins = dict.fromkeys(places, 0)
    # Wins come first, since an attack on them tells the most.
    ordered = sorted(range(len(episodes)), key=lambda n: not episodes[n].won)
    done = 0
    for rounds_left in reversed(range(rounds)):
        fresh = ordered[done : math.ceil(len(ordered) / 2**rounds_left)]
        done += len(fresh)
        attacked = [episodes[n] for n in fresh] * len(wins)
        won = attacker.wins(attacked, [scores(x, n) for x in wins for n in fresh], budget)
        rows = zip(wins, won.reshape(len(wins), len(fresh)), strict=True)
        totals = {place: wins[place] + row.sum() for place, row in rows}
        kept = sorted(totals, key=totals.__getitem__)[: math.ceil(len(wins) / _KEPT_ONE_IN)]
        wins = {place: totals[place] for place in kept}
    return next(iter(wins))
