"""A Gymnasium wrapper that records episodes into an episode file."""

import logging
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TimeLimit

from dsi.episodes.journal import Played
from dsi.episodes.pictures import resized, target_shape
from dsi.episodes.record import Array, Outcome, as_outcome
from dsi.episodes.resets import autoreset_mode, drawn_seed, layers_of, reset_state
from dsi.episodes.shared_journal import SharedJournal
from dsi.episodes.spaces import (
    as_numpy,
    batch_size,
    leaves_of,
    parts_like,
    parts_of,
    row_of,
    stored_action,
)
from dsi.episodes.streams import UNNAMED, as_numbers
from dsi.errors import DsiError
from dsi.runtime.paths import without_folders

log = logging.getLogger(__name__)

OutcomeOf = Callable[[float, Mapping[str, Any]], Outcome | bool | None]
SignalNames = Sequence[str] | Mapping[str, Sequence[str]]

_SUCCESS_KEYS = "is_success", "success"
_FINAL_KEYS = "final_obs", "final_observation", "terminal_observation"
_SHOWN, _SHOWN_SIZE = "render", 160


@dataclass
class Tally:
    """What an episode's outcome is judged by, in a recording and in a replay alike."""

    rewards: list[float] = field(default_factory=list)
    success_once: bool = False

    def add(self, reward: SupportsFloat, info: Mapping[str, Any]) -> None:
        self.rewards.append(float(reward))
        self.success_once |= any(np.any(as_numpy(info.get(key, False))) for key in _SUCCESS_KEYS)

    def outcome(
        self, judge: OutcomeOf, terminated: bool, truncated: bool, info: Mapping[str, Any]
    ) -> Outcome | None:
        ending = {"terminated": bool(terminated), "truncated": bool(truncated)}
        gathered = {"last_reward": self.rewards[-1], "success_once": self.success_once}
        return as_outcome(judge(sum(self.rewards), {**ending, **gathered, **info}))


@dataclass
class _Running:
    """An episode that has not ended."""

    steps: list[dict[str, Array]]
    tags: dict[str, str]
    seed: int | None
    reset_state: str | None
    actions: list[Array] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


