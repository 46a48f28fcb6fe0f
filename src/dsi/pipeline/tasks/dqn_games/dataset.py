"""Games of mixed quality, cut into windows that are labelled with their return."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from gymnasium.spaces import Discrete

from dsi.episodes.record import Episode
from dsi.pipeline.agents.dqn_network import Player, Playthrough, load_q_network
from dsi.pipeline.agents.settings import Game

_SHARE_WITH_RANDOM_EPSILON = 0.3


def turn_of(seed: int, policies: Sequence[Path]) -> int:
    """Policy k plays turn k + 1. Turn 0 is random play: young policies may never score."""
    return seed % (len(policies) + 1)


def mixed_games(
    game: Game, policies: Sequence[Path], seeds: Sequence[int]
) -> Iterator[Playthrough]:
    """A game follows from its seed alone. Neighbouring seeds of one turn are played in a batch."""
    player = Player(game)
    for turn, group in groupby(seeds, lambda seed: turn_of(seed, policies)):
        network = load_q_network(policies[turn - 1], game, player.envs[0])
        games = [(seed, _epsilon(game, seed) if turn else 1.0) for seed in group]
        yield from player.play(network, games)


def demonstrations(game: Game, seeds: Sequence[int]) -> Iterator[Playthrough]:
    """The game's expert, with a share of random actions that is drawn from 0 to 1 for each game."""
    env = game.make(False)
    assert game.expert is not None
    assert isinstance(env.action_space, Discrete)
    choices = np.eye(env.action_space.n)
    for seed in seeds:
        play = Playthrough(env, seed, np.random.default_rng([seed, 2]).random())
        play.frames.append(game.frame(play.observation))
        while not play.over:
            play.act(choices[game.expert(env.unwrapped)])
            play.frames.append(game.frame(play.observation))
        yield play


def _epsilon(game: Game, seed: int) -> float:
    rng = np.random.default_rng([seed, 2])
    return rng.random() if rng.random() < _SHARE_WITH_RANDOM_EPSILON else game.playing_epsilon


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
