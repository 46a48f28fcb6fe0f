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
    columns = np.empty(width + 2, np.int64)
    down, across = _MULTIPLIERS
    last_key, row = -1, 0  # the padding's
    found = {last_key: row}
    for frame in range(batch):
        for y in range(height):
            for x in range(width):
                padded[y + 1, x + 1] = rows[frame, y, x]
        for y in range(0, height, 2):
            for x in range(width + 2):
                columns[x] = (padded[y, x] * down + padded[y + 1, x]) * down + padded[y + 2, x]
            for x in range(0, width, 2):
                key = (columns[x] * across + columns[x + 1]) * across + columns[x + 2]
                if key != last_key:
                    count = len(found)
                    last_key, row = key, found.setdefault(key, count)
                    if row == count:
                        for place in range(9):
                            patches[row - 1, place] = padded[y + place // 3, x + place % 3]
                cells[frame, y // 2, x // 2] = row
    return patches[: len(found) - 1], cells
