"""The verdict on data whose truth is known. `python -m benchmarks.field` tries many more runs."""

from dataclasses import replace

import numpy as np
import pytest
from easy_problems import cliff_walks

import dsi
from benchmarks.field import traps
from benchmarks.field.synthetic import sensors


def test_a_planted_cause_is_supported_and_found():
    episodes = traps.planted(0)
    found = dsi.explain(episodes, folds=3)
    assert found.verdict == "supported"
    tops = [found.scores[each.name].score.argmax() for each in episodes]
    causes = [each.truth["cause"].argmax() for each in episodes]
    assert np.mean(abs(np.subtract(tops, causes)) <= 1) > 0.7  # chance is 10%


def test_marks_at_one_distance_from_the_end_are_never_supported():
    found = dsi.explain(list(cliff_walks(80, seed=0)), folds=2)
    check = found.checks["not_at_a_fixed_place"]
    assert (found.verdict, check.passed) == ("doubtful", False)
    assert check.value > 90
    assert "1 step(s) before the end" in check.says
    assert "dsi rewind" in check.says


def test_a_start_that_tells_the_outcome_is_a_finding_with_its_signals():
    rng, episodes = np.random.default_rng(0), []
    for _ in range(80):
        signals, wind = rng.normal(size=(20, 3)), rng.normal(0, 10)
        signals[:, 1] += wind
        names = {"observations": ["height", "wind", "fuel"]}
        episodes.append(dsi.Episode(signals, abs(wind) < 7, signal_names=names))
    check = dsi.explain(episodes, folds=2).checks["same_at_the_start"]
    assert not check.passed
    assert "by wind, so" in check.says


def test_without_evidence_no_catches_of_the_alarm_are_printed():
    found = dsi.explain(traps.shuffled(0), folds=2, settings={"epochs": 10})
    assert (found.verdict, found.alarm.caught) == ("no-evidence", None)
    assert "catches" not in str(found)


def same_ending_for_all(seed):
    """Short episodes fail, and every episode ends in the same way."""
    episodes = list(cliff_walks(120, seed))
    for each in episodes[::2]:
        each.observations[-2:, 0] -= 8
    return episodes


@pytest.mark.parametrize(
    ("make", "verdicts", "failing"),
    [
        (traps.shuffled, ["no-evidence"], "beats_chance"),
        (traps.length_alone, ["doubtful", "no-evidence"], "beats_length"),
        (same_ending_for_all, ["doubtful"], "beats_length"),
        (traps.background, ["doubtful", "no-evidence"], "same_at_the_start"),
        (traps.days, ["doubtful", "no-evidence"], "same_at_the_start"),
        (traps.ending_alone, ["doubtful"], "known_before_the_ending"),
        (traps.too_few, ["no-evidence"], "enough_episodes"),
    ],
)
def test_each_trap_fails_its_own_check(make, verdicts, failing):
    found = dsi.explain(make(0), folds=2)
    assert found.verdict in verdicts
    assert found.checks[failing].says in found.reasons
    assert all(each.count(". ") == 0 and "; " in each for each in found.reasons)


def test_a_forecast_that_only_creeps_toward_the_outcome_is_doubtful():
    rng, episodes = np.random.default_rng(0), []
    for number in range(100):
        signals = rng.normal(size=(60, 4))
        signals[10:, 0] += number % 2 * np.linspace(0, 4, 50)
        episodes.append(dsi.Episode(signals, number % 2 == 0))
    found = dsi.explain(episodes, folds=2)
    assert found.checks["beats_chance"].passed
    assert found.verdict == "doubtful"


def test_one_outcomes_marks_do_not_cover_for_anothers():
    episodes = list(sensors(120, seed=0))
    episodes[1::3] = [replace(each, outcome="timeout") for each in episodes[1::3]]
    found = dsi.explain(episodes, folds=2)
    assert found.verdict != "supported"
    assert "40 episodes with the outcome timeout" in found.checks["turns_are_sharp"].says


def test_successes_alone_show_a_difference_and_no_failure():
    episodes = list(cliff_walks(80, seed=0))
    episodes[1::2] = [replace(each, outcome=None) for each in episodes[1::2]]
    found = dsi.explain(episodes, folds=2)
    assert found.verdict == "doubtful"
    assert "a difference from them, not a failure" in found.reasons[0]
    firsts = [(len(each), found.moments[each.name][:1]) for each in episodes[1::2]]
    at_the_fall = [m.effect for steps, first in firsts for m in first if m.step >= steps - 3]
    assert at_the_fall.count("differs") >= 35


def test_the_names_of_two_policies_show_a_difference_and_no_failure():
    names = {"success": "ppo", "failure": "sac"}
    found = dsi.explain([replace(e, outcome=names[e.outcome]) for e in sensors(60, 0)], folds=2)
    assert found.verdict == "doubtful"
    assert any("a difference between the groups, not a failure" in x for x in found.reasons)
