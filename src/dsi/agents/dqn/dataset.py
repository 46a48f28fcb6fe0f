"""Games of mixed quality, cut into windows that are labelled with their return."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dsi.agents.dqn.games import GAMES
from dsi.agents.dqn.network import load_q_network
from dsi.agents.dqn.player import Player, Playthrough
from dsi.agents.dqn.settings import GameName
from dsi.episodes.record import Episode

_SHARE_WITH_RANDOM_EPSILON = 0.3
_USUAL_EPSILON = 0.05


def mixed_games(
    game: GameName, policies: Sequence[Path], seeds: Sequence[int]
) -> Iterator[Playthrough]:
    """The policies and random play take turns. Young policies may never score; chance does.

    A game follows from its seed alone, so sharding does not change it.
    """
    plans: dict[Path, list[tuple[int, float]]] = {policy: [] for policy in policies}
    for seed in seeds:
        rng = np.random.default_rng([seed, 2])
        epsilon = rng.random() if rng.random() < _SHARE_WITH_RANDOM_EPSILON else _USUAL_EPSILON
        turn = seed % (len(policies) + 1)
        plans[policies[turn - 1]].append((seed, epsilon if turn else 1.0))
    player = Player(GAMES[game])
    for policy, games in plans.items():
        yield from player.play(load_q_network(policy, game, player.envs[0]), games)


def windows(play: Playthrough, frames: int) -> Iterator[Episode]:
    """Windows that cover the game; the last is moved back to fit. A short game is one window.

    A window's return is the sum of the rewards between its frames, so it shows all that earned it.
    """
    last = max(len(play.frames) - frames, 0)
    for start in [*range(0, last, frames - 1), last]:
        steps = slice(start, start + frames - 1)
        yield Episode(
            np.stack(play.frames[start : start + frames]),
            sum(play.rewards[steps]),
            f"game{play.seed}-step{start}",
            actions=np.array(play.actions[steps], np.uint8),
            rewards=np.array(play.rewards[steps]),
            seed=play.seed,
        )
