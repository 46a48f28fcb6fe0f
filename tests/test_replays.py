"""What the recorder keeps is enough for a replay, and a replay that differs is refused."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from replayable import Gate, at_the_gate, marked, record, record_gates

import dsi

cart_pole = partial(gym.make, "CartPole-v1")


def verify(source, env, policy=lambda _: 0, **options):
    folder = marked(source.parent / "x", source, lambda _: [1])
    return dsi.verify(folder, env, policy, workers=1, tries=1, limit=1, **options)


def test_the_automatic_resets_of_a_vector_environment_replay(tmp_path):
    wrappers = [partial(dsi.RecordEpisodes, path=tmp_path / "e.h5")]
    envs = gym.make_vec("CartPole-v1", 2, "sync", wrappers=wrappers)
    envs.reset(options={"low": np.float32(-0.1), "high": 0.1})
    for _ in range(40):
        envs.step(np.array([0, 0]))
    envs.close()
    found = verify(tmp_path / "e.h5", "CartPole-v1")
    assert sum(side.recorded for _, side in found.sides()) >= 6
    assert not found.warnings


def test_the_episodes_of_an_environment_that_resets_itself_replay(tmp_path):
    with dsi.RecordEpisodes(gym.wrappers.Autoreset(cart_pole()), tmp_path / "e.h5") as env:
        env.reset(seed=0)
        ends = sum(env.step(0)[2] for _ in range(60))
    found = verify(tmp_path / "e.h5", cart_pole)
    assert sum(side.recorded for _, side in found.sides()) == ends > 3


def test_recording_leaves_the_episodes_as_they_were(tmp_path):
    bare = cart_pole()
    starts = [bare.reset(seed=0)[0], bare.reset()[0]]
    played = record(tmp_path / "e.h5", cart_pole(), lambda _: 0, 2)
    np.testing.assert_equal([each.observations[0] for each in played], starts)
    assert [each.seed for each in played] == [0, None]


class Lottery(gym.Wrapper):
    """Its own generator decides the outcome at the last step."""

    def __init__(self):
        super().__init__(Gate())
        self.rng = np.random.default_rng(0)

    def step(self, action):
        observation, _, ended, cut, _ = super().step(action)
        return observation, self.rng.random(), ended, cut, {"success": self.rng.random() < 0.5}


def test_a_wrappers_generator_is_restored_and_then_renewed(tmp_path):
    record(tmp_path / "e.h5", Lottery(), at_the_gate, 3)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", lambda e: [5] * (e.name == "2"))
    (moment,) = dsi.verify(folder, Lottery, at_the_gate, workers=1, tries=40).moments
    assert 10 < moment.turned < 30
    assert moment.says.endswith(f"new randomness after it did in {moment.turned_after}")


class Doubling(gym.Env):
    """Chaotic: the last digits of an action soon show. It is a picture too."""

    observation_space = Dict(camera=Box(0, 1, (32, 32)), place=Box(0, 1, (1,)))

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        self.place, self.now = 0.0, 0
        return self.observed(), {}

    def step(self, action):
        push = float(action["push"][0]) + action["gear"] if isinstance(action, dict) else action[0]
        self.place, self.now = (64 * self.place + float(push)) % 1, self.now + 1
        return self.observed(), 0, self.now == 6, False, {}

    def observed(self):
        return {"camera": np.full((32, 32), self.place, "f4"), "place": np.float32([self.place])}


@pytest.mark.parametrize(
    ("space", "action"),
    [
        (Box(0, 1, (1,)), np.array([0.1])),
        (Dict(gear=Discrete(3), push=Box(0, 1, (1,))), {"gear": 2, "push": np.float32([0.1])}),
        (Dict(gear=Discrete(3), push=Box(0, 1, (1,))), {"gear": 2, "push": np.array([0.1])}),
    ],
    ids=["float64 for float32", "nested", "nested float64"],
)
def test_actions_replay_as_they_were_given(tmp_path, space, action):
    record(tmp_path / "e.h5", Doubling(space), lambda _: action, 1)
    assert not verify(tmp_path / "e.h5", lambda: Doubling(space), lambda _: action).warnings


def noisy():
    def blurred(observation):
        return observation + np.random.default_rng().random()

    return gym.wrappers.TransformObservation(cart_pole(), blurred, None)


def heavier():
    (env := cart_pole()).unwrapped.gravity = 20
    return env


@pytest.mark.parametrize(
    ("recorded", "given", "message"),
    [
        (cart_pole, "Acrobot-v1", r"shape \(6,\), not \(4,\). It was recorded in CartPole-v1"),
        (
            partial(cart_pole, max_episode_steps=5),
            cart_pole,
            "goes on after its 5 recorded actions.*max_episode_steps was 5, not 500",
        ),
        (
            partial(cart_pole, sutton_barto_reward=True),
            cart_pole,
            "action 0 earns 1, not 0.*sutton_barto_reward was True",
        ),
        (noisy, cart_pole, "there was a wrapper TransformObservation"),
        (noisy, noisy, "randomness that its seed does not fix"),
        (heavier, cart_pole, "step 1 differs. The environment may have other arguments"),
    ],
)
def test_a_replay_that_differs_is_refused_with_its_cause(tmp_path, recorded, given, message):
    record(tmp_path / "e.h5", recorded(), lambda _: 0, 1)
    with pytest.raises(dsi.DsiError, match=message):
        verify(tmp_path / "e.h5", given)


def test_the_recorders_outcome_must_be_given_again(tmp_path):
    def fell(total, info):
        return "fell" if info["terminated"] else "stood"

    record(tmp_path / "e.h5", cart_pole(), lambda _: 0, 1, outcome=fell)
    with pytest.raises(dsi.DsiError, match=r"not 'fell'; give the function.*--outcome"):
        verify(tmp_path / "e.h5", cart_pole)
    assert verify(tmp_path / "e.h5", cart_pole, outcome=fell, success="fell").undone.episodes == 1


def test_a_file_with_only_seeds_replays_and_one_without_is_refused(tmp_path):
    old = [replace(each, reset_state=None) for each in record_gates(tmp_path / "e.h5", 2)]
    dsi.write_episodes(tmp_path / "old.h5", old[:1], {"environment": "os:abort"})
    assert len(verify(tmp_path / "old.h5", Gate).moments) == 1
    dsi.write_episodes(tmp_path / "old.h5", old)
    with pytest.raises(dsi.DsiError, match="episode '1' has no seed"):
        verify(tmp_path / "old.h5", Gate)
