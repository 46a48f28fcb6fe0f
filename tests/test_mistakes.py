"""The tasks in which a policy errs by itself, and their truth."""

import numpy as np
import pytest

from dsi.pipeline.tasks.mistakes import Mistakes
from dsi.pipeline.tasks.mistakes.lanes import Lanes
from dsi.pipeline.tasks.mistakes.world import clear_drop, probabilities_of_success
from dsi.pipeline.tasks.stuck import Stuck


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([0.8, 0.8, 0.1, 0.1, 0.1, 0], [2]),
        ([0.8, 0.4, 0.4, 0.4, 0, 0, 0], []),  # two rivals
        ([0.2, 0.2, 0, 0, 0], []),  # too small
        ([0.8, 0.8, 0.8, 0], []),  # the ending itself
    ],
)
def test_only_one_large_drop_before_the_ending_is_a_cause(values, steps):
    assert np.flatnonzero(clear_drop(np.array(values), tolerance=1)).tolist() == steps


def test_rollouts_know_that_a_car_between_the_rails_keeps_its_lane():
    rng = np.random.default_rng(0)
    road = Lanes(rng)
    states = np.array([[road.rails, road.blocked], [road.rails, (road.blocked + 1) % 3], [0, 0]])
    lost, saved, at_the_start = probabilities_of_success(road, states, rng)
    assert (lost, saved) == (0, 1)
    assert 0.55 < at_the_start < 0.9


@pytest.mark.parametrize(
    "task",
    [
        *(Mistakes(world=x) for x in ("stack", "keys", "sokoban", "courier", "ladle", "lanes")),
        *(Stuck(simulator=x) for x in ("breakout", "double-pendulum")),
    ],
    ids=lambda task: task.origin()["task"],
)
def test_episodes_follow_from_their_seed_and_only_failures_have_a_cause(task):
    if task.origin()["task"] == "double-pendulum":
        pytest.importorskip("imageio")  # Gymnasium's MuJoCo tasks import it
    episodes = [each for [each] in task.play(range(12))]
    [[again]] = task.play([5])
    assert np.array_equal(again.observations, episodes[5].observations)
    assert {each.outcome for each in episodes} == {"success", "failure"}
    assert {each.outcome for each in episodes if each.truth["cause"].any()} == {"failure"}
