"""Tianshou's replay buffer, with a detector's score for each transition, and resumable."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from tianshou.data import Batch, VectorReplayBuffer
from torch import Tensor

from dsi.episodes.record import Array
from dsi.pipeline.agents.dqn.settings import STRETCH

Scorer = Callable[[list[Array]], Array]
"""From consecutive observations of an episode to a score for each."""


class ScoredBuffer(VectorReplayBuffer):
    """Scores each stretch of an episode once, as soon as it is finished.

    Without a scorer, it keeps the `true_score` of each step's info, if there is one.
    """

    def __init__(self, size: int, envs: int, stack: int, scorer: Scorer | None, seed: int) -> None:
        # Stacked frames are stored once. Then a time limit's last observation is lost, and the
        # one before stands in for it; Atari games hardly ever reach their limit.
        super().__init__(
            size,
            envs,
            stack_num=stack,
            ignore_obs_next=stack > 1,
            save_only_last_obs=stack > 1,
            random_seed=seed,
        )
        self.scores = np.full(self.maxsize, np.nan)
        """Of the state to which each transition leads; NaN until its stretch is finished."""
        self._scorer = scorer
        self._unscored: list[list[int]] = [[] for _ in range(envs)]
        self._observations: list[list[Array]] = [[] for _ in range(envs)]

    def add(self, batch: Any, buffer_ids: Any = None) -> Any:
        added = super().add(batch, buffer_ids)
        self.scores[added[0]] = np.nan
        if "true_score" in batch.get("info", ()):
            self.scores[added[0]] = batch.info.true_score
        if self._scorer is None:
            return added
        for row, env in enumerate(range(self.buffer_num) if buffer_ids is None else buffer_ids):
            indices, observations = self._unscored[env], self._observations[env]
            if not indices:  # gives the first change its "before"; its own score is not kept
                observations[:] = [batch.obs[row].copy()]
            indices.append(added[0][row])
            observations.append(batch.obs_next[row].copy())
            if len(indices) == STRETCH or self.done[indices[-1]]:
                self.scores[indices] = self._scorer(observations)[1:]
                indices.clear()
        return added

    def sample_indices(self, batch_size: int | None) -> np.ndarray:
        """Uniform, as Tianshou's is, but without its slow loop over the environments."""
        if not batch_size or batch_size < 0:
            return super().sample_indices(batch_size)
        ends = self._lengths.cumsum()
        drawn = self._random_state.randint(ends[-1], size=batch_size)
        env = np.searchsorted(ends, drawn, "right")
        return np.asarray(self._offset[env] + drawn - (ends - self._lengths)[env])

    def state(self) -> dict[str, Tensor]:
        """Plain tensors, which load without running code, unlike Tianshou's own files."""
        keys = "obs", "act", "rew", "terminated", "truncated", "scores", "obs_next"
        arrays = {key: getattr(self, key) for key in keys if hasattr(self, key)}
        arrays["order"] = self.sample_indices(0).reshape(self.buffer_num, -1).T  # oldest first
        return {key: torch.from_numpy(values) for key, values in arrays.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Refill an empty buffer. The episodes that were going on end as at a time limit."""
        arrays = {key: values.numpy() for key, values in state.items()}
        order, scores = arrays.pop("order"), arrays.pop("scores")
        arrays["truncated"][order[-1]] = True
        if self.stack_num > 1:
            arrays["obs"] = arrays["obs"][:, None]
        for indices in order:
            batch: Any = Batch({key: values[indices] for key, values in arrays.items()})
            self.scores[super().add(batch)[0]] = scores[indices]
