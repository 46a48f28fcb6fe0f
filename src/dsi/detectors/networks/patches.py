"""The small encoder's network for frames, which reads them as a grid of square patches."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dsi.episodes.record import Array

_FEWEST_FRAMES = 64
_SAMPLED_ONE_IN = 16
_MOST_CHANGING = 0.1  # of the patches; with more, reading them all is as quick


def patches_of(frames: Array, side: int) -> Array:
    """(frame, row, column, value). It moves a patch's line as one item, which is much quicker."""
    count, rows, columns, colours = frames.shape
    down, across = math.ceil(rows / side), math.ceil(columns / side)
    padded = np.zeros((count, down * side, across * side, colours), np.uint8)
    padded[:, :rows, :columns] = frames
    lines = padded.reshape(count, down, side, -1).view(f"V{side * colours}")
    return np.ascontiguousarray(lines.swapaxes(2, 3)).view(np.uint8)


def is_mostly_still(frames: Tensor, side: int) -> bool:
    """Whether `PatchNetwork.by_changes` can read these frames, and is the quicker way."""
    if not frames.is_cpu or frames.dtype != torch.uint8 or len(frames) < _FEWEST_FRAMES:
        return False
    differs = frames[1::_SAMPLED_ONE_IN].numpy() != frames[:-1:_SAMPLED_ONE_IN].numpy()
    return bool(patches_of(differs, side).any(-1).mean() < _MOST_CHANGING)


class PatchNetwork(nn.Module):
    """Reads each patch in its place, and also looks for the same thing in any place."""

    place_weight: Tensor

    def __init__(self, shape: torch.Size, features: int) -> None:
        super().__init__()
        rows, columns, values = shape
        channels = features // 2
        self.embed = nn.Linear(values, channels)
        self.in_place = nn.Linear(rows * columns * channels, features)
        self.neighbours = nn.Conv2d(channels, channels, 3, stride=2, padding=1)
        self.anywhere = nn.Linear(channels, features)
        self.register_buffer("place_weight", torch.ones(()))

    def forward(self, patches: Tensor) -> Tensor:
        embedded = self.embed(patches).relu()
        found = self.neighbours(embedded.movedim(-1, 1)).amax((2, 3))
        return self._joined(self.in_place(embedded.flatten(1)), found)

    def by_changes(self, patches: Array, mean: Tensor, scale: Tensor) -> Tensor:
        """`forward((patches - mean) * scale)`, computed only where the picture changes."""
        count, rows, columns, values = patches.shape
        in_line = patches.reshape(count, -1, values)
        place, frame, latest = _changes(in_line)
        mean, scale = (each.view(-1, values).index_select(0, place) for each in (mean, scale))
        changed = torch.from_numpy(in_line[frame.numpy(), place.numpy()])
        embedded = self.embed((changed - mean) * scale).relu()

        # A linear layer's output is the running sum of what each change adds to it.
        changes = embedded - embedded.roll(1, 0) * (frame > 0)[:, None]
        by_place = changes.split(place.bincount().tolist())
        weights = self.in_place.weight.T.contiguous().chunk(rows * columns)
        added = torch.cat(list(map(torch.mm, by_place, weights)))
        placed = added.new_zeros(count, added.shape[1]).index_add(0, frame, added).cumsum(0)

        # Row 0 of the table is the convolution's padding.
        grid = functional.pad(latest.view(count, rows, columns) + 1, (1, 1, 1, 1))
        windows = grid.unfold(1, 3, 2).unfold(2, 3, 2).reshape(count, -1, 9)
        place, frame, latest = _changes(windows.numpy())
        inputs = _rows(functional.pad(embedded, (0, 0, 1, 0)), windows[frame, place]).flatten(1)
        kernel = self.neighbours.weight.movedim(1, -1).flatten(1)
        found = _rows(functional.linear(inputs, kernel, self.neighbours.bias), latest).amax(1)
        return self._joined(placed + self.in_place.bias, found)

    def _joined(self, placed: Tensor, found: Tensor) -> Tensor:
        features: Tensor = self.place_weight * placed + self.anywhere(found.relu())
        return features


def _changes(cells: Array) -> tuple[Tensor, Tensor, Tensor]:
    """Of (frame, place, value): each change's place and frame, and each cell's latest change.

    The changes are in order of place, and include the whole first frame.
    """
    is_new = np.ones(cells.shape[1::-1], bool)
    is_new[:, 1:] = (cells[1:] != cells[:-1]).any(2).T
    place, frame = map(torch.tensor, is_new.nonzero())
    return place, frame, torch.from_numpy(is_new.cumsum().reshape(is_new.shape).T - 1)


def _rows(table: Tensor, numbers: Tensor) -> Tensor:
    return table.index_select(0, numbers.flatten()).view(*numbers.shape, -1)
