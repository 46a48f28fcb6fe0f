"""What `verify` reports, where the truth is known."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from programs import ROOT, run
from replayable import STEPS, Chaos, Gate, after_the_gate, at_the_gate, marked, record, record_gates

import dsi
from dsi.simulating.session import Success
from dsi.simulating.verifying import verification as intervals

verify = partial(dsi.verify, workers=1, tries=4)


def gates(tmp_path, episodes, steps_of=after_the_gate, gate=None, stride=1):
    record_gates(tmp_path / "e.h5", episodes, gate)
    return marked(tmp_path / "x", tmp_path / "e.h5", steps_of, stride)


def test_good_marks_beat_the_blind_choices_and_shuffled_ones_do_not(tmp_path):
    good = verify(gates(tmp_path, 40), Gate, at_the_gate, width=1)
    assert good.undone.episodes + good.rescued.episodes == 40
    for side in (good.undone, good.rescued):
        assert side.turned.marked.value == 1
        assert side.owed.marked_minus_window.low > 0.5
        assert "not clearly" not in side.says
    assert good.undone.turned.random.low < 1 / STEPS < good.undone.turned.random.high
    # Any early change also rids a failure of the lapse that was to come, but is owed nothing.
    assert good.rescued.turned.window.value > 0.8 > 0.2 > good.rescued.owed.random.value
    assert good.undone.owed.marked.value == good.rescued.owed.marked.value == 1
    assert (good.moments[0].turned, good.moments[0].tries, good.verdict) == (4, 4, "supported")

    steps = iter(np.random.default_rng(0).permutation([each.step for each in good.moments]))
    folder = marked(tmp_path / "shuffled", tmp_path / "e.h5", lambda _: [next(steps)])
    shuffled = verify(folder, Gate, at_the_gate, width=1)
    for side in (shuffled.undone, shuffled.rescued):
        assert side.owed.marked_minus_random.low < 0 < side.owed.marked_minus_random.high
        assert "not clearly more than to random steps" in side.says
    assert shuffled.verdict != "supported"


def test_a_change_in_chaos_is_not_owed_the_new_episode_that_it_plays(tmp_path):
    record(tmp_path / "e.h5", Chaos(), lambda _: 0, 40)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", lambda _: [3])
    found = verify(folder, Chaos, lambda _: 0, tries=2)
    for side in (found.undone, found.rescued):
        assert side.turned.random.low > 0.2
        assert side.owed.random.low < 0.1
        assert side.owed.marked.low < 0
    assert found.verdict != "supported"
    assert "the same change just after them" in found.method


def test_a_limit_spares_the_other_episodes_their_replays(tmp_path):
    folder, gates_seen = gates(tmp_path, 40), set()

    def policy(observation):
        gates_seen.add(observation[1])
        return at_the_gate(observation)

    found = verify(folder, Gate, policy, limit=1)
    assert found.undone.recorded + found.rescued.recorded == 40
    assert len(gates_seen) <= 3


def test_a_fixed_gate_is_found_by_the_fixed_window(tmp_path):
    found = verify(gates(tmp_path, 24, gate=7), Gate, at_the_gate, env_arguments={"gate": 7})
    owed = found.undone.owed
    assert (owed.window.value, owed.marked_minus_window.value) == (1, 0)
    assert set(owed.window_places) <= {6, -4}  # actions 6 to 8 of 12, from either end
    assert "not clearly more than to the best fixed window" in found.undone.says


def test_the_window_is_not_judged_on_the_episodes_that_chose_it(tmp_path):
    first, second = record(tmp_path / "e.h5", Gate(), at_the_gate, 2)
    assert after_the_gate(first) != after_the_gate(second)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", after_the_gate)
    found = verify(folder, Gate, at_the_gate, width=1, tries=8)
    chosen = {place % STEPS for place in found.undone.turned.window_places}
    assert chosen == {each.step - 1 for each in found.moments}
    assert (found.undone.turned.window.value, found.rescued) == (0, None)


class Counting:
    """It sees the gate only at the start, so it must follow the whole episode."""

    def reset(self):
        self.left = None

    def __call__(self, observation):
        self.left = observation[1] if self.left is None else self.left - 1
        return int(self.left == 0)


def test_a_policy_with_state_follows_the_replay_and_each_moment_is_tried(tmp_path):
    record(tmp_path / "e.h5", Gate(7), at_the_gate, 1)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", lambda _: [4, 8, 0, 12])
    found = verify(folder, lambda: Gate(7), Counting())
    results = [(each.step, each.rank, each.actions, each.turned) for each in found.moments]
    assert results == [(8, 1, (5, 7), 4), (4, 0, (1, 3), 0), (0, 2, (0, 2), 0)]
    assert (found.undone.turned.marked.value, found.undone.turned.window) == (0, None)
    assert not found.warnings


@pytest.mark.parametrize("has_moments", [True, False], ids=["moments", "top steps"])
def test_a_stride_and_unmarked_episodes(tmp_path, has_moments):
    folder = gates(tmp_path, 8, lambda each: [2] * (each.outcome == "success"), gate=4, stride=4)
    if not has_moments:
        (folder / "moments.csv").unlink()
    found = verify(folder, lambda: Gate(4), at_the_gate, limit=2)
    assert [(m.step, m.frame, m.actions, m.turned) for m in found.moments] == [
        (2, 8, (2, 7), 4)
    ] * 2
    assert found.rescued is None


def lake_values(env, policy, limit):
    """By step and cell, the policy's probability of the goal, and that after each action."""
    moves, goal = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for cell, action in np.ndindex(16, 4):
        for chance, reached, reward, ends in env.unwrapped.P[cell][action]:
            moves[cell, action, reached] += chance * (not ends)
            goal[cell, action] += chance * reward
    values = np.zeros((limit + 1, 16))
    for step in reversed(range(limit)):
        values[step] = (goal + moves @ values[step + 1])[range(16), policy]
    return values, lambda later: goal + moves @ later


