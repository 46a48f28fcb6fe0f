"""The recurrent actor-critic. Its layer names are baby-a3c's, so that those weights load."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import elu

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
        features = frames.unsqueeze(-1).permute(0, 3, 1, 2) / 255
        for convolution in (self.conv1, self.conv2, self.conv3, self.conv4):
            features = elu(convolution(features), inplace=True)
        return features.flatten(1)

    def heads(self, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor_linear(memory), self.critic_linear(memory).squeeze(-1)

    def forward(self, frames: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """One step: action logits, values and the next memory."""
        memory = self.gru(self.encode(frames), memory)
        return *self.heads(memory), memory

    def blank_memory(self, batch: int) -> Tensor:
        return torch.zeros(batch, MEMORY_SIZE, device=self.conv1.weight.device)
