"""Sizes that every experiment's configuration has."""

import math
from itertools import pairwise

from pydantic import Field

from dsi.settings import Settings
from dsi.tasks.seeds import MAX_EPISODES_PER_SPLIT


class SplitSizes(Settings):
    train: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)
    validation: int = Field(ge=4, le=MAX_EPISODES_PER_SPLIT)
    test: int = Field(ge=2, le=MAX_EPISODES_PER_SPLIT)


def shard_spans(episodes: int, most: int, players: int = 1) -> list[tuple[int, int]]:
    """Even (start, stop) ranges of at most `most` episodes, equally many for each player."""
    count = min(math.ceil(episodes / players / most) * players, episodes)
    return list(pairwise(episodes * index // count for index in range(count + 1)))