@pytest.mark.parametrize(
    ("episodes", "tries"), [(6, 24), pytest.param(16, 200, marks=pytest.mark.slow)]
)
def test_frozen_lake_agrees_with_its_exact_values(tmp_path, episodes, tries):
    policy, limit = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0], 30
    make = partial(gym.make, "FrozenLake-v1", max_episode_steps=limit)
    played = record(tmp_path / "e.h5", make(), policy.__getitem__, episodes)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", lambda e: [len(e) - 2, len(e) // 2, 3])
    found = verify(folder, make, policy.__getitem__, width=2, tries=tries)
    values, before = lake_values(make(), policy, limit)

    def exact(episode, start):
        """The chances of a turn, with the two actions from `start` changed and after them."""
        cells, won = episode.observations.argmax(1), episode.outcome == 1
        second = before(values[start + 2])
        first = before((second.sum(1) - second[:, episode.actions[start + 1]]) / 3)[cells[start]]
        changed = (first.sum() - first[episode.actions[start]]) / 3
        after = won if start + 3 == len(episode) else values[start + 2, cells[start + 2]]
        return abs(won - changed), abs(won - after)

    chances = np.ravel([exact(played[int(m.episode)], m.actions[0]) for m in found.moments])
    shares = np.ravel([(m.turned, m.turned_after) for m in found.moments]) / tries
    variances = chances * (1 - chances) / tries
    print(len(chances), np.abs(shares - chances).mean(), (shares - chances).mean())
    assert np.square(shares - chances).sum() < 1.7 * variances.sum()
    assert abs((shares - chances).sum()) < 3 * np.sqrt(variances.sum())
    for side, outcome in ((found.undone, 1), (found.rescued, 0)):
        own = [each for each in played if each.outcome == outcome]
        anywhere = [np.mean([exact(e, n)[0] for n in range(len(e) - 2)]) for e in own]
        assert abs(side.turned.random.value - np.mean(anywhere)) < 1.5 / np.sqrt(tries * len(own))


def test_paired_intervals_cover_the_truth_and_never_lack_width():
    rng = np.random.default_rng(0)
    shared = rng.uniform(0, 0.8, (400, 10))
    leads = (rng.binomial(8, shared + 0.2) - rng.binomial(8, shared)) / 8
    assert np.mean([e.low < 0.2 < e.high for e in map(intervals.difference, leads)]) > 0.93
    assert intervals.difference([1, 1]).low < 0
    assert intervals.share([0] * 16).high == pytest.approx(0.1 + 1.96 * 0.3 / 20**0.5)


