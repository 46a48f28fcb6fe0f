"""The recurrent actor-critic, and its file.

Its layer names are baby-a3c's, so that those weights load.
"""

import math
import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import linear

from dsi.errors import DsiError
from dsi.runtime.files import require_file
from dsi.runtime.weights import WeightsFormat

MEMORY_SIZE = 256
_LAST_CHANNELS = 32
POLICY_FORMAT = WeightsFormat("policy", version=1)

Rows = NDArray[np.int32]
# Patches are told apart by a 64-bit polynomial hash, with two arbitrary odd multipliers.
_MULTIPLIERS = 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D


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


def load_policy(path: Path, frame_size: int) -> ActorCritic:
    weights = _read_baby_a3c(path) if path.suffix == ".tar" else POLICY_FORMAT.read(path)[0]
    try:
        channels, actions = len(weights["conv1.bias"]), len(weights["actor_linear.bias"])
        network = ActorCritic(channels, frame_size, actions)
        network.load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError):
        raise DsiError(f"{path}: these are not the weights of baby-a3c's network") from None
    return network.requires_grad_(False)


def _read_baby_a3c(path: Path) -> dict[str, Tensor]:
    require_file(path)
    try:
        weights: dict[str, Tensor] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise DsiError(f"{path}: not a baby-a3c checkpoint, or a truncated one") from None
    return weights


def convolve_distinct(frames: Tensor, convolutions: Sequence[nn.Conv2d]) -> Tensor:
    """ELU convolutions (3 × 3, stride 2, padding 1) of uint8 frames (batch, height, width).

    Each distinct patch is computed once. A Pong frame is nearly all background, so this takes a
    twentieth of the arithmetic. A layer's maps are a table of distinct cells, and each cell's row.
    """
    rows: Rows = frames.numpy().astype(np.int32)
    # Row 0 of every table is zero: the padding.
    table = torch.arange(256, dtype=convolutions[0].weight.dtype)[:, None] / 255
    for convolution in convolutions:
        patches, rows = _distinct_patches(rows)
        inputs = functional.embedding(torch.from_numpy(patches), table).flatten(1)
        kernel = convolution.weight.movedim(1, -1).flatten(1)
        cells = functional.linear(inputs, kernel, convolution.bias)
        table = functional.pad(functional.elu(cells), (0, 0, 1, 0))
    return functional.embedding(torch.from_numpy(rows), table).permute(0, 3, 1, 2)


@njit(cache=True)
def _distinct_patches(rows: Rows) -> tuple[Rows, Rows]:
    """The nine rows of each distinct patch, and each output cell's row in the next table."""
    batch, height, width = rows.shape
    cells = np.empty((batch, (height + 1) // 2, (width + 1) // 2), np.int32)
    patches = np.empty((cells.size, 9), np.int32)
    padded = np.zeros((height + 2, width + 2), np.int32)
    busy = np.zeros(height + 2, np.int32)
    columns = np.empty(width + 2, np.int64)
    down, across = _MULTIPLIERS
    # A hash table of rows, with linear probing: numba's dict would take twice as long.
    mask = (2 << int(np.log2(cells.size))) - 1
    slots, keys = np.zeros(mask + 1, np.int32), np.empty(cells.size + 1, np.int64)
    count = row = blank_row = 0
    for frame in range(batch):
        for y in range(height):
            source, line, any_set = rows[frame, y], padded[y + 1, 1:], 0
            for x in range(width):
                line[x] = source[x]
                any_set |= source[x]
            busy[y + 1] = any_set
        for y in range(0, height, 2):
            if blank_row and not busy[y] | busy[y + 1] | busy[y + 2]:
                cells[frame, y // 2] = blank_row
                continue
            above, middle, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(width + 2):
                columns[x] = (above[x] * down + middle[x]) * down + below[x]
            for x in range(0, width, 2):
                key = (columns[x] * across + columns[x + 1]) * across + columns[x + 2]
                if not row or key != keys[row]:
                    slot = (key * across >> 32) & mask
                    while slots[slot] and keys[slots[slot]] != key:
                        slot = (slot + 1) & mask
                    if not slots[slot]:
                        for place in range(9):
                            patches[count, place] = padded[y + place // 3, x + place % 3]
                        count += 1
                        slots[slot], keys[count] = count, key
                        blank_row = count if key == 0 else blank_row
                    row = slots[slot]
                cells[frame, y // 2, x // 2] = row
    return patches[:count], cells
