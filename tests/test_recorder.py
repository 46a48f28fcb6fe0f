import multiprocessing
import os
import pickle
from functools import partial

import gymnasium as gym
import h5py
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from programs import run

import dsi


class Countdown(gym.Env):
    """Ends when the actions add up to three. It reuses one buffer, as fast environments do."""

    observation_space = gym.spaces.Dict(left=gym.spaces.Box(-9, 9, (1,)))
    action_space = gym.spaces.Discrete(5)
    render_mode = "rgb_array"

    def reset(self, *, seed=None, options=None):
        self.left = np.float32([3])
        return {"left": self.left}, {}

    def step(self, action):
        self.left -= action
        return {"left": self.left}, 0.5, self.left[0] <= 0, False, {"is_success": self.left[0] == 0}

    def render(self):
        return np.full((8, 8, 3), 100 + self.left[0], np.uint8)


def play(env, *episodes):
    for actions in episodes:
        env.reset(seed=7)
        for action in actions:
            env.step(action)
    env.close()


def test_finished_episodes_are_stored_whole(tmp_path, caplog):
    play(dsi.RecordEpisodes(Countdown(), tmp_path / "e.h5"), [1, 2], [1], [4])
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        first = store[0]
        assert store.outcomes == ["success", "failure"]
    assert first.observations.tolist() == [[3], [2], [0]]
    assert (first.actions.tolist(), first.rewards.tolist(), first.seed) == ([1, 2], [0.5, 0.5], 7)
    assert "unfinished" in caplog.text


def test_rendered_frames_and_an_outcome_of_your_own(tmp_path):
    options = {"render": True, "outcome": lambda total, info: 10 * total}
    play(dsi.RecordEpisodes(Countdown(), tmp_path / "e.h5", **options), [1, 2])
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert (store[0].observations[:, 0, 0, 0].tolist(), store.outcomes) == (
            [103, 102, 100],
            [10],
        )


@pytest.mark.parametrize("ending", ["pass", "raise KeyboardInterrupt", "os.kill(os.getpid(), 9)"])
def test_a_script_that_never_closes_loses_no_episode(tmp_path, ending):
    script = f"""
import os, dsi, gymnasium
env = dsi.RecordEpisodes(gymnasium.make("CartPole-v1"), "e.h5")
env.reset(seed=0)
while not env.step(0)[2]: pass
{ending}"""
    run("python", "-c", script, cwd=tmp_path)
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert store.outcomes == [store.lengths[0] - 1]


def stored(path):
    with dsi.EpisodeStore(path) as store:
        return list(store)


def play_on(env, *actions):
    """An episode of one step for each action, which must be at least 3."""
    for action in actions:
        env.reset()
        env.step(action)


def first_actions(path):
    return [int(each.actions[0]) for each in stored(path)]


def test_the_outcome_learns_how_an_episode_ended(tmp_path):
    limited = gym.wrappers.TimeLimit(Countdown(), 2)
    env = dsi.RecordEpisodes(
        limited, tmp_path / "e.h5", outcome=lambda _, end: "{terminated} {truncated}".format(**end)
    )
    play(env, [3], [1, 1])
    assert [each.outcome for each in stored(tmp_path / "e.h5")] == ["True False", "False True"]


def test_recorders_that_overlap_join_and_a_later_run_moves_them_aside(tmp_path):
    path = tmp_path / "e.h5"
    first, second = (dsi.RecordEpisodes(Countdown(), path) for _ in range(2))
    play(first, [3])
    third = pickle.loads(pickle.dumps(second))
    play(second, [4])
    play(third, [5])
    assert first_actions(path) == [3, 4, 5]
    with h5py.File(path) as file:  # once closed, it is plain HDF5
        assert file["actions"][:].tolist() == [3, 4, 5]
    play(dsi.RecordEpisodes(Countdown(), path), [1])  # no episode ends
    assert first_actions(path) == [3, 4, 5]
    play(dsi.RecordEpisodes(Countdown(), path), [6])
    assert first_actions(path) == [6]
    assert sorted(tmp_path.iterdir()) == [aside := tmp_path / "e.earlier-1.h5", path]
    assert first_actions(aside) == [3, 4, 5]
    with pytest.raises(dsi.DsiError, match="the recorder is closed"):
        first.reset()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", ["sync", "fork", "forked recorder", "spawn"])
