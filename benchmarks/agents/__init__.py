"""Small agents of our own that fail by themselves. `python -m benchmarks.agents` trains them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from safetensors.numpy import load_file

from dsi.episodes.recorder import OutcomeOf


@dataclass
class Agent:
    """The actor and the critic of a PPO of Stable-Baselines3, in NumPy."""

    name: str
    env: str
    arguments: Mapping[str, Any]
    outcome: OutcomeOf
    training_steps: int
    samples: bool
    """It draws its actions, as in training. Otherwise it takes the likeliest."""

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(0)

    @property
    def file(self) -> Path:
        return Path(__file__).with_name(f"{self.name}.safetensors")

    @cached_property
    def weights(self) -> dict[str, np.ndarray]:
        return load_file(self.file)

    def make(self) -> gym.Env:
        return gym.make(self.env, **self.arguments)

    def __call__(self, observation: np.ndarray) -> int:
        logits = self._output(observation, "policy_net", "action_net")
        if self.samples:
            logits = logits + self.rng.gumbel(size=len(logits))
        return int(logits.argmax())

    def play(self, env: gym.Env, seeds: Iterable[int]) -> list[bool]:
        """Whether each seed's episode succeeds."""
        outcomes = []
        for seed in seeds:
            observation, total, ends = env.reset(seed=seed)[0], 0.0, ()
            while not any(ends):
                observation, reward, *ends, _ = env.step(self(observation))
                total += float(reward)
            outcomes.append(self.outcome(total, {"terminated": ends[0], "last_reward": reward}))
        return outcomes

    def values(self, observations: np.ndarray) -> np.ndarray:
        return self._output(observations, "value_net", "value_net")[:, 0]

    def _output(self, x: np.ndarray, body: str, head: str) -> np.ndarray:
        for layer in (f"mlp_extractor.{body}.0", f"mlp_extractor.{body}.2"):
            x = np.tanh(x @ self.weights[f"{layer}.weight"].T + self.weights[f"{layer}.bias"])
        return x @ self.weights[f"{head}.weight"].T + self.weights[f"{head}.bias"]


def landed(total: float, info: Mapping[str, Any]) -> bool:
    """The lander earns 100 for coming to rest."""
    return info["terminated"] and info["last_reward"] > 0


def balanced(total: float, info: Mapping[str, Any]) -> bool:
    return not info["terminated"]


_WIND = {"enable_wind": True, "max_episode_steps": 400}
lander = Agent("windy-lander", "LunarLander-v3", _WIND, landed, 800_000, samples=True)
pole = Agent("cartpole", "CartPole-v1", {"max_episode_steps": 100}, balanced, 12_000, samples=True)
AGENTS = {each.name: each for each in (pole, lander)}
