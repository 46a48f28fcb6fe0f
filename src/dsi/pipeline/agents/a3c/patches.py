"""The policy's convolutions, computed once for each distinct patch.

A Pong frame is nearly all background, so this gives the same features for a twentieth of the
arithmetic. A layer's maps are held as a table of distinct cells, and each cell's row in it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

Rows = NDArray[np.int32]

# Patches are told apart by a 64-bit polynomial hash, with two arbitrary odd multipliers.
_MULTIPLIERS = 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D


def convolve_distinct(frames: Tensor, convolutions: Sequence[nn.Conv2d]) -> Tensor:
    """ELU convolutions (3 × 3, stride 2, padding 1) of uint8 frames (batch, height, width)."""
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
