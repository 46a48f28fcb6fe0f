"""Whether outcomes are known before the ending, which then only shows them."""

from dsi.episodes.record import Array

SOME_FORESIGHT, FULL_FORESIGHT = 0.3, 0.5
"""Shares of the outcome's variance that the forecast explains before the ending."""
SHORT_ENDING = 0.05
"""Of an episode: what is discounted where the cause may lie late."""

_BEFORE_THE_ENDING = 0.9


def before_the_ending(by_step: Array) -> Array:
    row: Array = by_step[int(_BEFORE_THE_ENDING * len(by_step)) - 1]
    return row
