"""A Gymnasium wrapper that records episodes into an episode file."""

import logging
import weakref
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from dsi.episodes.played import Played
from dsi.episodes.record import Array, Outcome, as_outcome
from dsi.episodes.shared_journal import SharedJournal
from dsi.episodes.spaces import parts_of
from dsi.episodes.streams import UNNAMED, as_numbers
from dsi.errors import DsiError

log = logging.getLogger(__name__)


class RecordEpisodes(gym.Wrapper[Any, Any, Any, Any]):
    """Stores each episode of `env` in `path` as it ends, so that no kill can lose it.

    Recorders that are open at the same time, as in a vector environment, share the file.
    `outcome` gets the return and the last `info`, with `terminated` and `truncated` added. By
    default the outcome is `info["is_success"]` or `info["success"]`, or else the return.
    `render` stores rendered frames as the observations.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        path: str | PathLike[str],
        *,
        outcome: Callable[[float, Mapping[str, Any]], Outcome | bool | None] | None = None,
        render: bool = False,
    ) -> None:
        if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
            raise DsiError("wrap each environment inside a vector environment, all with one path")
        super().__init__(env)
        if render and env.render_mode != "rgb_array":
            raise DsiError('render=True needs an environment with render_mode="rgb_array"')
        self._path, self._outcome, self._renders = Path(path), outcome or _usual_outcome, render
        is_stacked = env.has_wrapper_attr("stack_size")
        stack_size = env.get_wrapper_attr("stack_size") if is_stacked else None
        parts = [] if render else list(parts_of(self.observation_space, stack_size))
        self._parts = [part for part in parts if part.is_numeric]
        self._other_parts = [part for part in parts if not part.is_numeric]
        if not (render or self._parts):
            raise DsiError(f"{self.observation_space} holds no arrays to record; try render=True")
        self._observations: list[dict[str, Array]] = []
        self._moves: list[tuple[Array, float]] = []
        self._seed: int | None = None
        self._tags: dict[str, str] = {}
        self._journal = SharedJournal(self._path, {"environment": env.spec and env.spec.id})
        weakref.finalize(self, self._journal.leave)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._journal.begin_episode()
        observation, info = super().reset(seed=seed, options=options)
        self._drop_unfinished()
        self._tags = self._texts(observation)
        self._observations = [self._observed(observation)]
        self._seed = None if seed is None else int(seed)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        if self._observations:
            is_nested = isinstance(self.action_space, gym.spaces.Dict | gym.spaces.Tuple)
            flat = gym.spaces.flatten(self.action_space, action) if is_nested else action
            self._observations.append(self._observed(observation))
            self._moves.append((np.array(flat, self.action_space.dtype or float), float(reward)))
            if terminated or truncated:
                self._store({"terminated": bool(terminated), "truncated": bool(truncated), **info})
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._drop_unfinished()
        try:
            self._journal.leave()
        finally:
            super().close()

    def _observed(self, observation: Any) -> dict[str, Array]:
        if self._renders:
            return {UNNAMED: np.array(self.env.render())}
        return {part.name: part.numbers(observation) for part in self._parts}

    def _texts(self, observation: Any) -> dict[str, str]:
        """Such as MiniGrid's mission. Any other part that is no array is given up."""
        for part in list(self._other_parts):
            if not isinstance(part.value(observation), str):
                log.warning("warning: %s: %s is no array, and is left out", self._path, part.name)
                self._other_parts.remove(part)
        return {part.name: part.value(observation) for part in self._other_parts}

    def _store(self, info: Mapping[str, Any]) -> None:
        observations, (actions, rewards) = self._observations, zip(*self._moves, strict=True)
        self._observations, self._moves = [], []
        streams = {
            name: as_numbers(name, [step[name] for step in observations])
            for name in observations[0]
        }
        outcome = as_outcome(self._outcome(sum(rewards), info))
        moves = as_numbers("actions", actions), np.array(rewards)
        self._journal.add(Played(streams, *moves, outcome, self._seed, self._tags))

    def _drop_unfinished(self) -> None:
        if steps := len(self._moves):
            log.warning(
                "warning: %s: an unfinished episode of %d steps is left out", self._path, steps
            )
        self._observations, self._moves = [], []


def _usual_outcome(total: float, info: Mapping[str, Any]) -> float | bool:
    return next((bool(info[key]) for key in ("is_success", "success") if key in info), total)
