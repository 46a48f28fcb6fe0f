"""What `rewind` measures, where the truth is known; and the ways back to a step."""

import csv
import json
import mmap
import os
import random
import threading
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commands import command
from replayable import STEPS, Gate, Lapsing, Worn, after_the_gate, at_the_gate, record, record_gates

import dsi
from benchmarks.exact import TASKS
from dsi.simulating import plays, reproduction
from dsi.simulating.rewinding.curves import search

rewind = partial(dsi.rewind, workers=1)


def searched(curve, seed=0, budget=500):
    rng, curve = np.random.default_rng(seed), np.array([*curve, 0])
    return search(lambda at: rng.random(len(at)) < curve[at], len(curve) - 1, budget, True, rng)


@pytest.mark.parametrize(
    ("curve", "kind", "step"),
    [
        ([0.8] * 17 + [0] * 13, "step", 17),
        ([0.7] * 30, "step", 30),
        ([0.9] + [0] * 29, "step", 1),
        ([0.9], "step", 1),
        ([0.8] * 5 + [0.1] * 8 + [0.8] * 9 + [0] * 8, "step", 22),
        ([0.1] * 10 + [0.7] * 10 + [0] * 10, "step", 20),
        (np.linspace(0.9, 0, 20), "gradual", None),
        ([0.03] * 30, "start", None),
    ],
    ids=["drop", "end", "first", "one action", "recovery", "rise", "slope", "hopeless"],
)
def test_a_planted_curve_gets_its_kind(curve, kind, step):
    assert searched(curve)[0][:2] == (kind, step)


def test_a_drop_over_a_few_steps_of_many_is_clear_and_too_few_rollouts_settle_nothing():
    loss, _ = searched(np.interp(range(150), [60, 64], [0.9, 0]))
    assert loss.kind == "step"
    assert 55 < loss.first <= 61 < 63 <= loss.last < 70
    assert searched([0.8] * 40 + [0] * 40, budget=16)[0][:2] == ("unclear", None)


def test_frozen_lake_agrees_with_its_exact_values(tmp_path):
    task = TASKS["FrozenLake"]
    played = record(tmp_path / "e.h5", task.make(), task.policy(0), 30)
    found = rewind(tmp_path / "e.h5", task.make, task.policy(0), rollouts=100, limit=5)
    assert found.counts["step"] >= 2
    covered = []
    for failure in found.failures:
        exact = task.along(played[int(failure.episode)].observations).probability
        exact[-1] = 0
        covered += [*(failure.curve.low <= exact) & (exact <= failure.curve.high)]
        if failure.kind == "step":
            assert failure.first <= np.diff(exact).argmin() < failure.last
            assert failure.cause == "luck"  # the policy has no choice
    assert np.mean(covered) > 0.9


class Slippery(Gate):
    """The right action passes the gate only with the probability `grip`."""

    def __init__(self, grip):
        super().__init__(7)
        self.grip = grip

    def step(self, action):
        return super().step(action * (self.np_random.random() < self.grip))


def test_a_bad_action_is_told_from_bad_luck(tmp_path):
    make = partial(Slippery, 0.8)
    played = record(tmp_path / "e.h5", make(), Lapsing(), 24)
    found = rewind(tmp_path / "e.h5", make, Lapsing(), rollouts=80)
    clear = [each for each in found.failures if each.kind == "step"]
    assert {each.cause for each in clear} == {"action", "luck"}
    for failure in clear:
        was_right = played[int(failure.episode)].actions[7] == 1
        assert (failure.step, failure.cause) == (8, "luck" if was_right else "action")


def test_a_rescuer_shows_the_last_moment_and_a_deterministic_policy_gets_noise(tmp_path):
    (played,) = record(tmp_path / "e.h5", Gate(), lambda _: 0, 1)
    alone = rewind(tmp_path / "e.h5", Gate, lambda _: 0)
    assert (alone.counts["start"], alone.options["noise"]) == (1, 0.05)
    assert "both deterministic" in alone.warnings[0]
    helped = rewind(tmp_path / "e.h5", Gate, lambda _: 0, rescuer=at_the_gate)
    assert [helped.failures[0].step] == after_the_gate(played)
    assert (helped.options["noise"], helped.warnings) == (0, [])