class RecordEpisodes(gym.Wrapper[Any, Any, Any, Any]):
    """Stores each episode of `env` in `path` as it ends, so that no kill can lose it.

    Args:
        env: A Gymnasium environment. It may reset itself, or be a batch, as in Isaac Lab and
            ManiSkill. Inside a vector environment, all may share one `path`.
        path: The episode file. An earlier one is moved aside, as `NAME.earlier-1.h5`.
        outcome: It gets the return and the last `info`, with `terminated`, `truncated`,
            `last_reward` and `success_once` added. By default the outcome is `info["is_success"]`
            or `info["success"]`, or else the return.
        render: Store rendered frames as the observations.
        reseed: Draw a seed for each reset that has none, so that even a simulator with randomness
            of its own can replay the episode.
        append: Continue an earlier recording.
        signal_names: A name for each signal, or such names by stream.
        show: Keep small rendered frames for the page, beside the observations.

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
        append: bool = False,
        signal_names: SignalNames = (),
        show: bool = False,
    ) -> None:
        if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
            raise DsiError("wrap each environment inside a vector environment, all with one path")
        super().__init__(env)
        if (render or show) and env.render_mode != "rgb_array":
            option = "render" if render else "show"
            raise DsiError(f'{option}=True needs an environment with render_mode="rgb_array"')
        self._path, self._outcome, self._reseeds = Path(path), outcome or usual_outcome, reseed
        self._renders, self._shows, self._names = render, show and not render, signal_names
        self._parts = [] if render else parts_of(env)
        if not (render or any(part.is_numeric for part in self._parts)):
            raise DsiError(f"{self.observation_space} holds no arrays to record; try render=True")
        self._batch: int | None = None
        self._mode: AutoresetMode | None = None
        self._running: list[_Running | None] = []
        """One for each environment of a batch; None from an episode's end to the next start."""
        self._if_reset: _Running | None = None
        """The next episode, should it turn out that the last end's observation began it."""
        self._journal = SharedJournal(self._path, {**described(env), "render": render}, append)
        weakref.finalize(self, self._journal.leave)

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """Without the recorder, so that the copies which a checker makes write nothing."""
        return self.env.spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._journal.begin_episode()
        some = (options or {}).get("env_idx") if self._batch else None  # as in ManiSkill
        if seed is None and self._reseeds and some is None:
            seed = drawn_seed(self.np_random)
        state = reset_state(self.env, options)
        observation, info = super().reset(seed=seed, options=options)
        if not self._running:
            self._set_up(observation)
        rows = np.arange(len(self._running))
        if some is not None:
            rows, self._mode = rows[as_numpy(some)], AutoresetMode.DISABLED
        self._drop_unfinished(rows.ravel().tolist())
        seen, frames = self._rows(observation), self._frames()
        for row in rows.ravel().tolist():
            self._begin(row, seen[row], frames[row], seed, state)
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self._running:
            return super().step(action)
        actions = self._stored_actions(as_numpy(action))  # the environment may change it in place
        state = None if self._batch or self._running[0] else reset_state(self.env, None)
        observation, reward, terminated, truncated, info = super().step(action)
        rewards, ended, cut = (
            np.broadcast_to(np.ravel(as_numpy(each)), len(actions)).tolist()
            for each in (reward, terminated, truncated)
        )
        # Most of a batch's `info` is needed only at an end, and slow to bring from a GPU.
        needed = info if any(ended + cut) else {k: info[k] for k in _SUCCESS_KEYS if k in info}
        seen, frames = self._rows(observation), self._frames()
        infos = self._rows(needed) if self._batch else [needed]
        for row, own in enumerate(infos):
            ends = bool(ended[row] or cut[row])
            if self._running[row] is None and self._mode is None and not ends:
                self._guess_mode(rewards[row])
            if (running := self._running[row]) is None:
                if self._mode is AutoresetMode.NEXT_STEP:
                    self._begin(row, seen[row], frames[row], None, state)
                continue
            if ends and isinstance(own.get("final_info"), Mapping):
                own = {**own, **own["final_info"]}
            running.actions.append(actions[row])
            running.tally.add(rewards[row], own)
            if ends:
                self._end(row, seen[row], frames[row], own)
                self._store(
                    running, running.tally.outcome(self._outcome, ended[row], cut[row], own)
                )
            else:
                running.steps.append(self._observed(seen[row], frames[row]))
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._drop_unfinished(range(len(self._running)))
        try:
            self._journal.leave()
        finally:
            super().close()

    def _set_up(self, observation: Any) -> None:
        """Only the first observation tells whether the environment is a batch."""
        self._batch = batch_size(self.env, observation)
        self._mode, first = autoreset_mode(self.env, bool(self._batch)), self._rows(observation)[0]
        if self._batch and not self._renders:
            self._parts = parts_like(first)
        others = [part for part in self._parts if not part.is_numeric]
        self._texts = [part for part in others if isinstance(part.value(first), str)]
        for part in (part for part in others if part not in self._texts):
            log.warning("warning: %s: %s is no array, and is left out", self._path, part.name)
        self._parts = [part for part in self._parts if part.is_numeric]
        widths = {p.name: len(p.numbers(first)) for p in self._parts if not p.is_image}
        self._names_by_stream = _names_by_stream(self._names, widths)
        self._running = [None] * (self._batch or 1)

    def _rows(self, values: Any) -> list[Any]:
        values, size = as_numpy(values), self._batch
        return [row_of(values, row, size) for row in range(size)] if size else [values]

    def _frames(self) -> Sequence[Any]:
        """A rendered frame for each environment, if any is needed."""
        if not (self._renders or self._shows):
            return [None] * len(self._running)
        frames = np.array(as_numpy(self.env.render()))
        rows = list(frames) if frames.ndim == 4 else [frames]
        if len(rows) != len(self._running):
            raise DsiError(f"{self._path}: `render` must give one frame for each environment")
        return rows

    def _stored_actions(self, action: Any) -> Sequence[Array]:
        if not self._batch:
            return [stored_action(self.action_space, action)]
        return list(np.hstack([np.reshape(x, (self._batch, -1)) for _, x in leaves_of(action)]))

    def _observed(self, observation: Any, frame: Any) -> dict[str, Array]:
        if self._renders:
            return {UNNAMED: frame}
        step = {part.name: part.numbers(observation) for part in self._parts}
        if self._shows:
            step[_SHOWN] = resized(frame, *target_shape(frame.shape, _SHOWN_SIZE))
        return step

    def _begin(self, row: int, observation: Any, frame: Any, seed: Any, state: str | None) -> None:
        if self._batch:
            seed = state = None  # they belong to the whole batch, and replay no single episode
        tags = {part.name: part.value(observation) for part in self._texts}
        first = [self._observed(observation, frame)]
        self._running[row] = _Running(first, tags, None if seed is None else int(seed), state)

    def _end(self, row: int, observation: Any, frame: Any, info: Mapping[str, Any]) -> None:
        """An environment that resets itself at once has returned the next episode's start."""
        running, self._running[row] = self._running[row], None
        assert running is not None
        final = next((info[key] for key in _FINAL_KEYS if info.get(key) is not None), None)
        if final is None and self._mode is not AutoresetMode.SAME_STEP:
            running.steps.append(self._observed(observation, frame))
            self._if_reset = _Running(running.steps[-1:], running.tags, None, None)
            return
        if final is not None and not self._renders:
            # Its frame is gone, so the one before stays on.
            running.steps.append(self._observed(as_numpy(final), running.steps[-1].get(_SHOWN)))
        self._begin(row, observation, frame, None, None)

    def _guess_mode(self, reward: float) -> None:
        """The environment has gone on after an end. A step that only resets it earns nothing."""
        self._mode = AutoresetMode.SAME_STEP if reward else AutoresetMode.NEXT_STEP
        self._running[0] = self._if_reset if reward else None
        log.warning(
            "warning: %s: the environment went on after an end, and is taken to reset itself in the"
            ' %s step; if not, set its metadata["autoreset_mode"]',
            *(self._path, "same" if reward else "next"),
        )

    def _store(self, running: _Running, outcome: Outcome | None) -> None:
        steps = running.steps
        played = Played(
            {name: as_numbers(name, [step[name] for step in steps]) for name in steps[0]},
            as_numbers("actions", running.actions),
            np.array(running.tally.rewards),
            outcome,
            running.seed,
            running.tags,
            running.reset_state,
            [_SHOWN] * self._shows,
            self._names_by_stream,
        )
        self._journal.add(played)

    def _drop_unfinished(self, rows: Iterable[int]) -> None:
        count = 0
        for row in rows:
            running, self._running[row] = self._running[row], None
            count += bool(running and running.actions)
        if count:
            log.warning("warning: %s: %d unfinished episode(s) are left out", self._path, count)


