"""The recurrent actor-critic. Its layer names are baby-a3c's, so that those weights load."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from dsi.pipeline.agents.a3c.patches import convolve_distinct

MEMORY_SIZE = 256
_LAST_CHANNELS = 32


class ActorCritic(nn.Module):
    """Four strided convolutions, a GRU cell, and linear actor and critic heads."""

    def __init__(self, channels: int, frame_size: int, actions: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, channels, 3, stride=2, padding=1)
        self.conv2 = nn.Conv2d(channels, channels, 3, stride=2, padding=1)
        self.conv3 = nn.Conv2d(channels, channels, 3, stride=2, padding=1)
        self.conv4 = nn.Conv2d(channels, _LAST_CHANNELS, 3, stride=2, padding=1)
        self.gru = nn.GRUCell(_LAST_CHANNELS * math.ceil(frame_size / 16) ** 2, MEMORY_SIZE)
        self.critic_linear = nn.Linear(MEMORY_SIZE, 1)
        self.actor_linear = nn.Linear(MEMORY_SIZE, actions)
        self._initialise()

    def _initialise(self) -> None:
        # torch's default shrinks the signal at each layer, and a ball is two pixels to begin with.
        for convolution in (self.conv1, self.conv2, self.conv3, self.conv4):
            nn.init.kaiming_normal_(convolution.weight)
        nn.init.normal_(self.actor_linear.weight, std=1e-3)
        for name, parameter in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(parameter)

    def encode(self, frames: Tensor) -> Tensor:
        """Features of uint8 frames of shape (batch, height, width)."""
        convolutions = self.conv1, self.conv2, self.conv3, self.conv4
        return convolve_distinct(frames, convolutions).flatten(1)

    def heads(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor_linear(memory), self.critic_linear(memory).squeeze(-1)

    def forward(self, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One step: action logits, values and the next memory."""
        memory = self.gru(self.encode(frames), memory)
        return *self.heads(memory), memory

    def replay(self, frames: Tensor, memory: Tensor, ended: Tensor) -> tuple[Tensor, Tensor]:
        """`forward` over frames of shape (time, batch, height, width), in a few large products.

        The memory is wiped after each step that `ended` a game.
        """
        gru, memories = self.gru, []
        inputs = linear(self.encode(frames.flatten(0, 1)), gru.weight_ih, gru.bias_ih)
        for from_frame, wiped in zip(inputs.chunk(len(frames)), ended, strict=True):
            gates_in, new_in = from_frame.split(2 * MEMORY_SIZE, 1)
            gates, new = linear(memory, gru.weight_hh, gru.bias_hh).split(2 * MEMORY_SIZE, 1)
            reset, update = torch.sigmoid(gates_in + gates).chunk(2, 1)
            memories.append(torch.tanh(new_in + reset * new).lerp(memory, update))
            memory = memories[-1] * ~wiped[:, None]
        return self.heads(torch.stack(memories))

    def blank_memory(self, batch: int) -> Tensor:
        return self.conv1.weight.new_zeros(batch, MEMORY_SIZE)
