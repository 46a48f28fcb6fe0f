"""An observation is a number s. Q(s) is [s, -s] and Q_target(s) is [10 s, 99 s]; gamma is 1/2.

So a double-DQN bootstrap from s is worth 10 s.
"""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch

from dsi.pipeline.agents.dqn import AdaptiveDQN, ScoredBuffer


class Linear(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.slopes = torch.nn.Parameter(torch.tensor([1.0, -1.0]))

    def forward(self, observations, state=None, info=None):
        sums = torch.as_tensor(observations).float().flatten(1).sum(1, keepdim=True)
        return sums * self.slopes, None


def targets(buffer, indices, kind=AdaptiveDQN, **options):
    policy = DiscreteQLearningPolicy(model=Linear(), action_space=gym.spaces.Discrete(2))
    algorithm = kind(
        policy=policy, optim=AdamOptimizerFactory(), gamma=0.5, target_update_freq=9, **options
    )
    next(algorithm.model_old.parameters()).data = torch.tensor([10.0, 99.0])
    indices = np.array(indices)
    batch = algorithm._preprocess_batch(buffer[indices], buffer, indices)
    return batch.returns.flatten().tolist()


def add(buffer, states, end=None):
    """The transitions through `states`. Each earns the number of the state that it leads to."""
    for before, after in pairwise(states):
        ends = {key: [key == end and after == states[-1]] for key in ("terminated", "truncated")}
        buffer.add(Batch(obs=[[before]], obs_next=[[after]], act=[0], rew=[after], **ends))


def peaked_at(critical, size=20):
    def scorer(observations):
        return -abs(np.ravel(observations) - critical)

    return ScoredBuffer(size, envs=1, stack=1, scorer=scorer, seed=0)


def test_a_target_looks_ahead_to_the_most_critical_of_five_states():
    buffer = peaked_at(7)
    add(buffer, range(12), "terminated")
    assert targets(buffer, [4, 6, 0, 7]) == [
        5 + 6 / 2 + 7 / 4 + 70 / 8,
        7 + 70 / 2,
        1 + 2 / 2 + 3 / 4 + 4 / 8 + 5 / 16 + 50 / 32,  # state 7 is out of reach
        8 + 80 / 2,  # and now it is past
    ]


@pytest.mark.parametrize(("end", "value"), [("terminated", 0), ("truncated", 30)])
def test_a_target_ends_with_its_episode_and_bootstraps_only_at_a_time_limit(end, value):
    buffer = peaked_at(50)
    add(buffer, [0, 1, 2, 3], end)
    add(buffer, [49, 50], "terminated")
    assert targets(buffer, [1, 2]) == [2 + 3 / 2 + value / 4, 3 + value / 2]


def test_a_target_follows_its_episode_round_the_buffers_end():
    buffer = peaked_at(14, size=6)
    add(buffer, range(5), "terminated")
    add(buffer, range(10, 16), "terminated")  # in places 4, 5, 0, 1, 2
    assert targets(buffer, [5]) == [12 + 13 / 2 + 14 / 4 + 140 / 8]


def test_n_is_one_until_all_five_states_are_scored(monkeypatch):
    monkeypatch.setattr("dsi.pipeline.agents.dqn.STRETCH", 6)
    buffer = peaked_at(4, size=10)
    add(buffer, [40, 41, 42, 43, 44, 45], "terminated")
    add(buffer, range(9))  # scored up to state 6; the last three overwrite scored places
    assert targets(buffer, [6, 7, 1, 2]) == [
        2 + 3 / 2 + 4 / 4 + 40 / 8,
        3 + 30 / 2,  # state 7 might yet beat state 4
        7 + 70 / 2,
        8 + 80 / 2,
    ]


def test_each_stretch_is_scored_once_and_within_its_episode():
    seen = []

    def scorer(observations):
        seen.append(np.ravel(observations).tolist())
        return np.ravel(observations)

    buffer = ScoredBuffer(1000, envs=1, stack=1, scorer=scorer, seed=0)
    add(buffer, range(231), "terminated")
    add(buffer, range(500, 550))
    targets(buffer, range(279))
    assert seen == [list(range(101)), list(range(100, 201)), list(range(200, 231))]
    np.testing.assert_array_equal(buffer.scores[:231], [*range(1, 231), np.nan])


@pytest.mark.parametrize("options", [{}, {"kind": DQN, "n_step_return_horizon": 1}])
def test_stacked_frames_bootstrap_from_the_last_stack_at_a_time_limit(options):
    buffer = ScoredBuffer(20, envs=1, stack=2, scorer=None, seed=0)
    for before, after, is_cut in (([1, 1], [1, 2], False), ([1, 2], [2, 7], True)):
        frames = {"obs": np.reshape(before, (1, 2, 1)), "obs_next": np.reshape(after, (1, 2, 1))}
        buffer.add(
            Batch(frames | {"act": [0], "rew": [0], "terminated": [0], "truncated": [is_cut]})
        )
    assert targets(buffer, [0, 1], **options) == [10 * (1 + 2) / 2, 10 * (2 + 7) / 2]


def random_buffer(stack, seed):
    rng = np.random.default_rng(seed)
    buffer = ScoredBuffer(60, envs=3, stack=stack, scorer=None, seed=0)
    for _ in range(47):
        before, after = rng.random((2, 3, stack, 1))
        terminated, truncated = rng.random((2, 3)) < 0.07
        ends = {"terminated": terminated, "truncated": truncated}
        buffer.add(Batch(obs=before, obs_next=after, act=[0] * 3, rew=rng.random(3), **ends))
    return buffer


@pytest.mark.parametrize("stack", [1, 4])
@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_with_a_constant_n_the_target_is_tianshous(n, stack):
    buffer = random_buffer(stack, seed=n)
    expected = targets(buffer, range(60), DQN, n_step_return_horizon=n)
    for index in range(60):
        buffer.scores[:], ahead = 0, index
        for _ in range(n - 1):
            ahead = buffer.next(ahead)
        buffer.scores[ahead] = 1
        assert targets(buffer, [index]) == pytest.approx([expected[index]], rel=1e-5)


@pytest.mark.parametrize("stack", [1, 4])
def test_a_restored_buffer_gives_the_same_targets(stack):
    buffer = random_buffer(stack, seed=0)
    buffer.scores[:] = np.random.default_rng(0).random(60)
    expected = targets(buffer, buffer.sample_indices(0))
    restored = ScoredBuffer(60, envs=3, stack=stack, scorer=None, seed=0)
    restored.restore({key: each.clone() for key, each in buffer.state().items()})
    assert targets(restored, restored.sample_indices(0)) == expected
    assert not len(restored.unfinished_index())


def test_a_batch_is_drawn_evenly_from_the_filled_places_alone():
    buffer = ScoredBuffer(30, envs=3, stack=1, scorer=None, seed=0)
    step = Batch(obs=[[0]], obs_next=[[1]], act=[0], rew=[0], terminated=[0], truncated=[0])
    for env in (0, 2, 2, 2):
        buffer.add(step, [env])
    places, counts = np.unique(buffer.sample_indices(4000), return_counts=True)
    assert places.tolist() == [0, 20, 21, 22]
    assert counts == pytest.approx(1000, abs=100)
