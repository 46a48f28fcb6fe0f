"""Environments in which it is known what a change does, and folders with marks of our choice."""

import csv
import json
import threading

import gymnasium as gym
import numpy as np

import dsi

STEPS = 12


class Gate(gym.Env):
    """It is won by action 1 at the gate's step. No other action matters, and none is random."""

    observation_space = gym.spaces.Box(0, STEPS, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, gate=None):
        self.fixed_gate = gate

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.gate = self.fixed_gate or int(self.np_random.integers(STEPS))
        self.now, self.passed = 0, False
        return self.observed(), {}

    def step(self, action):
        self.passed |= bool(self.now == self.gate and action == 1)
        self.now += 1
        return self.observed(), 0.0, self.now == STEPS, False, {"is_success": self.passed}

    def observed(self):
        return np.float32([self.now, self.gate])


class Chaos(Gate):
    """Nothing is random, but each action stirs the outcome, so any change plays a new episode."""

    def step(self, action):
        self.gate = (7 * self.gate + 3 * int(action) + 1) % 101
        self.now += 1
        return self.observed(), 0.0, self.now == STEPS, False, {"is_success": self.gate % 2}

    def observed(self):
        return np.float32([self.now, self.gate / 10])


class Worn(Gate):
    """Each action 1 moves the gate of all later episodes. It cannot be pickled."""

    def __init__(self):
        super().__init__()
        self.wear, self.handle = 0, threading.Lock()

    def reset(self, *, seed=None, options=None):
        self.fixed_gate = 2 + self.wear % 7
        return super().reset(seed=seed)

    def step(self, action):
        self.wear += action
        return super().step(action)


def at_the_gate(observation):
    return int(observation[0] == observation[1])


def record(path, env, policy, episodes, **options):
    """Only the first reset has a seed."""
    with dsi.RecordEpisodes(env, path, **options) as recorder:
        for number in range(episodes):
            observation, done = recorder.reset(seed=None if number else 0)[0], False
            while not done:
                observation, _, ended, cut, _ = recorder.step(policy(observation))
                done = ended or cut
    return stored(path)


def stored(path):
    with dsi.EpisodeStore(path) as store:
        return list(store)


class Lapsing:
    """It misses the gate half of the time."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __call__(self, observation):
        return at_the_gate(observation) * self.rng.integers(2)


def record_gates(path, episodes, gate=None):
    return record(path, Gate(gate), Lapsing(), episodes)


def after_the_gate(episode):
    return [int(episode.observations[0, 1]) + 1]


def marked(folder, source, steps_of, stride=1):
    """What `dsi explain` writes, but for the page. `steps_of` gives an episode's marks."""
    folder.mkdir(exist_ok=True)
    scores, moments = [["episode", "step", "score", "frame"]], [["episode", "step"]]
    for episode in stored(source):
        steps, frames = steps_of(episode), range(0, len(episode), stride)
        scores += [[episode.name, n, int([n] == steps[:1]), at] for n, at in enumerate(frames)]
        moments += [[episode.name, step] for step in steps]
    for name, rows in (("scores.csv", scores), ("moments.csv", moments)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "checks.json").write_text(json.dumps({"sources": [str(source)]}))
    return folder
