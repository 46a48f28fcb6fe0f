import numpy as np
import pytest

from dsi.pipeline.evaluation.attack import (
    Attacker,
    Played,
    Window,
    attacked_steps,
    best_window,
    measure_attack,
)

SCORES = np.array([8, 1, 7, 2, 3, 9])


@pytest.mark.parametrize(
    ("budget", "offset", "steps"),
    [
        (2, 0, {0, 2}),  # the last frame has no action
        (2, 2, {3, 0}),  # the first two frames have none two steps before them
        (30, 0, {0, 1, 2, 3, 4}),
    ],
)
def test_the_best_frames_that_have_an_action_are_attacked(budget, offset, steps):
    assert attacked_steps(SCORES, budget, offset, seed=0) == steps


def test_equal_scores_are_attacked_anywhere():
    assert set().union(*(attacked_steps(np.ones(11), 1, 0, seed) for seed in range(99))) == set(
        range(10)
    )


def test_the_change_is_paired_and_counts_losses_that_turn_into_wins():
    episodes = [Played(seed, 6, won=seed < 50) for seed in range(100)]

    def measure(winners):
        attacker = Attacker(lambda plans: [seed in winners for seed, _ in plans], offset=0)
        return measure_attack(episodes, attacker.wins(episodes, [SCORES] * 100, 5), budget=5)

    assert measure(range(50))["change_5"] == (0, 0, 0)
    values = {name: estimate.value for name, estimate in measure(range(20, 55)).items()}
    assert values == {"wins": 50, "win_rate": 50, "change_5": -15, "wins_lost_5": 40}


def test_a_window_past_the_edge_slides_back_in():
    assert Window(-2).scores(10).argmax() == 8
    assert attacked_steps(Window(-50).scores(10), 3, 0, seed=0) == {0, 1, 2}


@pytest.mark.parametrize("weak_step", [13, -37])
def test_the_best_window_covers_a_planted_weak_step(weak_step):
    def replay(plans):  # here an episode's seed is its length
        return [weak_step % length not in steps for length, steps in plans]

    attacker = Attacker(replay, offset=0)
    lengths = np.random.default_rng(0).integers(60, 200, 32).tolist()
    window = best_window(attacker, [Played(each, each, True) for each in lengths], budget=5)
    assert not attacker.wins(
        [Played(n, n, True) for n in (70, 170)], map(window.scores, (70, 170)), 5
    ).any()
