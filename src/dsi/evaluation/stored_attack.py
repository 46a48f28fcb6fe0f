"""Connects the attack to stored episodes and the task that played them."""

from itertools import islice

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.evaluation.attack import Attacker, Played
from dsi.tasks.base import Task

_EPISODES_CHECKED = 2


def played(task: Task, episodes: EpisodeStore, count: int | None = None) -> list[Played]:
    win = task.winning_outcome()
    return [Played(e.seed or 0, len(e), e.outcome == win) for e in islice(episodes, count)]


def stored_attacker(task: Task, episodes: EpisodeStore, offset: int) -> Attacker:
    """The task must reproduce the first episodes."""
    player, win = task.player(), task.winning_outcome()
    stored = list(islice(episodes, _EPISODES_CHECKED))
    replays = player.episodes((each.seed or 0, ()) for each in stored)
    for original, replay in zip(stored, replays, strict=True):
        if not np.array_equal(original.observations, replay.observations):
            raise DsiError(f"{episodes.path}: the task does not replay episode {original.name!r}")
    return Attacker(lambda plans: (outcome == win for outcome in player.outcomes(plans)), offset)
