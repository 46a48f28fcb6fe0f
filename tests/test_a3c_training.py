import os

import gymnasium as gym
import numpy as np
import pytest
import torch

from dsi import DsiError
from dsi.pipeline.agents.a3c import train
from dsi.pipeline.agents.settings import A3cSettings

SETTINGS = A3cSettings(
    channels=8, workers=2, envs_per_worker=8, rollout_steps=6, learning_rate=2e-3
)


class Recall(gym.Env):
    """A cue shows on the first frame, and must be named on the third. Guessing scores 0."""

    observation_space = gym.spaces.Box(0, 255, (8, 8), np.uint8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = self.np_random.integers(2), 0
        frame = np.zeros((8, 8), np.uint8)
        frame[4 * self.cue : 4 * self.cue + 4] = 255
        return frame, {}

    def step(self, action):
        self.steps += 1
        ended = self.steps == 3
        return (
            np.zeros((8, 8), np.uint8),
            ended * (1 if action == self.cue else -1),
            ended,
            False,
            {},
        )


class Crashing(Recall):
    def step(self, action):
        os._exit(7)


def mean_score(games):
    return np.mean([score for _, score in games])


def test_a3c_learns_a_task_that_needs_memory_and_resumes(tmp_path):
    first = train(Recall, SETTINGS, [100, 12_000], seed=0, resume_file=tmp_path / "resume")
    assert mean_score(first.games[:100]) < 0.4
    assert mean_score(first.games[-300:]) > 0.8
    assert first.snapshots[100]["gru.weight_hh"].dtype == torch.float16
    assert not torch.equal(*(each["gru.weight_hh"] for each in first.snapshots.values()))

    second = train(Recall, SETTINGS, [12_000, 12_500], seed=0, resume_file=tmp_path / "resume")
    assert second.games[: len(first.games)] == first.games
    assert mean_score(second.games[len(first.games) :]) > 0.7


def test_a_dead_worker_stops_the_training():
    with pytest.raises(DsiError, match=r"worker died \(exit code 7\)"):
        train(Crashing, SETTINGS, [1000], seed=0)


def test_the_learning_rate_warms_up_and_then_anneals():
    settings = A3cSettings(
        learning_rate=1, rollout_steps=5, envs_per_worker=2, warm_up=40, anneal=(100, 300)
    )
    rates = [settings.rate_after(updates) for updates in (0, 1, 4, 10, 20, 30, 99)]
    assert rates == pytest.approx([0, 0.25, 1, 1, 0.525, 0.05, 0.05])
    assert A3cSettings().rate_after(0) == A3cSettings().rate_after(10**6) == 1e-4
