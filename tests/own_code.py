"""What a user might write: an environment, policies and a task."""

import gymnasium as gym
import numpy as np

import dsi
from dsi.extending import Task

BRIDGE, STEPS = 6, 12


class Bridge(gym.Env):
    """Action 1 or 2 walks on. On the bridge, only the one that the sign shows avoids a fall."""

    observation_space = gym.spaces.Box(-1, STEPS, (2,))
    action_space = gym.spaces.Discrete(2, start=1)

    def __init__(self, flaw=None):
        self.flaw, self.rng = flaw, np.random.default_rng()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self.flaw == "unseeded" else seed)
        self.place, self.sign, self.fell = 0, self.np_random.uniform(-1, 1), False
        return self._observe(), {}

    def step(self, action):
        assert action in self.action_space
        self.fell |= self.place == BRIDGE and action != 1 + (self.sign > 0)
        self.place += 1
        if self.flaw == "windy" and self.place == 3:
            self.sign *= self.rng.random()
        over = self.place == STEPS
        return self._observe(), 7.0 * (over and not self.fell), over, False, {"fell": self.fell}

    def _observe(self):
        return np.array([self.place, self.sign], np.float32)


def careful(observation):
    return 1 + (observation[1] > 0)


def hasty(observation):
    """It samples from the global generator, as many libraries' policies do."""
    return careful(observation) if np.random.random() < 0.5 else 1  # noqa: NPY002


class _Counting:
    def __init__(self, forgets):
        self.calls, self.forgets = 0, forgets

    def reset(self):
        self.calls *= not self.forgets

    def __call__(self, observation):
        self.calls += 1
        return 1 + (self.calls % 5 == 0)


forgetting, remembering = _Counting(True), _Counting(False)


def crossed(total, info):
    assert info["terminated"]
    return not info["fell"]


def verdict(total, info):
    return "wet" if info["fell"] else "dry"


class Ramps(Task):
    height: float = 1

    def evaluations(self):
        return ("hits",)

    def play(self, seeds):
        for seed in seeds:
            cause = np.arange(12) == 2 + seed % 7
            signal = self.height * cause.cumsum()[:, None] * (-1.0) ** seed
            yield [dsi.Episode(signal, seed % 2 == 0, seed=seed, truth={"cause": cause})]