def test_what_counts_as_a_success():
    assert Success.among([1.0, 5.0, 9.0], None).wanted == 5
    assert Success.among([0.0, 0.0, 0.0, 1.0], None).wanted == 1
    assert Success.among([1.0, 5.0], "2.5").includes(2.5)
    assert not Success.among(["goal", "hole"], "goal").includes("hole")
    assert Success.among(["crash", "won"], None).wanted == "won"
    assert Success.among([0.0, 1.0], None, explained=0.0).includes(0.0)
    assert not Success.among([0.0, 1.0], None, explained=0.0).includes(1.0)
    assert Success.among([-200.0, -150.0], None, explained=-150.0).includes(-140.0)
    with pytest.raises(dsi.DsiError, match="one of the outcomes: goal, hole"):
        Success.among(["goal", "hole"], None)


class Weighted:
    """A random policy whose weight lies in no file. It counts its calls, and may be interrupted."""

    def __init__(self, weight, most_calls=None):
        self.weight, self.calls, self.most_calls = weight, 0, most_calls

    def __call__(self, observation):
        if (calls := self.calls + 1) == self.most_calls:
            raise KeyboardInterrupt
        self.calls = calls
        return int(np.random.random() < self.weight)  # noqa: NPY002


def test_an_interrupted_run_goes_on_but_not_with_other_weights(tmp_path):
    folder = gates(tmp_path, 8)
    whole = verify(folder, Gate, first := Weighted(0.9))
    assert "Unless it is random" in whole.warnings[0]
    for weight, is_resumed in ((0.9, True), (0.1, False)):
        with pytest.raises(KeyboardInterrupt):
            verify(folder, Gate, Weighted(weight, first.calls - 50))
        with (folder / ".verify.resume").open("a") as file:
            file.write('["changing act')
        assert verify(folder, Gate, again := Weighted(0.9)) == whole
        assert (again.calls < first.calls / 2) == is_resumed
    assert not list(folder.glob(".*"))


def explained(folder, source, **options):
    return dsi.explain(source, output=folder, method="last-steps", folds=2, **options)


def swings(path, seeds, gravity=10.0, **options):
    """Without rewards, so that only the observations show the gravity."""
    with dsi.RecordEpisodes(pendulum(gravity), path, outcome=side, **options) as env:
        for seed in seeds:
            env.reset(seed=seed)
            while not env.step(rests(None))[3]:
                pass


class Sided(gym.Wrapper):
    def step(self, action):
        observation, _, ended, cut, _ = super().step(action)
        return observation, 0.0, ended, cut, {"left": observation[1] > 0}


def pendulum(gravity=10.0):
    return Sided(gym.make("Pendulum-v1", max_episode_steps=6, g=gravity))


def rests(observation):
    return np.zeros(1, np.float32)


def side(total, info):
    return "no_fault" if info["left"] else "jammed"


def test_marks_are_verified_only_on_what_was_explained(tmp_path):
    swings(runs := tmp_path / "runs.h5", range(12))
    explained(out := tmp_path / "out", runs, success="no_fault", options={"stride": 2})
    (out / "moments.csv").write_text("episode,step\n0,1\n")
    again = partial(verify, out, pendulum, rests, outcome=side, tries=1)
    assert again().success == "no_fault"
    swings(runs, [12], append=True)
    assert again().moments
    swings(runs, range(12), gravity=10.5)
    with pytest.raises(dsi.DsiError, match=r"runs\.h5: has changed since it was explained"):
        again()
    swings(other := tmp_path / "other.h5", range(100, 112))
    with pytest.raises(dsi.DsiError, match="episode '0' has changed since it was explained"):
        again(episodes=other)
    assert again(episodes=tmp_path / "runs.earlier-1.h5").moments


