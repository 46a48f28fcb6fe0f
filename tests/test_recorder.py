import multiprocessing
import os
import pickle
from functools import partial

import gymnasium as gym
import h5py
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, Tuple
from gymnasium.utils.env_checker import check_env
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


class Overshoot(Countdown):
    """Only the action 4 ends it, and each action is its own reward."""

    def step(self, action):
        observation, *_, info = super().step(action)
        return observation, action, action == 4, False, info


def test_the_outcome_sees_the_last_reward_and_a_success_that_did_not_last(tmp_path):
    def outcome(total, end):
        return f"{total:g} {end['last_reward']:g} {end['success_once']}"

    play(dsi.RecordEpisodes(Overshoot(), tmp_path / "e.h5", outcome=outcome), [3, 4], [1, 4])
    assert [each.outcome for each in stored(tmp_path / "e.h5")] == ["7 4 True", "5 4 False"]


def test_rendered_frames_are_kept_for_the_page_beside_the_state(tmp_path):
    play(dsi.RecordEpisodes(Countdown(), tmp_path / "e.h5", show=True), [1, 2])
    (episode,) = stored(tmp_path / "e.h5")
    assert episode.observations.tolist() == [[3], [2], [0]]
    assert episode.shown["render"][:, 0, 0, 0].tolist() == [103, 102, 100]


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_gymnasiums_checker_passes(tmp_path):
    with dsi.RecordEpisodes(gym.make("CartPole-v1"), tmp_path / "e.h5") as env:
        check_env(env, skip_render_check=True)


class Arms(gym.Env):
    """Arm k counts its steps, ends after 2 + k of them, and succeeds if k is odd.

    The `style` says how an arm that has ended starts again. Its tensors are reused.
    """

    action_space, observation_space = Box(-1, 1, (3, 2)), Box(0, 9, (3, 1))
    num_envs = 3

    def __init__(self, style):
        self.style, self.ages = style, torch.zeros(3, 1)
        self.metadata = {"autoreset_mode": "NextStep"} if style == "next step" else {}
        if style == "partial resets":
            self.elapsed_steps = self.ages

    def reset(self, *, seed=None, options=None):
        self.ages[(options or {}).get("env_idx", ...)] = 0
        return {"policy": self.ages}, {}

    def step(self, action):
        limits = 2 + torch.arange(3)
        self.ages += 1
        self.ages[self.ages[:, 0] > limits] = 0
        ends = self.ages[:, 0] == limits
        info = {"success": ends & (limits % 2 == 1), "log": {"mean": torch.tensor(0.5)}}
        if self.style == "final observations":
            final = {"final_observation": {"policy": self.ages.clone()}, "final_info": info}
            info = {"success": torch.zeros(3, dtype=bool), **final}
        if self.style in ("same step", "final observations"):
            self.ages[ends] = 0
        return {"policy": self.ages}, torch.ones(3), ends, torch.zeros_like(ends), info


@pytest.mark.parametrize(
    ("style", "counts"),
    [
        ("same step", [6, 4, 3]),
        ("final observations", [6, 4, 3]),
        ("partial resets", [6, 4, 3]),
        ("next step", [4, 3, 2]),
    ],
)
def test_each_environment_of_a_batch_has_its_own_episodes(tmp_path, style, counts):
    actions = torch.arange(6.0, requires_grad=True).reshape(3, 2)
    with dsi.RecordEpisodes(Arms(style), tmp_path / "e.h5") as env:
        env.reset(seed=0)
        for _ in range(12):
            ends = env.step(actions)[2]
            if style == "partial resets" and ends.any():
                env.reset(options={"env_idx": ends.nonzero()[:, 0]})
    arms = []
    for episode in stored(tmp_path / "e.h5"):
        arms.append(arm := int(episode.actions[0, 0]) // 2)
        # Where the last observation is not told, the next episode's first must not stand in.
        assert episode.observations.ravel().tolist() == [*range(arm + 2 + (style != "same step"))]
        assert episode.rewards.tolist() == [1] * (arm + 2)
        assert episode.outcome == ("failure", "success")[arm % 2]
    assert np.bincount(arms).tolist() == counts


class Again(gym.Wrapper):
    """It resets itself after an end, and does not declare that."""

    def __init__(self, at_once):
        super().__init__(Countdown())
        self.at_once, self.is_over = at_once, False

    def step(self, action):
        if self.is_over:
            self.is_over = False
            return self.env.reset()[0], 0, False, False, {}
        observation, reward, ended, cut, info = self.env.step(action)
        self.is_over = ended and not self.at_once
        if ended and self.at_once:
            observation, info = self.env.reset()[0], {"final_obs": observation, "final_info": info}
        return observation, reward, ended, cut, info


@pytest.mark.parametrize(("at_once", "count"), [(True, 4), (False, 3)])
def test_an_environment_that_resets_itself_keeps_every_episode(tmp_path, at_once, count):
    play(dsi.RecordEpisodes(Again(at_once), tmp_path / "e.h5"), [1] * 12)
    found = [(e.observations.ravel().tolist(), e.outcome) for e in stored(tmp_path / "e.h5")]
    assert found == [([3, 2, 1, 0], "success")] * count


def test_steps_past_the_end_of_an_ordinary_environment_are_no_episode(tmp_path):
    play(dsi.RecordEpisodes(gym.wrappers.TimeLimit(Countdown(), 9), tmp_path / "e.h5"), [3, -1, 1])
    assert first_actions(tmp_path / "e.h5") == [3]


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


@pytest.mark.filterwarnings("ignore:.*fork")
def test_recorders_continue_a_killed_recording_and_a_closed_one(tmp_path):
    path = tmp_path / "e.h5"
    killed = multiprocessing.get_context("fork").Process(target=killed_while_writing, args=[path])
    killed.start()
    killed.join()
    for actions in ((3, 6), (7, 8)):
        both = [dsi.RecordEpisodes(Countdown(), path, append=True) for _ in actions]
        for env, action in zip(both, actions, strict=True):
            play(env, [action])
    other = dsi.RecordEpisodes(Countdown(), path, append=True, render=True)
    with pytest.raises(dsi.DsiError, match="earlier ones have left"), other:
        play_on(other, 3)
    assert first_actions(path) == [4, 5, 3, 6, 7, 8]
    assert (stored(path)[0].outcome, list(tmp_path.iterdir())) == ("failure", [path])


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


def recorded(tmp_path, space, *observations, wrap=lambda env: env, **options):
    env = dsi.RecordEpisodes(wrap(Slides(space, observations)), tmp_path / "e.h5", **options)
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


def test_continued_depths_share_one_scale_with_the_earlier_ones(tmp_path):
    for depths in ((1000, 1255), (1100, 1510)):
        seen = [np.full((32, 32), depth, np.uint16) for depth in depths]
        episodes = recorded(tmp_path, Box(0, 9999, (32, 32), np.uint16), *seen, append=True)
    assert [each.observations[:, 0, 0, 0].tolist() for each in episodes] == [[0, 128], [50, 255]]


def test_signals_are_named_in_turn_or_by_stream(tmp_path):
    space = Dict(arm=Box(-1, 1, (2,)), grip=Box(0, 1, (1,)))
    named = {"arm": ["x", "y"], "grip": ["gap"]}
    for names in (["x", "y", "gap"], named):
        assert (
            recorded(tmp_path, space, *samples(space), signal_names=names)[0].signal_names == named
        )
    with pytest.raises(dsi.DsiError, match="name each signal once"):
        recorded(tmp_path, space, *samples(space), signal_names=["x"])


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
