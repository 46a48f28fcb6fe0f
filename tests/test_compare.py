"""`dsi compare`: rates, pairs, groups, and where two agents part and differ."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from commands import command
from pages import MARKUP, Page
from recordings import write_video

import dsi
from dsi.comparing.pairs import Partings, find_pairs
from dsi.comparing.result import Shift

pytest_plugins = ["browsers"]

BRIEF = {"epochs": 1}
SIGNALS = {"observations": ["place", "grip", "aim", "style"]}


def runs(drops, misses, is_b, count=60):
    """A seed fixes the start and the noise. B sways from step 4 on; a fault comes later."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        signals, step = rng.normal(0, 0.05, (24, 4)), rng.integers(8, 19)
        signals[:, 0] += rng.normal()
        signals[4:, 3] += is_b
        signals[step:, 1] -= 2 * (seed in drops)
        signals[step:, 2] += 2 * (seed in misses)
        name = MARKUP if seed == 30 else f"{'ab'[is_b]}{seed}"
        won = seed not in [*drops, *misses]
        yield dsi.Episode(signals, won, name, seed=seed, signal_names=SIGNALS)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    dsi.write_episodes(folder / "old.h5", runs(range(20), range(20, 26), False))
    dsi.write_episodes(folder / "new.h5", [*runs(range(4), range(20, 34), True)][::-1])
    return dsi.compare(folder / "old.h5", folder / "new.h5", output=folder / "out"), folder / "out"


def test_pairs_go_by_seed_and_have_their_parting_and_their_moments(compared):
    found, folder = compared
    assert found.counts == {"broken": 8, "fixed": 16, "both-fail": 10, "both-succeed": 26}
    rows = list(csv.DictReader((folder / "compare.csv").read_text().splitlines()))
    assert [row["change"] for row in rows[:9]] == ["broken"] * 8 + ["fixed"]
    assert {row["parting_step"] for row in rows} == {"4"}
    assert (rows[0]["episode_a"], rows[0]["episode_b"]) == ("a26", "b26")
    assert rows[4]["episode_b"] == f"'{MARKUP}"
    faults = [int(e.observations[:, 2].round().argmax()) for e in runs((), range(26, 34), True, 34)]
    assert [pair.moment_b for pair in found.pairs[:8]] == faults[26:]


def test_failures_are_grouped_once_over_both_agents(compared):
    found, folder = compared
    assert sorted((each.a, each.b) for each in found.groups.values()) == [(6, 14), (20, 4)]
    assert "fell from 20 to 4." in repr(found)
    assert "rose from 6 to 14." in repr(found)
    stored = json.loads((folder / "compare.json").read_text())
    assert (stored["successes"]["a"], stored["successes"]["b"]) == (34, 42)
    assert stored["says"].startswith("The difference may be chance")


def test_it_finds_where_the_two_behave_differently_whatever_the_outcome(compared):
    found, _ = compared
    tops = [each.score.argmax() for each in found.behaviour.scores.values()]
    assert np.mean(abs(np.array(tops) - 4) <= 1) > 0.9
    assert "step 4" in found.behaviour_in_words
    assert "style" in found.behaviour_in_words


def test_the_page_opens_with_a_broken_pair_side_by_side(compared, browser):
    page = Page(browser, compared[1] / "report.html")
    assert "B fixed 16 and broke 8" in page.texts("#verdict")[0]
    assert page.texts("#title")[0].startswith("B/b26: failure")
    assert page.texts("#compare span") == ["Beside its pair, A/a26"]
    assert page.listed(4)[:9] == ["broken"] * 8 + ["fixed"]
    assert page.listed()[4] == f"B/{MARKUP}"
    assert any("step 4: the two part" in each for each in page.texts("#moments button"))
    assert any("fell from 20 to 4" in each for each in page.texts(".group p"))
    assert page.texts(".lane.differs b") == ["what tells A from B"]


def flags(count, wins):
    return np.arange(count) < wins