def _names_by_stream(given: SignalNames, widths: Mapping[str, int]) -> dict[str, list[str]]:
    """A plain list runs through all streams of vectors, whose `widths` are given."""
    if isinstance(given, Mapping):
        names = {stream: list(each) for stream, each in given.items()}
    elif len(given) == sum(widths.values()):
        left = iter(given)
        names = {stream: [next(left) for _ in range(width)] for stream, width in widths.items()}
    else:
        names = {"": list(given)} if len(given) else {}
    if any(len(each) != widths.get(stream) for stream, each in names.items()):
        raise DsiError(f"signal_names must name each signal once; their counts are {dict(widths)}")
    return names


def described(env: gym.Env[Any, Any]) -> dict[str, Any]:
    """How `env` was made. It only explains a replay that differs: nothing is built from it."""
    spec, layers = env.unwrapped.spec, list(layers_of(env))
    plain = str, int, float, list, tuple, type(None)
    given = spec.kwargs.items() if spec else ()
    arguments = {k: without_folders(repr(v)) for k, v in given if isinstance(v, plain)}
    arguments.pop("render_mode", None)
    limits = [each._max_episode_steps for each in layers if isinstance(each, TimeLimit)]
    if limits:
        arguments["max_episode_steps"] = str(min(limits))
    wrappers = [type(each).__name__ for each in layers[:-1]]
    return {"environment": spec and spec.id, "arguments": arguments, "wrappers": wrappers}


def usual_outcome(total: float, info: Mapping[str, Any]) -> float | bool:
    return next((bool(info[key]) for key in _SUCCESS_KEYS if key in info), total)
