"""The attack as the scripts of EDGE (Guo et al., 2021) run it, which the paper's Table 5 follows.

They discard draws and long games, attack another episode than the one that they scored, and stop
it early. A game that has not ended by then is no win.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.agents.replay import WIN
from dsi.pipeline.evaluation.attack import attacked_steps, points_between
from dsi.pipeline.statistics import Estimate

if TYPE_CHECKING:
    from dsi.pipeline.tasks.duels.games import DuelPlayer

_LONGEST, _OTHER_SEED = 200, 2000
_OFFSET = 1  # their step holds the observation after its action


def change_as_edge(
    player: "DuelPlayer", episodes: EpisodeStore, scores: Sequence[Array], budget: int
) -> Estimate | None:
    """In the win rate, in points. None if they would keep no episode."""
    before, after = [], []
    for episode, values in zip(episodes, scores, strict=True):
        assert episode.rewards is not None
        seed, actions = episode.seed or 0, len(episode) - 1
        if actions <= _LONGEST and episode.rewards[-1]:
            plan = seed + _OTHER_SEED, attacked_steps(values, budget, _OFFSET, seed)
            before.append(episode.outcome == WIN)
            after.append(player.wins_within(plan, actions + player.env.edges_overtime))
    return points_between(np.array(before), np.array(after)) if before else None
