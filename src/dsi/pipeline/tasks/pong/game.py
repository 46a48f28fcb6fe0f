"""Atari Pong as baby-a3c's policies see it, exactly replayable from a seed."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from ale_py import ALEInterface, ALEState, LoggerMode, roms
from numba import njit
from numpy.typing import NDArray

FRAME_SIZE = 80
ACTIONS = 6

_FIELD_ROWS = slice(35, 195)
_MAX_GAME_STEPS = 10_000  # two deterministic players can rally for ever
_UNKNOWN_SHADE = -1024  # makes any sum of four shades negative

Frame = NDArray[np.uint8]
PongState = tuple[ALEState, Mapping[str, Any], int]


def _stretched_greys(colours: Frame) -> Frame:
    """From 0 at the darkest to 255. baby-a3c's weights lose every game without the stretch."""
    grey = colours.mean(2).round()
    return np.asarray(((grey - grey.min()) * 255 / np.ptp(grey)).round(), np.uint8)


@njit(cache=True)
def _halve(entries: Frame, shades: NDArray[np.int16]) -> tuple[Frame, bool]:
    """The mean shade of each 2 × 2 square of palette entries, and whether all were known."""
    frame, lowest = np.empty((FRAME_SIZE, FRAME_SIZE), np.uint8), 0
    for y in range(FRAME_SIZE):
        upper, lower = entries[2 * y], entries[2 * y + 1]
        for x in range(FRAME_SIZE):
            left = shades[upper[2 * x]] + shades[lower[2 * x]]
            total = left + shades[upper[2 * x + 1]] + shades[lower[2 * x + 1]]
            frame[y, x], lowest = (total + 2) >> 2, min(lowest, total)
    return frame, lowest == 0


class _Console:
    """All games of a process take turns on one emulator, since each takes 0.2 s to start."""

    def __init__(self) -> None:
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self.ale = ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0.0)
        self.ale.setInt("random_seed", 0)
        self.ale.loadROM(str(roms.get_rom_path("pong")))
        self.ale.reset_game()
        self.buttons = self.ale.getMinimalActionSet()
        for _ in range(2):  # these frames have other colours, which would read as a huge event
            self.ale.act(self.buttons[0])
        # Restoring a state is far quicker than a reset, but does not restore the screen.
        self.start = self.ale.cloneState()
        self._shades = np.full(256, _UNKNOWN_SHADE, np.int16)
        self.first_frame = self.frame()

    def frame(self) -> Frame:
        # Palette entries are far quicker to fetch than colours, so their shades are learned on
        # sight. They stay valid: all frames have the darkest and the lightest of them.
        entries = self.ale.getScreen()[_FIELD_ROWS]
        frame, known = _halve(entries, self._shades)
        if not known:
            self._shades[entries] = _stretched_greys(self.ale.getScreenRGB()[_FIELD_ROWS])
            frame, _ = _halve(entries, self._shades)
        return frame


_console = cache(_Console)


class Pong(gym.Env[Frame, int]):
    """A game to 21. An action lasts 2 to 4 emulator frames, drawn from the episode's seed."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 255, (FRAME_SIZE, FRAME_SIZE), np.uint8)
        self.action_space = gym.spaces.Discrete(ACTIONS)  # type: ignore[assignment]
        self._console = _console()
        self._state, self._steps = self._console.start, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._steps = self._console.start, 0
        return self._console.first_frame.copy(), {}

    def step(self, action: int) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        ale, button = self._console.ale, self._console.buttons[action]
        ale.restoreState(self._state)
        reward = sum(ale.act(button) for _ in range(self.np_random.integers(2, 5)))
        self._state, self._steps = ale.cloneState(), self._steps + 1
        timed_out = self._steps >= _MAX_GAME_STEPS
        return self._console.frame(), float(reward), ale.game_over(), timed_out, {}

    def save(self) -> PongState:
        return self._state, self.np_random.bit_generator.state, self._steps

    def restore(self, state: PongState) -> None:
        self._state, self.np_random.bit_generator.state, self._steps = state
