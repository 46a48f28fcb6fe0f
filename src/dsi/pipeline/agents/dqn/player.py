"""A Q-network playing whole games, several at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import gymnasium as gym
import numpy as np
import torch

from dsi.episodes.record import Array
from dsi.pipeline.agents.dqn.game import Game
from dsi.pipeline.agents.dqn.network import QNetwork
from dsi.runtime.interrupts import stop_if_asked


@dataclass
class Playthrough:
    """One game. Its rewards are not clipped, and its random draws follow from its seed."""

    env: gym.Env[Array, int]
    seed: int
    epsilon: float
    frames: list[Array] = field(default_factory=list)
    """What a detector would see before each action and after the last, if the game is recorded."""
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    over: bool = False

    def __post_init__(self) -> None:
        self.observation = self.env.reset(seed=self.seed)[0]
        self._rng = np.random.default_rng([self.seed, 1])

    def act(self, values: Array) -> None:
        explores = self._rng.random() < self.epsilon
        action = int(self._rng.integers(len(values)) if explores else values.argmax())
        self.observation, reward, terminated, truncated, _ = self.env.step(action)
        self.actions.append(action)
        self.rewards.append(float(reward))
        self.over = terminated or truncated


class Player:
    def __init__(self, game: Game) -> None:
        self.game, self.envs = game, [game.make(False)]

    def scores(self, network: QNetwork, seeds: Sequence[int], epsilon: float) -> list[float]:
        plans = ((seed, epsilon) for seed in seeds)
        return [sum(each.rewards) for each in self.play(network, plans, record=False)]

    def play(
        self, network: QNetwork, plans: Iterable[tuple[int, float]], record: bool = True
    ) -> Iterator[Playthrough]:
        """A game for each (seed, probability of a random action)."""
        waiting = iter(plans)
        while group := list(islice(waiting, self.game.side_by_side)):
            self.envs += [self.game.make(False) for _ in range(len(group) - len(self.envs))]
            plays = [Playthrough(env, *plan) for env, plan in zip(self.envs, group, strict=False)]
            if record:
                self._record(plays)
            while going := [play for play in plays if not play.over]:
                stop_if_asked()
                with torch.no_grad():
                    values, _ = network(np.stack([play.observation for play in going]))
                for play, row in zip(going, values.cpu().numpy(), strict=True):
                    play.act(row)
                if record:
                    self._record(going)
            yield from plays

    def _record(self, plays: Iterable[Playthrough]) -> None:
        for play in plays:
            play.frames.append(self.game.frame(play.observation))
