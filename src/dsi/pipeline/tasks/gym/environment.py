"""Makes a named environment, and turns its observations into what a detector reads."""

import importlib
from collections.abc import Mapping
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.spaces import parts_of
from dsi.errors import DsiError
from dsi.runtime.named import is_named, load_named

Env = gym.Env[Any, Any]


def make_env(name: str, arguments: Mapping[str, Any]) -> Env:
    """`name` is a Gymnasium id, or a factory as `module:name`."""
    try:
        if name.startswith("ALE/"):
            importlib.import_module("ale_py")  # registers them
        env = load_named(name)(**arguments) if is_named(name) else gym.make(name, **arguments)
    except (gym.error.Error, ImportError, TypeError) as error:
        raise DsiError(f"the environment {name} could not be made: {error}") from None
    if not isinstance(env, gym.Env):
        raise DsiError(f"{name} gives a {type(env).__name__}, not one Gymnasium environment")
    return env


class View:
    """The first camera of an observation, or else all its numbers side by side."""

    def __init__(self, env: Env, frame_size: int) -> None:
        parts = [part for part in parts_of(env) if part.is_numeric]
        if not parts:
            raise DsiError(f"{env.observation_space} holds no numbers for a detector to read")
        self._parts = [part for part in parts if part.is_image][:1] or parts
        self._frame_size, self.is_image = frame_size, self._parts[0].is_image

    def __call__(self, observation: Any) -> Array:
        numbers = [part.numbers(observation) for part in self._parts]
        return self._frame(*numbers) if self.is_image else np.concatenate(numbers, dtype=np.float32)

    def _frame(self, image: Array) -> Array:
        if image.dtype != np.uint8:
            space = self._parts[0].space
            assert isinstance(space, gym.spaces.Box)
            if not space.is_bounded():
                raise DsiError(f"frames must be uint8 or have finite bounds, unlike {space}")
            bounds = float(space.low.min()), float(space.high.max())
            image = np.interp(image, bounds, (0, 255)).round().astype(np.uint8)
        if (scale := self._frame_size / max(image.shape[:2])) >= 1:
            return image
        height, width = (max(round(side * scale), 1) for side in image.shape[:2])
        return np.atleast_3d(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA))
