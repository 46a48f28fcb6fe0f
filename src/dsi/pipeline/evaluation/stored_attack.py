"""Connects the attack to stored episodes and the task that played them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from dsi.episodes.record import Array, Episode
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.pipeline.agents.replay import Plan
from dsi.pipeline.evaluation.attack import Attacker, Played
from dsi.pipeline.tasks.base import Task


def played(task: Task, episodes: EpisodeStore, count: int | None = None) -> list[Played]:
    """Where outcomes are returns, every episode has something to lose."""
    win, chosen = task.winning_outcome(), islice(episodes, count)
    return [
        Played(each.seed or 0, len(each), True, each.outcome)
        if isinstance(each.outcome, float)
        else Played(each.seed or 0, len(each), each.outcome == win)
        for each in chosen
    ]


def stored_attacker(task: Task, episodes: EpisodeStore, offset: int) -> Attacker:
    """The task must reproduce the episodes."""
    player, win = task.player(), task.winning_outcome()
    classes = {each for each in episodes.outcomes if isinstance(each, str)}
    if win == "success" and classes - {"failure"} and win not in classes:
        raise DsiError(f"{episodes.path}: set `win` to the best of the outcomes {sorted(classes)}")
    # Backwards, so that an episode which depends on the one before it fails.
    checked = range(len(episodes))[: task.replays_checked][::-1]
    replays = player.episodes([(episodes[index].seed or 0, ()) for index in checked])
    for index, replay in zip(checked, replays, strict=True):
        if cause := _likely_cause(episodes[index], replay):
            name = episodes.names[index]
            raise DsiError(f"{episodes.path}: the task does not replay episode {name!r}: {cause}")

    def results(plans: Sequence[Plan]) -> Iterator[float]:
        return (each if isinstance(each, float) else each == win for each in player.outcomes(plans))

    return Attacker(results, offset)


def _likely_cause(original: Episode, replay: Episode) -> str | None:
    seen = _first_difference(original.observations, replay.observations)
    done = _first_difference(original.actions, replay.actions)
    if seen == 0:
        return (
            "its first observation differs, so the environment probably ignores the seed of its"
            " reset, keeps state between episodes, or has changed"
        )
    if done < seen:
        return (
            f"the policy acts differently at step {done} on the same observations, so it probably"
            " has a random generator or a memory that its reset() does not reset, or has changed"
        )
    if seen < np.inf or len(original) != len(replay):
        return (
            f"the same actions lead elsewhere at step {min(seen, len(original), len(replay))}, so"
            " the environment probably draws randomness that its seed does not fix, or has changed"
        )
    if original.outcome != replay.outcome:
        return f"the same steps gave {original.outcome!r} and now give {replay.outcome!r}"
    return None


def _first_difference(first: Array | None, second: Array | None) -> float:
    pairs = () if first is None or second is None else zip(first, second, strict=False)
    return next((step for step, pair in enumerate(pairs) if not np.array_equal(*pair)), np.inf)
