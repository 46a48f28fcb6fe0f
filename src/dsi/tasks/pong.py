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
_MEAN_OF_COLOURS = np.full((1, 3), 1 / 3)
_MAX_GAME_STEPS = 10_000  # two deterministic players can rally for ever

Frame = NDArray[np.uint8]


def preprocess(screen: Frame) -> Frame:
    """The playing field in grey at 80 x 80, stretched to 0...255.

    baby-a3c's weights lose every game without the stretch.
    """
    grey = cv2.transform(screen[_FIELD_ROWS], _MEAN_OF_COLOURS)
    cv2.normalize(grey, grey, 0, 255, cv2.NORM_MINMAX)
    small = cv2.resize(grey, (FRAME_SIZE, FRAME_SIZE), interpolation=cv2.INTER_AREA)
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
        # Restoring a state is far quicker than a reset, but does not restore the screen.
        self._start = self._ale.cloneState()
        self._first_frame = preprocess(self._ale.getScreenRGB())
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
        frame = preprocess(self._ale.getScreenRGB())
        return frame, float(reward), self._ale.game_over(), self._steps >= _MAX_GAME_STEPS, {}
