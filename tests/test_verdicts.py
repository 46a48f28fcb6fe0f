"""The verdict on data whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from dsi.explaining.length_baseline import length_errors

import dsi
from dsi.explaining.evidence import hide
from dsi.tasks.planted import ENDING, planted_episode

TRAPPED = 150  # episodes


def planted(seed, count=240, problem="single"):
    return [planted_episode(problem, "vectors", 1000 * seed + n, str(n)) for n in range(count)]


def shuffled(seed):
    episodes = planted(seed, TRAPPED)
    outcomes = np.random.default_rng(seed).permutation([each.outcome for each in episodes])
    return [replace(e, outcome=str(o)) for e, o in zip(episodes, outcomes, strict=True)]


def length_alone(seed):
    return [replace(each, outcome=len(each) > 28) for each in planted(seed, TRAPPED)]


def background(seed):
    def tinted(each):
        return replace(each, observations=each.observations + 0.5 * (each.outcome == "success"))

    return list(map(tinted, shuffled(seed)))


def ending_alone(seed):
    episodes = shuffled(seed)
    for each in episodes:
        each.observations[-ENDING:] += 3 * (each.outcome == "success")
    return episodes


def too_few(seed):
    return planted(seed, 12 + seed % 4 * 4)


def test_a_planted_cause_is_supported_and_found():
    episodes = planted(0)
    found = dsi.explain(episodes)
    assert found.verdict == "supported"
    tops = [found.scores[each.name].score.argmax() for each in episodes]
    causes = [each.truth["cause"].argmax() for each in episodes]
    assert np.mean(abs(np.subtract(tops, causes)) <= 1) > 0.7  # chance is 10%


@pytest.mark.parametrize(
    ("make", "verdicts", "failing"),
    [
        (shuffled, ["no-evidence"], "beats_chance"),
        (length_alone, ["doubtful", "no-evidence"], "beats_length"),
        (background, ["doubtful"], "not_at_the_edges"),
        (ending_alone, ["doubtful"], "known_before_the_ending"),
        (too_few, ["no-evidence"], "enough_episodes"),
    ],
)
def test_each_trap_fails_its_own_check(make, verdicts, failing):
    found = dsi.explain(make(0), folds=2, settings={"epochs": 30})
    assert found.verdict in verdicts
    assert found.checks[failing].says in found.reasons


@pytest.mark.slow
@pytest.mark.parametrize("make", [planted, shuffled, length_alone, background, too_few])
def test_over_twenty_seeds(make):
    verdicts = [dsi.explain(make(seed), seed=seed).verdict for seed in range(1, 21)]
    print(make.__name__, {each: verdicts.count(each) for each in set(verdicts)})
    supported = verdicts.count("supported")
    assert supported >= 18 if make is planted else supported <= 1


@pytest.mark.parametrize(
    ("centre", "expected"),
    [(3, [0, 1, 1, 1, 1, 5]), (0, [3, 3, 3, 3, 4, 5]), (5, [0, 1, 2, 2, 2, 2])],
)
def test_hiding_freezes_a_stretch(centre, expected):
    assert hide(np.arange(6), centre, 3).tolist() == expected


def test_the_length_baseline_learns_any_rule_but_never_sees_its_own_episode():
    lengths, folds = np.repeat(np.arange(20), 3), np.arange(60) % 3
    assert length_errors(lengths, (lengths % 2.0)[:, None], folds).max() == 0
    unrelated = np.random.default_rng(0).normal(size=(600, 1))
    assert length_errors(np.arange(600), unrelated, np.arange(600) % 3).mean() > 0.9
