"""The yardstick is fair, and its measures are right."""

import json

import numpy as np
import pytest

from dsi.pipeline.evaluation.attack import Played, rank_correlation, undone_by_bursts
from dsi.pipeline.evaluation.causes import among_the_top, hit_rate
from dsi.pipeline.evaluation.metrics import RunName, at_the_best_epoch, read_metrics
from dsi.pipeline.stages.measures import measure_margin
from dsi.pipeline.statistics import Estimate
from dsi.pipeline.tasks.gridworld.walk import Walk, clumsy, optimal
from dsi.pipeline.tasks.planted import ENDING, planted_episode


def planted(problem, form="vectors", count=600):
    return [planted_episode(problem, form, seed, "") for seed in range(count)]


@pytest.mark.parametrize("form", ["vectors", "video"])
def test_the_ending_shows_the_outcome_but_lengths_and_loud_steps_do_not(form):
    episodes = planted("single", form)
    won = np.array([each.outcome == "success" for each in episodes])
    assert abs(np.corrcoef(won, list(map(len, episodes)))[0, 1]) < 0.12
    last = np.array([each.observations[-1].flatten() for each in episodes], float)
    shown = (last - last.mean(0)) @ (last[won].mean(0) - last[~won].mean(0)) > 0
    assert np.mean(shown == won) > 0.99
    bodies = [each.observations[:-ENDING].reshape(len(each) - ENDING, -1) for each in episodes]
    loudness = [np.square(body - np.median(body, 0)).sum(1) for body in bodies]
    assert hit_rate(loudness, [each.truth["cause"][:-ENDING] for each in episodes], 0).value < 5


def test_a_success_needs_both_events_and_a_failure_is_the_bad_ones_fault():
    causes = {"success": set(), "failure": set()}
    for each in planted("pair"):
        causes[each.outcome].add(each.truth["cause"].sum())
    assert causes == {"success": {2}, "failure": {1, 2}}


def test_rare_failures_are_rare_and_alone_have_a_cause():
    episodes = planted("rare")
    failed = [each.outcome == "failure" for each in episodes]
    assert 0.03 < np.mean(failed) < 0.08
    assert failed == [each.truth["cause"].any() for each in episodes]


def test_a_matched_failure_is_its_success_but_for_one_mistake():
    for seed in range(20):
        walks = Walk(seed), Walk(seed)
        for policy, walk in zip((optimal, clumsy), walks, strict=True):
            policy(walk, np.random.default_rng(seed))
        assert [walk.succeeded for walk in walks] == [True, False]
        success, failure = (walk.episode("either") for walk in walks)
        assert len(success) == len(failure)
        assert not success.truth["cause"].any()
        differing = (success.observations != failure.observations).any((1, 2, 3))
        assert np.flatnonzero(failure.truth["cause"]).tolist() == [differing.argmax()]


def test_the_hit_rate_shares_out_ties():
    cause = np.arange(8) == 2
    scores = [np.eye(8)[3], np.eye(8)[4], np.ones(8)]
    assert hit_rate(scores, [cause] * 3, 1).value == pytest.approx(100 * (1 + 0 + 3 / 8) / 3)


def test_criticality_finds_a_planted_weak_step_and_ranks_scores_by_it():
    def replay(plans):
        return [10 not in steps for _, steps in plans]

    trials = undone_by_bursts(replay, Played(0, 25, won=True), stride=2)
    assert [step for step, lost in trials.items() if lost] == [8, 10]
    right = np.exp(-abs(np.arange(25) - 12.0))
    # Three stretches with drops 0, 0.5, 0: ranks (1.5, 3, 1.5) against (1, 3, 2) or (2, 3, 1).
    for scores, expected in ((right, 100 * 0.75**0.5), (-right, -100 * 0.75**0.5), (0 * right, 0)):
        assert rank_correlation([(scores, trials)]).value == pytest.approx(expected)
    assert rank_correlation([(right, dict.fromkeys(trials, False))]) is None


def test_the_margin_is_paired(tmp_path):
    files = tmp_path / "own", tmp_path / "rival"
    for file, wins in zip(files, (30, 40), strict=True):
        file.write_text(
            json.dumps({b: [n < won for n in range(100)] for b, won in {0: 50, 3: wins}.items()})
        )
    run = RunName(experiment="e", task="t", method="m", variant="v", seed=0)
    measure_margin(run, files[0], files[1:], tmp_path / "out")
    found = read_metrics(tmp_path / "out")
    assert found["margin_3"] == pytest.approx((-10, -16, -5), abs=1)
    assert found["lead_3"].value == 20


def test_a_key_is_marked_by_one_of_as_many_top_steps_as_there_are_events():
    key, events = np.arange(9) == 6, np.isin(np.arange(9), [1, 6])
    scores = [np.array([0, 9, 0, 0, 0, second, 0, 0, 2]) for second in (3, 1)]
    assert among_the_top(scores, [events] * 2, [key] * 2).value == 50


def test_the_papers_best_epoch_is_chosen_on_validation_episodes():
    validation, test = ([{"f1": Estimate(f1)} for f1 in x] for x in ([70, 80, 75], [90, 60, 95]))
    best = at_the_best_epoch(validation, test)
    assert {key: each.value for key, each in best.items()} == {"f1": 60, "epoch": 2, "last_f1": 95}