class Edge(Gate):
    """At the gate, any push to the right wins."""

    action_space = gym.spaces.Box(-1, 1, (1,))

    def step(self, action):
        return super().step(int(action[0] > 0))


def test_noise_finds_where_a_deterministic_policy_was_unlucky(tmp_path):
    record(tmp_path / "e.h5", Edge(5), still := lambda _: np.zeros(1, np.float32), 1)
    (failure,) = rewind(tmp_path / "e.h5", lambda: Edge(5), still).failures
    assert (failure.step, failure.cause) == (6, "action")
    assert failure.before.low < 0.5 < failure.before.high


def test_no_success_need_be_recorded(tmp_path):
    def stood(total, info):
        return "stood" if info["truncated"] else "toppled"

    make = partial(gym.make, "CartPole-v1", max_episode_steps=200)
    record(tmp_path / "e.h5", make(), lambda _: 0, 1, outcome=stood)
    again = partial(rewind, tmp_path / "e.h5", make, lambda _: 0, outcome=stood, rollouts=24)
    with pytest.raises(dsi.DsiError, match="name it as --success, even if no episode had it"):
        again()
    with pytest.raises(dsi.DsiError, match="one of the outcomes: toppled"):
        again(success="topled")
    found = again(success="stood", rescuer=lambda seen: int(seen[2] + 0.5 * seen[3] > 0))
    assert found.failures[0].curve.successes.sum() > 0
    record(tmp_path / "e.h5", gym.make("FrozenLake-v1"), lambda _: 0, 1)
    assert "any higher one" in rewind(tmp_path / "e.h5", "FrozenLake-v1", lambda _: 0).warnings[0]


class Slow(Gate):
    """It cannot be pickled, and counts its resets in this process."""

    resets = 0

    def __init__(self):
        super().__init__(7)
        self.handle = threading.Lock()

    def reset(self, *, seed=None, options=None):
        Slow.resets += 1
        return super().reset(seed=seed)


class Shared(Gate):
    """A copy shares its state with the original, as a client does with its server."""

    passed = property(lambda _: Shared.state[0], lambda _, x: Shared.state.__setitem__(0, x))
    now = property(lambda _: Shared.state[1], lambda _, x: Shared.state.__setitem__(1, x))
    state = memoryview(mmap.mmap(-1, 8)).cast("i")


def test_copies_forks_and_replays_measure_the_same(tmp_path, monkeypatch):
    record_gates(tmp_path / "e.h5", 6, gate=7)

    def curve_of(make, fork_seconds):
        for module in (plays, reproduction):
            monkeypatch.setattr(module, "fork_seconds", lambda: fork_seconds)
        Slow.resets = 0
        found = rewind(tmp_path / "e.h5", make, Lapsing(), limit=1, rollouts=24)
        return found.failures[0].curve.successes.tolist()

    copied = curve_of(lambda: Gate(7), 9)
    assert sum(copied) > 0
    assert (curve_of(Slow, 9), Slow.resets > 16) == (copied, True)
    assert (curve_of(Slow, 0), Slow.resets < 16) == (copied, True)
    assert curve_of(lambda: Shared(7), 0) == copied


class Emulated(Gate):
    """Its gate comes from a generator that only a seed reaches."""

    def __init__(self):
        super().__init__()
        self.emulator = random.Random()

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.emulator = random.Random(seed)
        self.fixed_gate, self.colour = self.emulator.randrange(1, STEPS), self.emulator.random()
        return super().reset(seed=seed)

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, self.colour, *rest


@pytest.mark.parametrize(("make", "workers"), [(Emulated, 1), (Worn, 2)])
def test_state_that_outlasts_a_reset_is_replayed_in_order(tmp_path, make, workers):
    played = record(tmp_path / "e.h5", make(), Lapsing(), 8)
    found = rewind(
        tmp_path / "e.h5", make, at_the_gate, limit=2, seed=1, rollouts=60, workers=workers
    )
    for failure in found.failures:
        assert [failure.step] == after_the_gate(played[int(failure.episode)])


def normalised():
    return gym.wrappers.NormalizeObservation(gym.make("CartPole-v1"))


