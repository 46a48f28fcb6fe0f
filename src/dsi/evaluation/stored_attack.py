"""Connects the attack to stored episodes and the policy that played them."""

import importlib
from itertools import islice
from pathlib import Path

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.evaluation.attack import Attacker, Played
from dsi.tasks.replay import WIN, Player

_EPISODES_CHECKED = 2


def played(episodes: EpisodeStore, count: int | None = None) -> list[Played]:
    return [Played(e.seed or 0, len(e), e.outcome == WIN) for e in islice(episodes, count)]


def stored_attacker(agent: str, policy: Path, episodes: EpisodeStore, offset: int) -> Attacker:
    """`agent` is a module of `dsi.agents`. It must reproduce the first episodes."""
    module = importlib.import_module(f"dsi.agents.{agent}")
    player: Player = module.player_of(policy, episodes.provenance)
    stored = list(islice(episodes, _EPISODES_CHECKED))
    replays = player.episodes((each.seed or 0, ()) for each in stored)
    for original, replay in zip(stored, replays, strict=True):
        if not np.array_equal(original.observations, replay.observations):
            raise DsiError(f"{episodes.path}: {policy} does not replay episode {original.name!r}")
    return Attacker(lambda plans: (outcome == WIN for outcome in player.outcomes(plans)), offset)
