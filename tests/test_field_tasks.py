"""CartPole, Lander, FrozenLake and Fetch: their marked causes are causes."""

import numpy as np
import pytest
from programs import ROOT

from dsi.pipeline.experiments.config import load_config
from dsi.pipeline.experiments.plan import Plan
from dsi.pipeline.tasks.field import frozenlake
from dsi.pipeline.tasks.gym.player import rollout

SETUPS = Plan(load_config({"preset": "quick", "results": "."}, ROOT / "workflow/presets")).setups


@pytest.mark.parametrize(("name", "simulator"), [("cartpole", "gymnasium"), ("lander", "Box2D")])
def test_a_failure_is_won_without_its_marked_disturbance_and_lost_with_it(name, simulator):
    pytest.importorskip(simulator)
    task = SETUPS[name].task
    player, episodes = task.player(), [each for (each,) in task.play(range(16))]
    marked = [each for each in episodes if each.truth["cause"].any()]
    assert {each.outcome for each in marked} == {"failure"}
    assert "success" in {each.outcome for each in episodes}
    for episode in marked:
        (shows,) = np.flatnonzero(episode.truth["cause"])
        without, with_it = (
            rollout(player.env, player.policy, (episode.seed, ()), np.array, {"calm_from": step})
            for step in (shows - 1, shows)
        )
        assert (without.info["is_success"], with_it.info["is_success"]) == (True, False)
        same = np.equal(without.observations[: shows + 1], episode.observations[: shows + 1])
        assert same.all(1).tolist() == [True] * shows + [False]


def test_the_lakes_exact_probability_of_success_is_the_share_of_successes():
    episodes = [each for (each,) in SETUPS["frozenlake"].task.play(range(300))]
    won, exact = (
        [each.outcome == "success" for each in episodes],
        frozenlake.probabilities_of_success(),
    )
    assert np.mean(won) == pytest.approx(exact[0, 0], abs=0.07)
    assert [not each.truth["cause"].any() for each in episodes] == won
    assert (
        np.mean([each.truth["cause"][-1] for each in episodes if each.outcome == "failure"]) > 0.5
    )


@pytest.mark.slow
def test_fetch_fails_by_its_faults_and_not_by_its_decoys():
    pytest.importorskip("gymnasium_robotics")
    player, failed = SETUPS["fetch"].task.player(), {}
    for episode in player.episodes((seed, ()) for seed in range(50)):
        failed.setdefault(player.env._fault, []).append(episode.outcome == "failure")
    assert np.mean(failed.pop("none")) < 0.1
    assert len(failed) == 3
    assert min(map(np.mean, failed.values())) > 0.5
