"""The published policies' mean actions.

The games are chaotic, so the arithmetic is in plain loops: a library's rounding depends on the CPU.
"""

import io
import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numpy._core.multiarray import _reconstruct

from dsi.episodes.record import Array
from dsi.pipeline.tasks.duels.assets import read_asset

ACTIONS = 17
_RETURN_STATISTICS = 3
_ARRAY_GLOBALS = {
    ("numpy.core.multiarray", "_reconstruct"): _reconstruct,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
}


class ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_GLOBALS:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of an array")
        return _ARRAY_GLOBALS[module, name]


@njit(cache=True)
def _dense(inputs: Array, layer: Array) -> Array:
    """The layer's last row is its bias."""
    outputs: Array = layer[-1].copy()
    for row in range(len(inputs)):
        for column in range(len(outputs)):
            outputs[column] += inputs[row] * layer[row, column]
    return outputs


@njit(cache=True)
def _mlp(inputs: Array, first: Array, second: Array) -> Array:
    hidden: Array = np.tanh(_dense(np.tanh(_dense(inputs, first)), second))
    return hidden


@njit(cache=True)
def _lstm(inputs: Array, first: Array, second: Array, memory: Array) -> Array:
    """The next cell and hidden state. The layer leaves out the forget gate's bias of 1."""
    joined = np.concatenate((np.maximum(_dense(inputs, first), np.float32(0)), memory[1]))
    gates, updated = _dense(joined, second).reshape(4, -1), np.empty_like(memory)
    for unit in range(memory.shape[1]):
        write, candidate, keep, show = gates[:, unit]
        cell = memory[0, unit] / (1 + math.exp(-1 - keep))
        cell += math.tanh(candidate) / (1 + math.exp(-write))
        updated[0, unit], updated[1, unit] = cell, math.tanh(cell) / (1 + math.exp(-show))
    return updated


class Policy:
    """It keeps no state: its caller passes the memory back in."""

    def __init__(self, assets: Path, role: str, inputs: int, recurrent: bool) -> None:
        flat = ArrayUnpickler(io.BytesIO(read_asset(assets, f"{role}.pkl"))).load()
        total, squares, count = np.split(flat[_RETURN_STATISTICS:], [inputs, 2 * inputs])
        self._mean = total / count[0]
        self._deviation = np.sqrt(np.maximum(squares / count[0] - self._mean**2, 0.01))
        hidden = 128 if recurrent else 64
        middle = (2 * hidden + 1, 4 * hidden) if recurrent else (hidden + 1, hidden)
        shapes = [(inputs + 1, hidden), middle, (hidden + 1, ACTIONS)]
        # The value's layers come before these, and the actions' log deviations after.
        *starts, end = np.cumsum([0, *map(math.prod, shapes)])
        layers = np.split(flat[:-ACTIONS][-end:], starts[1:])
        self._first, self._second, self._last = map(np.reshape, layers, shapes)
        self.blank_memory = np.zeros((2 * recurrent, hidden), np.float32)

    def __call__(self, observation: Array, memory: Array) -> tuple[Array, Array]:
        """The mean action, unclipped, and the next memory."""
        inputs = ((observation - self._mean) / self._deviation).clip(-5, 5)
        if len(memory):
            memory = _lstm(inputs, self._first, self._second, memory)
            return _dense(memory[1], self._last), memory
        return _dense(_mlp(inputs, self._first, self._second), self._last), memory