def test_the_intervals_are_newcombes():
    """From his two papers of 1998, on independent and on paired proportions."""
    apart = Shift.of(flags(80, 48), flags(70, 56), np.zeros((0, 2), bool))
    assert (apart.low, apart.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    pairs = np.repeat([[1, 1], [0, 1], [1, 0], [0, 0]], [20, 12, 2, 16], 0).astype(bool)
    paired = Shift.of(*pairs.T, pairs)
    assert (paired.low, paired.high) == pytest.approx((0.0562, 0.3292), abs=1e-4)


def test_two_equal_agents_are_seldom_said_to_differ():
    rng, told = np.random.default_rng(0), []
    for _ in range(300):
        pairs = rng.normal(size=(60, 1)) + 0.5 * rng.normal(size=(60, 2)) > 0
        told.append(not Shift.of(*pairs.T, pairs[:45]).may_be_chance)
    assert 0.005 < np.mean(told) < 0.07


def stored(path, episodes):
    dsi.write_episodes(path, episodes)
    return dsi.EpisodeStore(path)


def test_names_pair_only_episodes_that_lack_a_seed(tmp_path):
    def episodes(*rows):
        return [dsi.Episode([[0.0]], True, name, seed=seed, tags=tags) for name, seed, tags in rows]

    a = episodes(("0", 7, {}), ("1", 8, {}), ("Run", None, {}), ("x", None, {"Seed": "5"}))
    b = episodes(("0", 9, {}), ("1", 7, {}), ("run", None, {}), ("y", 5, {}))
    with stored(tmp_path / "a", a) as first, stored(tmp_path / "b", b) as second:
        assert find_pairs(first, second) == [(0, 1), (2, 2), (3, 3)]


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_pair_parts_where_a_slow_drift_begins(tmp_path, noise):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(20, 1, 2)) + np.zeros((20, 40, 2))
    b = a + 0.1 * (np.arange(40) - 11).clip(0)[:, None]
    b[1] = a[1]
    with stored(tmp_path / "e", map(dsi.Episode, rng.normal([*a, *b], noise))) as episodes:
        partings = Partings(episodes, [(n, n + 20) for n in range(20)])
        assert partings.begin_alike
        assert partings.step_of(0, 20) in (12, 12 + bool(noise))
        assert partings.step_of(1, 21) is None
        assert not Partings(episodes, [(n, 39 - n) for n in range(20)]).begin_alike


def few(outcomes):
    return [replace(e, outcome=x) for e, x in zip(runs((), (), False), outcomes, strict=False)]


@pytest.mark.parametrize(
    ("a", "b", "success", "wins"),
    [
        (["Crash"] * 8, ["crash", "parked"] * 4, "parked", (0, 4)),
        (["ok", "nok"] * 4, [True] * 6 + [False] * 2, None, (4, 6)),
        (range(8), range(4, 12), None, (2, 6)),
        (range(8), range(4, 12), 7, (1, 5)),
        ([0] * 8, [0, 1] * 4, None, (0, 4)),
        ([True] * 8, [True] * 8, None, (8, 8)),
        ([500] * 8, [500] * 8, None, (8, 8)),
        ([False] * 8, [False] * 8, None, (0, 0)),
    ],
)
def test_outcomes_mean_the_same_for_both(a, b, success, wins):
    rates = dsi.compare(few(a), few(b), success=success, settings=BRIEF).successes
    assert (rates.a, rates.b) == wins


def test_tables_and_videos_with_their_own_outcomes_and_columns_in_any_order(tmp_path, browser):
    for agent, header in (("old", "x,y"), ("new", "Y,X")):
        (folder := tmp_path / agent).mkdir()
        for n in range(6):
            columns = np.array([np.arange(5) + n, np.zeros(5)])[:: 1 if agent == "old" else -1]
            np.savetxt(
                folder / f"run{n}_state.csv", columns.T, "%g", ",", header=header, comments=""
            )
            frames = np.full((5, 96, 128, 3), 50 if agent == "old" else 200, np.uint8)
            write_video(folder / f"run{n}_camera.mp4", frames)
        wins = "".join(f"run{n},{n % 2 if agent == 'old' else int(n > 1)}\n" for n in range(6))
        (tmp_path / f"{agent}.csv").write_text(f"episode,success\n{wins}")
    paths = [tmp_path / each for each in ("old", "new", "old.csv", "new.csv")]
    options = "--keys", "state", "--show", "camera", "--set", "epochs=1", "-o", tmp_path / "out"
    command("compare", *paths[:2], "--outcomes", *paths[2:], *options)
    rows = list(csv.DictReader((tmp_path / "out/compare.csv").read_text().splitlines()))
    assert [(row["episode_a"], row["parting_step"]) for row in rows[:2]] == [
        ("run1", ""),
        ("run2", ""),
    ]
    page = Page(browser, tmp_path / "out/report.html")
    page.wait(lambda: page.frames() == [20, 5])
    with pytest.raises(dsi.DsiError, match=r"old\.csv: both agents have 'run0'"):
        command("compare", *paths[:2], "--outcomes", paths[2], *options)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ([dsi.Episode(np.zeros((9, 3)), True)] * 8, r"the second: has observations \(3,\)"),
        (few(range(8)), "class names as its outcomes, and the other numbers"),
        (few([None] * 8), "the second: no episode has an outcome"),
    ],
)
def test_what_cannot_be_compared_is_named_and_nothing_is_left(tmp_path, other, message):
    with pytest.raises(dsi.DsiError, match=message):
        dsi.compare(few([True, False] * 4), other, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())
