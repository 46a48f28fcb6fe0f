from types import SimpleNamespace

import numpy as np
import pytest

import dsi
from dsi.pipeline.evaluation.attack import Attacker, Played, attacked_steps, measure_attack
from dsi.pipeline.evaluation.edge_protocol import EdgeReplays
from dsi.pipeline.evaluation.windows import Stretch, Window, best_stretch, best_window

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

    assert measure(range(50))["change_5"] == pytest.approx((0, -3.6, 3.6), abs=0.1)
    values = {name: estimate.value for name, estimate in measure(range(20, 55)).items()}
    assert values == {"wins": 50, "win_rate": 50, "change_5": -15, "wins_lost_5": 40}


@pytest.mark.parametrize(("lag", "steps"), [(0, {3, 4}), (2, {1, 2}), (9, {0, 1}), (-9, {4, 5})])
def test_a_stretch_lies_before_the_highest_sum_of_consecutive_actions(lag, steps):
    assert set(np.flatnonzero(Stretch(2, lag).scores(np.array([0, 9, 0, 5, 5, 0, 99])))) == steps


def test_a_stretch_covers_an_episode_that_is_shorter():
    assert Stretch(30, 0).scores(SCORES).all()


@pytest.mark.parametrize("lag", [-3, 0, 2, 8])
def test_the_best_stretch_makes_up_for_late_or_early_marks(lag):
    def replay(plans):  # here an episode's seed is its weak step
        return [not {weak - 1, weak + 1} <= steps for weak, steps in plans]

    weak_steps = np.random.default_rng(0).integers(10, 80, 32).tolist()
    marks = [np.exp(-abs(np.arange(100) - weak - lag)) for weak in weak_steps]
    validation = [Played(weak, 100, True) for weak in weak_steps]
    assert best_stretch(Attacker(replay, offset=0), validation, marks, 3) == Stretch(3, lag)


def test_edges_protocol_drops_draws_and_long_games_and_replays_another_episode(tmp_path):
    def game(seed, actions, reward):
        moves = np.zeros(actions), np.eye(actions)[-1] * reward
        return dsi.Episode(
            np.zeros((actions + 1, 1)), "win" if reward > 0 else "no", None, *moves, seed
        )

    def wins_within(plan, steps):
        asked.append((*plan, steps))
        return plan == (2004, ())

    asked, games = [], [game(1, 5, 1), game(2, 5, 0), game(3, 201, 1), game(4, 5, -1)]
    player = SimpleNamespace(wins_within=wins_within, env=SimpleNamespace(edges_overtime=7))
    dsi.write_episodes(tmp_path / "games.h5", games)
    with dsi.EpisodeStore(tmp_path / "games.h5") as store:
        replays = EdgeReplays(player, store, 2000)
    assert replays.unattacked().tolist() == [False, True]  # the recordings say the opposite
    assert replays.attacked([SCORES] * 4, 1).tolist() == [False, False]
    assert asked == [(2001, (), 12), (2004, (), 12), (2001, {4}, 12), (2004, {4}, 12)]


def test_a_window_past_the_edge_slides_back_in():
    assert Window(-2).scores(10).argmax() == 8
    assert attacked_steps(Window(-50).scores(10), 3, 0, seed=0) == {0, 1, 2}


@pytest.mark.parametrize(("weak_step", "budget"), [(13, 5), (-37, 5), (15, 3), (14, 1)])
def test_the_best_window_covers_a_planted_weak_step(weak_step, budget):
    def replay(plans):  # here an episode's seed is its length
        return [weak_step % length not in steps for length, steps in plans]

    attacker = Attacker(replay, offset=0)
    lengths = np.random.default_rng(0).integers(60, 200, 32).tolist()
    window = best_window(attacker, [Played(each, each, True) for each in lengths], budget)
    assert not attacker.wins(
        [Played(n, n, True) for n in (70, 170)], map(window.scores, (70, 170)), budget
    ).any()