def test_the_marks_cannot_change_while_they_are_verified(tmp_path):
    folder, attempts = gates(tmp_path, 8), []

    def explains_meanwhile(observation):
        if not attempts:
            with ThreadPoolExecutor() as other:
                attempts.append(other.submit(explained, folder, tmp_path / "e.h5").exception())
            (folder / "moments.csv").write_text("episode,step\n0,1\n")
        return 0

    with pytest.raises(dsi.DsiError, match="marks changed while they were verified"):
        verify(folder, Gate, explains_meanwhile, limit=1)
    assert "another run is writing it" in str(attempts[0])
    assert not (folder / "verify.json").exists()


class OldLuck(Gate):
    """Its last draw decides, and comes from a RandomState, as in dm_control."""

    def __init__(self):
        super().__init__()
        self.np_random = np.random.RandomState(0)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.np_random.seed(seed)
        self.now = self.gate = self.passed = 0
        return self.observed(), {}

    def step(self, action):
        {0: "an action must be a key"}.get(action)
        return *super().step(action)[:4], {"success": self.np_random.rand() < 0.5}


@pytest.mark.parametrize("reseed", [False, True])
def test_a_random_state_is_restored_and_renewed_and_an_action_may_lack_axes(tmp_path, reseed):
    played = record(tmp_path / "e.h5", OldLuck(), lambda _: 0, 8, reseed=reseed)
    assert len({each.seed for each in played}) == (8 if reseed else 2)
    folder = marked(tmp_path / "x", tmp_path / "e.h5", lambda _: [3])
    found = verify(folder, OldLuck, lambda _: np.array(0), tries=8)
    assert 0.3 < np.mean([each.turned for each in found.moments]) / 8 < 0.7


def test_the_command_uses_workers_and_neither_torch_nor_an_extra(tmp_path):
    folder = gates(tmp_path, 8)
    for name in ("torch", "scipy", "pandas", "yaml"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    names = "--env", "replayable:Gate", "--policy", "replayable:at_the_gate"
    path = f"{tmp_path}:{ROOT / 'src'}"
    done = run("dsi", "verify", folder, *names, "--workers", 2, cwd=ROOT / "tests", PYTHONPATH=path)
    assert done.returncode == 0, done.stderr
    assert "changing this turned the outcome in 8 of 8 tries" in done.stdout
    of_two = json.loads((folder / "verify.json").read_text())
    assert (of_two["format"], of_two["version"], len(of_two["moments"])) == ("dsi-verify", 1, 8)
    dsi.verify(folder, "replayable:Gate", "replayable:at_the_gate", workers=1)
    assert json.loads((folder / "verify.json").read_text()) == of_two


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("checks.json", "{}", "names no recordings.*--episodes"),
        ("checks.json", '{"sources": ["gone.h5"]}', "gone.h5: is no longer there"),
        ("moments.csv", "episode,step\n", "marks no moment"),
        ("moments.csv", "episode,step\n0,13", "has no step 13 of an episode '0'"),
        ("moments.csv", "episode;step\n0;1", "expected UTF-8 rows of episode,step"),
        ("scores.csv", "episode,step,score\n0,0,0\n0,1,1", "was the file recorded again"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, file, content, message):
    folder = gates(tmp_path, 1, lambda _: [1])
    (folder / file).write_text(content)
    with pytest.raises(dsi.DsiError, match=message):
        verify(folder, Gate, at_the_gate)
    assert len(list(folder.iterdir())) == 3


def test_the_users_mistakes_are_named(tmp_path):
    folder = gates(tmp_path, 2)
    before = (tmp_path / "e.h5").read_bytes()
    for env, policy, message in [
        (Gate, lambda seen: seen[2], r"episode '0'.*IndexError.*test_verify.py, line"),
        (Gate, Counting, "expected a function or an object"),
        (Gate(), at_the_gate, "a function that makes a new environment"),
        ("Gate-v0", at_the_gate, "write MODULE:Gate-v0"),
        (lambda: dsi.RecordEpisodes(Gate(), tmp_path / "e.h5"), at_the_gate, "without Record"),
    ]:
        with pytest.raises(dsi.DsiError, match=message):
            verify(folder, env, policy)
    assert (tmp_path / "e.h5").read_bytes() == before
