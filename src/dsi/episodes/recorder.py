"""A Gymnasium wrapper that records episodes into an episode file."""

import logging
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Array, Episode, Outcome
from dsi.episodes.writer import episode_writer
from dsi.errors import DsiError
from dsi.runtime.files import prepare_output

log = logging.getLogger(__name__)


class RecordEpisodes(gym.Wrapper[Any, Any, Any, Any]):
    """Stores each finished episode. The file appears on `close`, or when Python exits.

    `outcome` gets the return and the last `info`; by default the outcome is `info["is_success"]`
    or `info["success"]`, or else the return. `render` stores rendered frames as the observations.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        path: str | PathLike[str],
        *,
        outcome: Callable[[float, Mapping[str, Any]], Outcome | bool | None] | None = None,
        render: bool = False,
    ) -> None:
        super().__init__(env)
        if render and env.render_mode != "rgb_array":
            raise DsiError('render=True needs an environment with render_mode="rgb_array"')
        self._path, self._outcome, self._renders = Path(path), outcome or _usual_outcome, render
        prepare_output(self._path)
        self._observations: list[Array] = []
        self._actions: list[Array] = []
        self._rewards: list[float] = []
        self._seed: int | None = None
        self._add: Callable[[Episode], None] | None = None
        self._file = ExitStack()
        weakref.finalize(self, self._file.close)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self._drop_unfinished()
        self._observations, self._seed = [self._observed(observation)], seed
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        if self._observations:
            is_nested = isinstance(self.action_space, gym.spaces.Dict | gym.spaces.Tuple)
            flat = gym.spaces.flatten(self.action_space, action) if is_nested else action
            self._observations.append(self._observed(observation))
            self._actions.append(np.array(flat, self.action_space.dtype or float))
            self._rewards.append(float(reward))
            if terminated or truncated:
                self._store(info)
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._drop_unfinished()
        if self._add is None:
            log.warning("warning: %s: no episode has ended, so nothing is written", self._path)
        self._file.close()
        super().close()

    def _observed(self, observation: Any) -> Array:
        if self._renders:
            return np.array(self.env.render())
        space = self.observation_space
        if isinstance(space, gym.spaces.Box) and space.dtype == np.uint8 and len(space.shape) > 1:
            return np.array(observation)
        return np.array(gym.spaces.flatten(space, observation), np.float32)

    def _store(self, info: Mapping[str, Any]) -> None:
        observations, actions, rewards = self._observations, self._actions, self._rewards
        self._observations, self._actions, self._rewards = [], [], []
        outcome = self._outcome(sum(rewards), info)
        episode = Episode(
            np.stack(observations), outcome, None, np.stack(actions), np.array(rewards), self._seed
        )
        if self._add is None:
            provenance = {"environment": self.env.spec and self.env.spec.id}
            self._add = self._file.enter_context(episode_writer(self._path, provenance))
        self._add(episode)

    def _drop_unfinished(self) -> None:
        if steps := len(self._rewards):
            log.warning(
                "warning: %s: an unfinished episode of %d steps is left out", self._path, steps
            )
        self._observations, self._actions, self._rewards = [], [], []


def _usual_outcome(total: float, info: Mapping[str, Any]) -> float | bool:
    return next((bool(info[key]) for key in ("is_success", "success") if key in info), total)
