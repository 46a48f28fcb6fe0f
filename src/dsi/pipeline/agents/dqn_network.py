"""The Q-network, its file, and how it plays whole games, several at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.pipeline.agents.settings import Game
from dsi.runtime.interrupts import stop_if_asked
from dsi.runtime.weights import WeightsFormat

Q_NETWORK_FORMAT = WeightsFormat("q-network", version=1)


class QNetwork(nn.Module):
    """Convolutions and hidden layers, called as Tianshou calls a model."""

    def __init__(self, game: Game, env: gym.Env[Array, int], width: float) -> None:
        super().__init__()
        assert isinstance(env.action_space, gym.spaces.Discrete)
        self._game = game
        self.layers = nn.Sequential()
        for channels, kernel, stride in game.convolutions:
            self.layers.extend([nn.LazyConv2d(round(channels * width), kernel, stride), nn.ReLU()])
        self.layers.append(nn.Flatten())
        for _ in range(game.depth):
            self.layers.extend([nn.LazyLinear(round(game.hidden * width)), nn.ReLU()])
        self.layers.append(nn.LazyLinear(int(env.action_space.n)))
        self(env.observation_space.sample()[None])  # sizes the lazy layers

    def train(self, mode: bool = True) -> Self:
        """No layer has modes, and Tianshou would switch them all three times an update."""
        return self

    def forward(
        self, observations: Array, state: Any = None, info: Any = None
    ) -> tuple[Tensor, None]:
        pixels = torch.as_tensor(observations, device=next(self.parameters()).device)
        if pixels.ndim == 2:
            return self.layers(pixels), None
        if self._game.stack == 1 or pixels.ndim == 5:  # colours become channels
            pixels = pixels.movedim(-1, 1).flatten(1, -3)
        inputs = pixels.contiguous(memory_format=torch.channels_last).float()
        return self.layers(inputs.sub_(self._game.pixel_mean).div_(self._game.pixel_scale)), None


def load_q_network(path: Path, game: Game, env: gym.Env[Array, int]) -> QNetwork:
    weights, header = Q_NETWORK_FORMAT.read(path)
    if header["game"] != game.name:
        raise DsiError(f"{path}: this network plays {header['game']}, not {game.name}")
    network = QNetwork(game, env, header["settings"]["width"])
    network.load_state_dict(weights)
    return network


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
