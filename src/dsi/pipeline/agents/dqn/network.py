"""The Q-network, and its file."""

from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import torch
from torch import Tensor, nn

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.pipeline.agents.dqn.game import Game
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
