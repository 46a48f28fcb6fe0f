"""A Gymnasium wrapper that records episodes into an episode file."""

import logging
import weakref
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit

from dsi.episodes.played import Played
from dsi.episodes.record import Array, Outcome, as_outcome
from dsi.episodes.resets import layers_of, reset_state
from dsi.episodes.shared_journal import SharedJournal
from dsi.episodes.spaces import parts_of, stored_action
from dsi.episodes.streams import UNNAMED, as_numbers
from dsi.errors import DsiError

log = logging.getLogger(__name__)

OutcomeOf = Callable[[float, Mapping[str, Any]], Outcome | bool | None]


class RecordEpisodes(gym.Wrapper[Any, Any, Any, Any]):
    """Stores each episode of `env` in `path` as it ends, so that no kill can lose it.

    Args:
        env: One Gymnasium environment. Inside a vector environment, all may share one `path`.
        path: The episode file.
        outcome: It gets the return and the last `info`, with `terminated` and `truncated` added. By
            default the outcome is `info["is_success"]` or `info["success"]`, or else the return.
        render: Store rendered frames as the observations.
        reseed: Draw a seed for each reset that has none, so that even a simulator with randomness
            of its own can replay the episode.

    Raises:
        DsiError: If there is nothing to record, or the file cannot be written.

    Example:
        >>> with dsi.RecordEpisodes(gymnasium.make("CartPole-v1"), "runs.h5") as env:
        ...     _ = env.reset(seed=0)
        ...     while not any(env.step(0)[2:4]):
        ...         pass
        >>> with dsi.EpisodeStore("runs.h5") as store:
        ...     store.outcomes
        [11.0]
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        path: str | PathLike[str],
        *,
        outcome: OutcomeOf | None = None,
        render: bool = False,
        reseed: bool = False,
    ) -> None:
        if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
            raise DsiError("wrap each environment inside a vector environment, all with one path")
        super().__init__(env)
        if render and env.render_mode != "rgb_array":
            raise DsiError('render=True needs an environment with render_mode="rgb_array"')
        self._path, self._outcome, self._renders = Path(path), outcome or usual_outcome, render
        parts = [] if render else parts_of(env)
        self._parts = [part for part in parts if part.is_numeric]
        self._other_parts = [part for part in parts if not part.is_numeric]
        if not (render or self._parts):
            raise DsiError(f"{self.observation_space} holds no arrays to record; try render=True")
        self._observations: list[dict[str, Array]] = []
        self._moves: list[tuple[Array, float]] = []
        self._seed: int | None = None
        self._reset_state: str | None = None
        self._reseeds = reseed
        self._tags: dict[str, str] = {}
        self._journal = SharedJournal(self._path, {**described(env), "render": render})
        weakref.finalize(self, self._journal.leave)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._journal.begin_episode()
        if seed is None and self._reseeds:
            seed = int(self.np_random.integers(2**31))
        state = reset_state(self.env, options)
        observation, info = super().reset(seed=seed, options=options)
        self._drop_unfinished()
        self._tags = self._texts(observation)
        self._observations = [self._observed(observation)]
        self._seed, self._reset_state = None if seed is None else int(seed), state
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        stored = stored_action(self.action_space, action)  # the environment may change it in place
        observation, reward, terminated, truncated, info = super().step(action)
        if self._observations:
            self._observations.append(self._observed(observation))
            self._moves.append((stored, float(reward)))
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
        self._journal.add(
            Played(streams, *moves, outcome, self._seed, self._tags, self._reset_state)
        )

    def _drop_unfinished(self) -> None:
        if steps := len(self._moves):
            log.warning(
                "warning: %s: an unfinished episode of %d steps is left out", self._path, steps
            )
        self._observations, self._moves = [], []


def described(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """How `env` was made. It only explains a replay that differs: nothing is built from it."""
    spec, layers = env.unwrapped.spec, list(layers_of(env))
    plain = str, int, float, list, tuple, type(None)
    arguments = {k: repr(v) for k, v in spec.kwargs.items() if isinstance(v, plain)} if spec else {}
    arguments.pop("render_mode", None)
    limits = [each._max_episode_steps for each in layers if isinstance(each, TimeLimit)]
    if limits:
        arguments["max_episode_steps"] = str(min(limits))
    wrappers = [type(each).__name__ for each in layers[:-1]]
    return {"environment": spec and spec.id, "arguments": arguments, "wrappers": wrappers}


def usual_outcome(total: float, info: Mapping[str, Any]) -> float | bool:
    return next((bool(info[key]) for key in ("is_success", "success") if key in info), total)
