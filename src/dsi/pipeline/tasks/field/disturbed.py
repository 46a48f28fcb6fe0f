"""Environments that disturb their agent, and the disturbance that was fatal."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from dsi.episodes.record import Episode
from dsi.pipeline.tasks.gym.environment import Env
from dsi.pipeline.tasks.gym.player import Policy, rollout


class Disturbed(gym.Wrapper[Any, Any, Any, Any], ABC):
    """Each reset draws the disturbances. Its option `calm_from` drops those from that step on."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> dict[int, Any]:
        """By step, what happens there."""

    @abstractmethod
    def disturb(self, action: Any, disturbance: Any) -> Any:
        """Change the world, or return another action."""

    @abstractmethod
    def has_failed(self, reward: float, terminated: bool) -> bool: ...

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        start, calm_from = self.env.reset(seed=seed), (options or {}).get("calm_from", math.inf)
        drawn = self.draw(self.np_random).items()
        self.disturbances = {step: each for step, each in drawn if step < calm_from}
        self._steps = 0
        return start

    def step(self, action: Any) -> Any:
        if self._steps in self.disturbances:
            action = self.disturb(action, self.disturbances[self._steps])
        self._steps += 1
        observation, reward, terminated, truncated, _ = self.env.step(action)
        info = {"is_success": not self.has_failed(float(reward), terminated)}
        return observation, reward, terminated, truncated, info


def succeeded(total: float, info: Mapping[str, Any]) -> bool:
    return bool(info["is_success"])


def fatal_disturbance(env: Env, policy: Policy, episode: Episode) -> list[int]:
    """Where a disturbance first shows that is one too many: calm before it, the episode is won.

    A success has none, nor has a failure that no disturbance was needed for.
    """

    def fails(calm_from: int) -> bool:
        options = {"calm_from": calm_from}
        return not rollout(env, policy, (episode.seed or 0, ()), options=options).info["is_success"]

    steps = sorted(each for each in env.get_wrapper_attr("disturbances") if each < len(episode) - 1)
    if episode.outcome == "success" or fails(0):
        return []
    return [steps[bisect_left(steps, True, key=lambda step: fails(step + 1))] + 1]
