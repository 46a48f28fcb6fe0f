"""Atari Pong as baby-a3c's policies see it, exactly replayable from a seed."""

from typing import Any

import cv2
import gymnasium as gym
import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from numpy.typing import NDArray

FRAME_SIZE = 80
ACTIONS = 6

_FIELD_ROWS = slice(35, 195)
_MAX_GAME_STEPS = 10_000  # two deterministic players can rally for ever

Frame = NDArray[np.uint8]


def preprocess(field: Frame) -> Frame:
    """The grey playing field at 80 x 80, stretched to 0...255.

    baby-a3c's weights lose every game without the stretch.
    """
    stretched = cv2.normalize(field, field, 0, 255, cv2.NORM_MINMAX)
    small = cv2.resize(stretched, (FRAME_SIZE, FRAME_SIZE), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


class Pong(gym.Env[Frame, int]):
    """A game to 21. An action lasts 2 to 4 emulator frames, drawn from the episode's seed."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 255, (FRAME_SIZE, FRAME_SIZE), np.uint8)
        self.action_space = gym.spaces.Discrete(ACTIONS)  # type: ignore[assignment]
        ALEInterface.setLoggerMode(LoggerMode.Error)
        self._ale = ALEInterface()
        self._ale.setFloat("repeat_action_probability", 0.0)
        self._ale.setInt("random_seed", 0)
        self._ale.loadROM(str(roms.get_rom_path("pong")))
        self._ale.reset_game()
        self._buttons = self._ale.getMinimalActionSet()
        for _ in range(2):  # these frames have other colours, which would read as a huge event
            self._ale.act(self._buttons[0])
        # Restoring a state is far quicker than a reset, but does not restore the screen.
        self._start = self._ale.cloneState()
        self._greys = np.zeros(256, np.uint8)
        self._first_frame = self._frame()
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Frame, dict[str, Any]]:
        super().reset(seed=seed)
        self._ale.restoreState(self._start)
        self._steps = 0
        return self._first_frame.copy(), {}

    def step(self, action: int) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        button = self._buttons[action]
        reward = sum(self._ale.act(button) for _ in range(self.np_random.integers(2, 5)))
        self._steps += 1
        timed_out = self._steps >= _MAX_GAME_STEPS
        return self._frame(), float(reward), self._ale.game_over(), timed_out, {}

    def _frame(self) -> Frame:
        # Palette entries are far quicker to fetch than colours. Their greys are learned on sight.
        entries = self._ale.getScreen()[_FIELD_ROWS]
        field = np.asarray(cv2.LUT(entries, self._greys), np.uint8)
        if not field.min():
            field = self._ale.getScreenRGB()[_FIELD_ROWS].mean(2).round().astype(np.uint8)
            self._greys[entries] = field
        return preprocess(field)
