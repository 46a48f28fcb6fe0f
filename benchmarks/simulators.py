"""Collecting, attacking and retraining, each on one core."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import dsi
from benchmarks.measuring import Line, apart, in_rounds, seconds_of
from dsi.pipeline.agents.dqn import Training
from dsi.pipeline.agents.replay import WIN
from dsi.pipeline.agents.settings import DqnSettings
from dsi.pipeline.evaluation.attack import Attacker, played, stored_attacker
from dsi.pipeline.seeds import episode_seed
from dsi.pipeline.stages.episodes import collect_episodes
from dsi.pipeline.tasks.dqn_games import seaquest
from dsi.pipeline.tasks.gridworld import GridWorld
from dsi.pipeline.tasks.pong import PongRallies
from dsi.pipeline.tasks.pong.game import Pong
from dsi.pipeline.tasks.pong.player import _GAMES_AT_ONCE, PongPlayer

_POLICY = Path("workflow/resources/pong/seed0.safetensors")
_TASK = PongRallies(policy=_POLICY, actions="greedy")
_FRAMES_IN_A_STEP = 3  # on average
_BUDGETS = 5, 10, 30
_DQN_ROUNDS, _DQN_CALLS_IN_A_ROUND = 3, 100


def pong_collection(folder: Path) -> Iterator[Line]:
    ours, bare, rounds = in_rounds(_pong_rates, folder / "episodes.h5")
    measured = f"{ours:.0f} steps a second, the bare emulator {bare:.0f}; {rounds}"
    yield Line("Pong collection", measured, 100 * ours / bare, "%", at_least=45)


def attack(folder: Path) -> Iterator[Line]:
    ours, plain = apart(_attack_seconds, folder / "episodes.h5")
    measured = f"{ours:.1f} s against {plain:.1f} s for whole replays, one at a time"
    yield Line("An attack on Pong at three budgets", measured, plain / ours, at_least=3)


def gridworld_collection(folder: Path) -> Iterator[Line]:
    task = GridWorld(other_policy="explorer")
    seconds = seconds_of(lambda: collect_episodes(task, "train", 0, 0, 2400, folder / "e.h5"))
    yield Line("GridWorld-S", "2400 episodes", seconds, "s", at_most=20)


def adaptive_dqn(folder: Path) -> Iterator[Line]:
    fixed, adaptive = apart(_dqn_rates)
    measured = f"{adaptive:.0f} steps a second, 3-step DQN {fixed:.0f}"
    yield Line("Adaptive DQN on Seaquest", measured, 100 * adaptive / fixed, "%", at_least=85)


def _collect(file: Path, player: PongPlayer, count: int) -> None:
    torch.set_num_threads(1)
    plans = ((episode_seed(0, "test", number), ()) for number in range(count))
    dsi.write_episodes(file, player.episodes(plans))


def _pong_rates(file: Path) -> tuple[float, float]:
    player = PongPlayer(_POLICY, "greedy")
    _collect(file, player, _GAMES_AT_ONCE)  # starts the emulator and compiles
    seconds = seconds_of(lambda: _collect(file, player, 200))
    with dsi.EpisodeStore(file) as store:
        games = [each.actions.repeat(_FRAMES_IN_A_STEP).tolist() for each in store]
    env = Pong()

    def emulate() -> None:
        for actions in games:
            env.reset()
            for action in actions:
                env._console.ale.act(env._console.buttons[action])

    steps = sum(map(len, games)) / _FRAMES_IN_A_STEP
    return steps / seconds, steps / seconds_of(emulate)


def _attack_seconds(file: Path) -> tuple[float, float]:
    player = PongPlayer(_POLICY, "greedy")
    _collect(file, player, 64)
    rule, seconds, results = dsi.fit(file, "frame-difference"), [], []
    with dsi.EpisodeStore(file) as store:
        episodes, scores = (
            played(_TASK, store),
            [rule.score(each.observations).score for each in store],
        )
        ours = stored_attacker(_TASK, store, 0)
    plain = Attacker(lambda plans: (next(player.episodes([p])).outcome == WIN for p in plans), 0)
    for attacker in (ours, plain):
        wins = (attacker.wins(episodes, scores, budget) for budget in _BUDGETS)
        seconds.append(seconds_of(lambda wins=wins: results.append(list(wins))))
    np.testing.assert_array_equal(*results)
    return seconds[0], seconds[1]


def _dqn_rates() -> list[float]:
    """The two take turns, so that a drift in the machine's speed meets both."""
    torch.set_num_threads(1)
    game, settings = seaquest.GAME, DqnSettings()
    frame = np.atleast_3d(game.frame(game.make(True).reset()[0]))
    clips = np.random.default_rng(0).integers(256, size=(10, 20, *frame.shape), dtype=np.uint8)
    detector = dsi.fit(list(clips), outcomes=[True, False] * 5, settings={"epochs": 1})
    trainings = [Training(game, settings, lookahead, 0) for lookahead in (3, detector)]
    collectors = [each._collector() for each in trainings]
    seconds = np.zeros((1 + _DQN_ROUNDS, 2))
    for lap, which in np.ndindex(seconds.shape):
        step = partial(trainings[which]._step, collectors[which], epsilon=0.1)
        seconds[lap, which] = sum(seconds_of(step) for _ in range(_DQN_CALLS_IN_A_ROUND))
    return list(_DQN_CALLS_IN_A_ROUND * settings.envs / seconds[1:].mean(0))
