"""The blind baseline that always attacks the same place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.evaluation.attack import Attacker, Played

_FINEST_SPACING = 4
_MOST_PLACES = 128
_ROUNDS = 4
_KEPT_ONE_IN = 3


@dataclass(frozen=True)
class Window:
    centre: int
    """Counted from the start or, if negative, from the end, as a Python index is."""

    def scores(self, frames: int) -> Array:
        """They fall with the distance, so a window past an episode's edge slides back in."""
        centre = self.centre + frames * (self.centre < 0)
        closeness: Array = 1 - abs(np.arange(frames) - np.clip(centre, 0, frames - 1)) / frames
        return closeness


def best_window(attacker: Attacker, validation: Sequence[Played], budget: int) -> Window:
    """The window that leaves the fewest wins, or the least return, found by successive halving.

    All windows meet an eighth of the episodes; the best third then meet twice as many, and so on.
    """
    # On every win, a place beyond the longest one is just its first or last steps.
    longest = max((each.frames for each in validation if each.won), default=0)
    spacing = max(budget // 2, _FINEST_SPACING, longest // _MOST_PLACES)
    places = range(budget // 2, max(budget, longest), spacing)
    wins = {Window(centre): 0 for place in places for centre in (place, -1 - place)}
    # Wins come first, since an attack on them tells the most.
    ordered = sorted(validation, key=lambda each: not each.won)
    done = 0
    for rounds_left in reversed(range(_ROUNDS)):
        fresh = ordered[done : math.ceil(len(ordered) / 2**rounds_left)]
        done += len(fresh)
        scores = [window.scores(each.frames) for window in wins for each in fresh]
        won = attacker.wins(fresh * len(wins), scores, budget).reshape(len(wins), len(fresh))
        totals = {window: wins[window] + row.sum() for window, row in zip(wins, won, strict=True)}
        kept = sorted(totals, key=totals.__getitem__)[: math.ceil(len(wins) / _KEPT_ONE_IN)]
        wins = {window: totals[window] for window in kept}
    return next(iter(wins))