class EpisodicLifeEnv(Worn):
    """Stands in for that of Stable-Baselines3."""


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Worn, "keeps state between episodes. Nor does it replay after the episodes before it"),
        (normalised, "NormalizeObservation keeps running statistics"),
        (EpisodicLifeEnv, "AtariWrapper adds, goes on with the game after a lost life"),
        (Emulated, "randomness that np_random does not hold.*reseed=True"),
    ],
)
def test_a_refusal_names_the_state_that_lasts(tmp_path, make, cause):
    played = record(tmp_path / "e.h5", make(), lambda seen: int(seen[0] == 0), 4)
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        provenance = store.provenance
    dsi.write_episodes(tmp_path / "gap.h5", played[1:], provenance)
    with pytest.raises(dsi.DsiError, match=cause) as refusal:
        rewind(tmp_path / "gap.h5", make, lambda _: 1)
    assert "draw from np_random" not in str(refusal.value)


class Interrupted(Lapsing):
    def __init__(self, most_calls=None, is_other=False):
        super().__init__()
        self.calls, self.most_calls, self.is_other = 0, most_calls, is_other

    def __call__(self, observation):
        self.calls += 1
        if self.calls == self.most_calls:
            raise KeyboardInterrupt
        return super().__call__(observation) or (self.is_other and self.rng.random() < 0.2)


def test_an_interrupted_run_goes_on_but_not_with_another_policy(tmp_path):
    record_gates(tmp_path / "e.h5", 8)
    run = partial(rewind, tmp_path / "e.h5", Gate, output=tmp_path / "r", rollouts=100)
    whole = run(first := Interrupted())
    for is_other in (False, True):
        with pytest.raises(KeyboardInterrupt):
            run(Interrupted(first.calls * 3 // 4, is_other))
        assert run(again := Interrupted()) == whole
        assert (again.calls == first.calls) == is_other
    assert not list(tmp_path.rglob(".*"))


def test_the_command_writes_a_folder_that_can_move_and_spares_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    played = record_gates("e.h5", 4)
    names = "--env", "replayable:Gate", "--policy", "replayable:at_the_gate"
    words = "rewind", "e.h5", *names, "--workers", 1
    for _ in range(2):
        command(*words, "-o", "out")
    rows = csv.DictReader(Path("out/rewind.csv").read_text().splitlines())
    assert {row["episode"]: [int(row["step"])] for row in rows} == {
        each.name: after_the_gate(each) for each in played if each.outcome == "failure"
    }
    summary = json.loads(Path("out/rewind.json").read_text())
    assert (summary["format"], summary["version"]) == ("dsi-rewind", 1)
    assert not any(tmp_path.name in each.read_text() for each in Path("out").iterdir())
    Path("out/curves.csv").write_text("mine")
    with pytest.raises(dsi.DsiError, match=r"curves\.csv: exists and is not a dsi"):
        command(*words, "-o", "out")
    with pytest.raises(dsi.DsiError, match="--success must name"):
        command(*words, "-o", "new", "--success", "won")
    assert sorted(each.name for each in Path().iterdir()) == ["e.h5", "out"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo_walker", "ppo_lander", "a2c_lander"])
def test_the_zoos_agents_run_as_they_are(tmp_path, monkeypatch, name):
    pytest.importorskip("Box2D")
    if not (folder := os.environ.get("DSI_ZOO")):
        pytest.skip("set DSI_ZOO to a folder whose zoo.py has the agents of rl-trained-agents")
    monkeypatch.syspath_prepend(folder)
    zoo = pytest.importorskip("zoo")
    make, outcome = {
        "ppo_walker": (partial(gym.make, "BipedalWalker-v3"), zoo.walked),
        "ppo_lander": (zoo.windy_lander, zoo.landed),
        "a2c_lander": (partial(gym.make, "LunarLander-v3"), zoo.landed),
    }[name]
    record(tmp_path / "e.h5", make(), getattr(zoo, name), 12, outcome=outcome)
    options = {"outcome": outcome, "limit": 1, "rollouts": 24, "videos": 0}
    found = rewind(tmp_path / "e.h5", make, getattr(zoo, name), output=tmp_path, **options)
    assert found.failures[0].curve.rollouts.sum() >= 16
    assert bool(found.options["noise"]) == (name == "ppo_walker")
    assert not any("repeats" in each for each in found.warnings)
