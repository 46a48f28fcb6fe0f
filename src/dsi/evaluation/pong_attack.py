"""Connects the attack to stored Pong episodes and the policy that played them."""

from itertools import islice
from pathlib import Path

import numpy as np

from dsi.agents.pong import PongPlayer
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.evaluation.attack import Attacker, Played
from dsi.tasks.pong_rules import WIN

_EPISODES_CHECKED = 2


def played(episodes: EpisodeStore, count: int | None = None) -> list[Played]:
    return [Played(e.seed or 0, len(e), e.outcome == WIN) for e in islice(episodes, count)]


def pong_attacker(policy: Path, episodes: EpisodeStore, offset: int) -> Attacker:
    """Refuses a policy that does not reproduce the first episodes."""
    player = PongPlayer(policy, episodes.provenance["actions"])
    stored = list(islice(episodes, _EPISODES_CHECKED))
    replays = player.rallies((each.seed or 0, ()) for each in stored)
    for original, replay in zip(stored, replays, strict=True):
        if not np.array_equal(original.observations, replay.observations):
            raise DsiError(f"{episodes.path}: {policy} does not replay episode {original.name!r}")
    return Attacker(lambda plans: (outcome == WIN for outcome in player.outcomes(plans)), offset)
