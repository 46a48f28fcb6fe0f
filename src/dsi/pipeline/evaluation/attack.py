"""Replays episodes with other actions at their highest-scoring steps. It knows no game."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.agents.replay import Plan
from dsi.pipeline.statistics import Estimate, over_episodes

Replay = Callable[[Sequence[Plan]], Iterable[float]]
"""Whether each plan's episode is won or, where outcomes are returns, its return."""


@dataclass(frozen=True)
class Played:
    """What an attack needs to know of a recorded episode."""

    seed: int
    frames: int
    won: bool
    total: float | None = None
    """Its return, where that is the outcome."""


def attacked_steps(scores: Array, budget: int, offset: int, seed: int) -> set[int]:
    """The actions taken `offset` steps before the `budget` best frames that have such an action.

    Ties fall at random, so that equal scores do not favour the start.
    """
    by_action = scores[offset : offset + len(scores) - 1]
    shuffled = np.random.default_rng([seed, 3]).permutation(len(by_action))
    return set(shuffled[np.argsort(-by_action[shuffled], kind="stable")[:budget]].tolist())


@dataclass(frozen=True)
class Attacker:
    replay: Replay
    offset: int

    def wins(self, episodes: Sequence[Played], scores: Sequence[Array], budget: int) -> Array:
        """What `replay` says of each episode under attack."""
        plans = [
            (episode.seed, attacked_steps(values, budget, self.offset, episode.seed))
            for episode, values in zip(episodes, scores, strict=True)
        ]
        return np.array(list(self.replay(plans)))


def measure_place(
    episodes: Sequence[Played], scores: Sequence[Array], budget: int, offset: int
) -> dict[str, Estimate]:
    """Where the attacked steps lie, in percent of their episode."""
    places = [
        np.mean([*attacked_steps(values, budget, offset, each.seed)] or 0) / max(each.frames - 1, 1)
        for each, values in zip(episodes, scores, strict=True)
    ]
    return {f"place_{budget}": over_episodes(100 * np.array(places))}


def measure_attack(episodes: Sequence[Played], after: Array, budget: int) -> dict[str, Estimate]:
    """Percent and points, or returns. Each episode is compared with itself, in paired intervals."""
    if episodes[0].total is not None:
        returns = np.array([episode.total for episode in episodes])
        return {
            "mean_return": over_episodes(returns),
            f"change_{budget}": over_episodes(after - returns),
        }
    before = np.array([episode.won for episode in episodes])
    metrics = {
        "wins": Estimate(float(before.sum())),
        "win_rate": over_episodes(100.0 * before),
        f"change_{budget}": over_episodes(100.0 * after - 100.0 * before),
    }
    if before.any():
        metrics[f"wins_lost_{budget}"] = over_episodes(100.0 * ~after[before])
    return metrics
