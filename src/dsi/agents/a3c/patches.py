"""The policy's convolutions, computed once for each distinct patch.

A Pong frame is nearly all background, so this gives the same features for a twentieth of the
arithmetic. A layer's maps are held as a table of distinct cells, and each cell's row in it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

Rows = NDArray[np.integer]

# Patches are told apart by a random 64-bit linear hash; a clash has a chance under 2**-40.
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=9) | 1


def convolve_distinct(frames: Tensor, convolutions: Sequence[nn.Conv2d]) -> Tensor:
    """ELU convolutions (3 × 3, stride 2, padding 1) of uint8 frames (batch, height, width)."""
    rows = frames.numpy()
    # Row 0 of every table is zero: the padding.
    table = torch.arange(256, dtype=convolutions[0].weight.dtype)[:, None] / 255
    for convolution in convolutions:
        patches, rows = _distinct_patches(rows)
        inputs = functional.embedding(torch.from_numpy(patches), table).transpose(1, 2).flatten(1)
        cells = functional.linear(inputs, convolution.weight.flatten(1), convolution.bias)
        table = functional.pad(functional.elu(cells), (0, 0, 1, 0))
    return functional.embedding(torch.from_numpy(rows), table).permute(0, 3, 1, 2)


def _distinct_patches(rows: Rows) -> tuple[Rows, Rows]:
    """The nine rows of each distinct patch, and each output cell's row in the next table."""
    batch, height, width = rows.shape
    padded = np.zeros((batch, height + 2, width + 2), rows.dtype)
    padded[:, 1:-1, 1:-1] = rows
    windows = sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, ::2]
    # Only a patch that differs from its left neighbour needs a look.
    differs = padded[:, :, 2:] != padded[:, :, :-2]
    differs = differs[:, :-2:2] | differs[:, 1:-1:2] | differs[:, 2::2]
    is_new = np.ones(windows.shape[:3], bool)
    is_new[:, :, 1:] = (differs[:, :, :-2] | differs[:, :, 1:-1] | differs[:, :, 2:])[:, :, ::2]
    starts = np.flatnonzero(is_new)
    patches = windows[np.unravel_index(starts, is_new.shape)].reshape(-1, 9)
    keys, which = np.unique(patches @ _MULTIPLIERS, return_inverse=True)
    distinct = np.empty((len(keys), 9), np.int32)
    distinct[which] = patches
    cells = np.repeat(which.astype(np.int32) + 1, np.diff(starts, append=is_new.size))
    return distinct, cells.reshape(is_new.shape)
