"""A discounted value, and the rewards that it shapes."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest

import dsi
from dsi.pipeline.agents.potentials import potential_of

DISCOUNT, CELLS = 0.9, 6
LEFT, RIGHT = range(2)


class Corridor(gym.Env):
    """The left end pays 0.7 and the right end 1, so the best way depends on the cell."""

    observation_space, action_space = gym.spaces.Discrete(CELLS + 2), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = options["cell"] if options else int(self.np_random.integers(1, CELLS + 1))
        return self.cell, {}

    def step(self, action):
        self.cell += 1 if action == RIGHT else -1
        reward = {0: 0.7, CELLS + 1: 1.0}.get(self.cell, 0.0)
        return self.cell, reward, bool(reward), False, {}


def exact_values(env):
    """Q for each inner cell and action, by value iteration on what `env` really pays."""
    moves, values = {}, np.zeros((CELLS + 2, 2))
    for cell, action in product(range(1, CELLS + 1), range(2)):
        env.reset(options={"cell": cell})
        moves[cell, action] = env.step(action)[:3]
    for _, (move, (after, reward, ended)) in product(range(300), moves.items()):
        values[move] = reward + (0 if ended else DISCOUNT * values[after].max())
    return values[1:-1]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Of a policy that always goes one way, and wins only on the right."""
    path = tmp_path_factory.mktemp("shaping") / "corridor.h5"
    with dsi.RecordEpisodes(Corridor(), path, outcome=lambda total, _: total == 1) as env:
        for cell, action, _ in product(range(1, CELLS + 1), range(2), range(40)):
            env.reset(options={"cell": cell})
            while not env.step(action)[2]:
                pass
    return path


@pytest.fixture(scope="module")
def model(recordings):
    return dsi.fit(recordings, settings={"discount": DISCOUNT})


def test_the_value_is_each_states_mean_discounted_outcome(model):
    # Of the 7 kinds of episode that pass cell c, c go right, and end 7 - c steps later.
    expected = [0, *(cell / 7 * DISCOUNT ** (7 - cell) for cell in range(1, 7)), 1]
    assert model.score(np.eye(8)).prediction == pytest.approx(expected, abs=0.05)


def test_a_return_pays_its_excess_over_the_lowest():
    steps = np.eye(9)
    episodes = [dsi.Episode(steps[n % 3 :: 3], -200.0 + 40 * (n % 3)) for n in range(300)]
    model = dsi.fit(episodes, settings={"discount": 0.5})
    assert model.score(steps).prediction == pytest.approx([0, 10, 20, 0, 20, 40, 0, 40, 80], abs=3)


@pytest.mark.parametrize("scale", [1, 20, -20])
def test_even_a_misleading_potential_leaves_the_best_policy_as_it_is(model, scale, tmp_path):
    model.save(tmp_path / "value")
    plain = exact_values(Corridor())
    shaped = exact_values(dsi.ShapeRewards(Corridor(), tmp_path / "value", scale=scale))
    assert shaped.argmax(1).tolist() == plain.argmax(1).tolist() == [LEFT] + [RIGHT] * 5
    potential = scale * model.score(np.eye(8)).prediction[1:-1, None]
    assert shaped == pytest.approx(plain - potential, abs=1e-4)


def test_a_time_limit_keeps_the_potential_and_the_learners_discount_counts(model):
    env = dsi.ShapeRewards(gym.wrappers.TimeLimit(Corridor(), 1), model, discount=0.5)
    env.reset(options={"cell": 3})
    _, reward, _, truncated, _ = env.step(RIGHT)
    values = model.score(np.eye(8)).prediction
    assert (reward, truncated) == (pytest.approx(0.5 * values[4] - values[3], abs=1e-6), True)


def test_the_controls_have_the_values_without_their_meaning(model, recordings):
    states = np.eye(8, dtype=np.float32)
    with dsi.EpisodeStore(recordings) as store:
        learned, shuffled, timed = (
            potential_of(model, store, each) for each in ("default", "shuffled", "time")
        )
    values = [learned(each, 0) for each in states]
    assert values == sorted(values)
    mixed = [shuffled(each, 0) for each in states]
    assert mixed != sorted(mixed)
    assert mixed == [shuffled(each, 5) for each in states]
    assert np.abs(np.subtract.outer(mixed, values)).min(1) == pytest.approx(0, abs=1e-6)
    assert [timed(each, 0) for each in states] == pytest.approx([np.mean(values[1:-1])] * 8)


class Glow(Corridor):
    """The cell shows as a depth, in floats."""

    observation_space = gym.spaces.Box(0, 9, (32, 32))

    def reset(self, **given):
        return np.full((32, 32), 0.5 + super().reset(**given)[0], np.float32), {}

    def step(self, action):
        cell, *rest = super().step(action)
        return np.full((32, 32), 0.5 + cell, np.float32), *rest


def test_frames_of_floats_are_read_live_as_they_were_recorded(tmp_path):
    with dsi.RecordEpisodes(Glow(), tmp_path / "e.h5") as env:
        for cell, action in product(range(1, CELLS + 1), range(2)):
            env.reset(options={"cell": cell})
            while not env.step(action)[2]:
                pass
    model = dsi.fit(tmp_path / "e.h5", settings={"discount": DISCOUNT, "epochs": 1})
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert store.provenance["ranges"] == {"observations": [0.5, 7.5]}
        first, second = model.score(store[1].observations).prediction[:2]
    (shaped := dsi.ShapeRewards(Glow(), model)).reset(options={"cell": 1})
    assert shaped.step(RIGHT)[1] == pytest.approx(DISCOUNT * second - first, abs=1e-5)


def test_what_cannot_shape_is_refused(model, recordings):
    with pytest.raises(dsi.DsiError, match="has no discount; fit it with --set discount"):
        dsi.ShapeRewards(Corridor(), dsi.fit(recordings, "random"))
    with pytest.raises(dsi.DsiError, match=r"shape \(4,\), but the model was fitted on \(8,\)"):
        dsi.ShapeRewards(gym.make("CartPole-v1"), model).reset()
    with pytest.raises(dsi.DsiError, match="name the success with --success"):
        dsi.fit([np.eye(3)] * 4, outcomes=list("abab"), settings={"discount": 0.9})
    with pytest.raises(dsi.DsiError, match="fit that with `dsi fit`"):
        dsi.explain(recordings, settings={"discount": 0.9})