def test_a_vector_environment_records_to_one_path(tmp_path, caplog, kind):
    def make():  # a local function travels by value, so a worker need not import the tests
        return dsi.RecordEpisodes(gym.make("CartPole-v1"), tmp_path / "e.h5")

    if kind == "forked recorder":
        made = make()
        envs = gym.vector.AsyncVectorEnv([lambda: made] * 2, context="fork")
    elif kind == "sync":
        envs = gym.vector.SyncVectorEnv([make] * 2)
    else:
        envs = gym.vector.AsyncVectorEnv([make] * 2, context=kind)
    envs.reset(seed=0)
    ends = []
    for _ in range(100):
        observations, _, terminated, _, _ = envs.step(np.array([0, 1]))
        ends += observations[terminated].tolist()
    envs.close()
    episodes = stored(tmp_path / "e.h5")
    assert sorted(each.observations[-1].tolist() for each in episodes) == sorted(ends)
    assert "not closed" not in caplog.text
    assert "no episode has ended" not in caplog.text
    assert [each.name for each in tmp_path.iterdir()] == ["e.h5"]


def killed_while_writing(path):
    play_on(env := dsi.RecordEpisodes(Countdown(), path), 4, 5)
    with path.open("ab") as file:
        file.write((1000).to_bytes(8) + b"half an episode")
    os.kill(os.getpid(), 9)
    env.close()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_recorder_harms_neither_the_others_nor_a_later_run(tmp_path):
    def kill_one():
        process = multiprocessing.get_context("fork").Process(
            target=killed_while_writing, args=[path]
        )
        process.start()
        process.join()

    path = tmp_path / "e.h5"
    kill_one()
    dsi.import_episodes(path, tmp_path / "imported.h5")
    assert (first_actions(path), len(stored(tmp_path / "imported.h5"))) == ([4, 5], 2)
    play_on(env := dsi.RecordEpisodes(Countdown(), path), 3)
    kill_one()
    play(env, [6])
    assert first_actions(path) == [3, 4, 5, 6]
    assert first_actions(tmp_path / "e.earlier-1.h5") == [4, 5]
    assert not list(tmp_path.glob(".*"))


def test_a_damaged_episode_costs_only_itself(tmp_path, caplog):
    play_on(env := dsi.RecordEpisodes(Countdown(), path := tmp_path / "e.h5"), 3, 4)
    size = path.stat().st_size
    play_on(env, 5)
    with path.open("r+b") as file:
        file.seek(size - 20)
        file.write(b"spoiled")
    env.close()
    assert first_actions(path) == [3, 5]
    assert "1 damaged episode(s) are left out" in caplog.text


def test_what_does_not_fit_a_recording_is_refused_at_once(tmp_path):
    play_on(env := dsi.RecordEpisodes(Countdown(), path := tmp_path / "e.h5"), 3)
    for options, cause in [
        ({"render": True}, r"shape \(8, 8, 3\).*earlier ones have left of shape \(1,\)"),
        ({"outcome": lambda total, info: total}, "all class names or all numbers"),
    ]:
        with dsi.RecordEpisodes(Countdown(), path, **options) as other:
            other.reset()
            with pytest.raises(dsi.DsiError, match=cause):
                other.step(4)
    with pytest.raises(dsi.DsiError, match="another run is writing it"):
        dsi.write_episodes(path, [dsi.Episode([[1]])])
    env.close()
    with pytest.raises(dsi.DsiError, match="is a recording of RecordEpisodes"):
        dsi.import_episodes([np.zeros((3, 2))], path)
    assert first_actions(path) == [3]
    np.save(tmp_path / "run.npy", np.ones(3))
    with pytest.raises(dsi.DsiError, match="not a dsi episode file"):
        dsi.RecordEpisodes(Countdown(), tmp_path / "run.npy")
    with pytest.raises(dsi.DsiError, match="wrap each environment"):
        dsi.RecordEpisodes(gym.make_vec("CartPole-v1", 2), path)


class Slides(gym.Env):
    """Shows the observations that it is given, two for each episode."""

    action_space = Discrete(1)

    def __init__(self, space, observations):
        self.observation_space, self.observations = space, iter(observations)

    def reset(self, *, seed=None, options=None):
        return next(self.observations), {}

    def step(self, action):
        return next(self.observations), 0, True, False, {}


def recorded(tmp_path, space, *observations, wrap=lambda env: env):
    env = dsi.RecordEpisodes(wrap(Slides(space, observations)), tmp_path / "e.h5")
    play(env, *[[0]] * (len(observations) // 2))
    return stored(tmp_path / "e.h5")


def samples(space):
    space.seed(0)
    return space.sample(), space.sample()


def test_a_dict_keeps_its_parts_apart(tmp_path):
    space = Dict(arm=Dict(joints=Box(-1, 1, (2,))), camera=Box(0, 255, (3, 8, 9), np.uint8))
    (episode,) = recorded(tmp_path, space, *(seen := samples(space)))
    assert list(episode.streams) == ["arm/joints", "camera"]
    np.testing.assert_equal(episode.streams["arm/joints"][1], seen[1]["arm"]["joints"])
    np.testing.assert_equal(episode.observations[1], seen[1]["camera"].transpose(1, 2, 0))


@pytest.mark.parametrize(
    "space",
    [
        Dict([("z", Box(-1, 1, (2, 2))), ("a", Discrete(3))]),
        Tuple([Discrete(4), Box(0, 1, ())]),
        Box(-9, 9, (5, 5), np.int8),
        Box(-1, 1, (40, 40)),
    ],
    ids=["dict", "tuple", "signed grid", "table of signals"],
)
def test_vectors_come_as_gymnasium_flattens_them(tmp_path, space):
    (episode,) = recorded(tmp_path, space, *(seen := samples(space)))
    np.testing.assert_equal(episode.observations, [gym.spaces.flatten(space, s) for s in seen])


def test_a_large_offset_is_kept(tmp_path):
    seen = np.array([[1.7e9], [1.7e9 + 0.25]])
    (episode,) = recorded(tmp_path, Box(0, np.inf, (1,)), *seen)
    np.testing.assert_equal(episode.observations, seen)


@pytest.mark.parametrize(
    ("shape", "dtype", "values", "levels"),
    [
        ((32, 32, 3), np.float32, [0.2, 0.4, 0.6, 1.001], [51, 102, 153, 255]),
        ((3, 32, 32), np.float64, [10, 20, 30.2, 40], [10, 20, 30, 40]),
        ((32, 32), np.uint16, [1000, 1010, 1020, 1510], [0, 5, 10, 255]),
        ((32, 32, 1), np.float32, [0.95, 0.96, 1, np.inf], [0, 51, 255, 255]),
    ],
    ids=["colours to 1", "colours to 255", "depth in mm", "depth buffer"],
)
def test_other_images_share_one_scale_over_all_episodes(tmp_path, shape, dtype, values, levels):
    seen = [np.full(shape, value, dtype) for value in values]
    episodes = recorded(tmp_path, Box(0, 60_000, shape, dtype), *seen)
    frames = np.concatenate([each.observations for each in episodes])
    assert (frames.shape[1:3], frames[:, 5, 5, 0].tolist()) == ((32, 32), levels)


@pytest.mark.parametrize("shape", [(9, 8), (9, 8, 3)])
def test_of_stacked_frames_each_is_stored_once(tmp_path, shape):
    space = Box(0, 255, shape, np.uint8)
    stack = partial(gym.wrappers.FrameStackObservation, stack_size=4)
    (episode,) = recorded(tmp_path, space, *(seen := samples(space)), wrap=stack)
    np.testing.assert_equal(episode.observations.squeeze(), seen)


def test_several_images_in_one_box_become_channels(tmp_path):
    space = Box(0, 255, (2, 9, 8, 3), np.uint8)
    (episode,) = recorded(tmp_path, space, *(seen := samples(space)))
    np.testing.assert_equal(episode.observations[1, ..., 3:], seen[1][1])


def test_raw_minigrid_keeps_its_mission_as_a_tag(tmp_path):
    env = gym.make("minigrid:MiniGrid-Empty-5x5-v0")
    play(dsi.RecordEpisodes(env, tmp_path / "e.h5"), [2, 2, 1, 2, 2])
    (episode,) = stored(tmp_path / "e.h5")
    assert episode.observations.shape == (6, 7, 7, 3)
    assert episode.streams["direction"].argmax(axis=1).tolist() == [0, 0, 0, 1, 1, 1]
    assert episode.tags == {"mission": "get to the green goal square"}
