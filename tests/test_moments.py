"""An explanation's moments, and how they are compared with known ones and with blind rules."""

import csv
import json

import numpy as np
import pytest
from commands import command

import dsi
from benchmarks.field.synthetic import sensors
from dsi.explaining.baselines import Hits, count_hits
from dsi.explaining.moments import moment_steps
from dsi.explaining.truth import read_truth

EPISODES = list(sensors(60, seed=3))
CAUSES = {e.name: int(e.truth["cause"].argmax()) for e in EPISODES if e.outcome == "failure"}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moments")
    dsi.write_episodes(folder / "runs.h5", EPISODES)
    rows = (f"{name},{step}\n" for name, step in CAUSES.items())
    (folder / "known.csv").write_text("episode,step\n" + "".join(rows))
    command("explain", folder / "runs.h5", "--truth", folder / "known.csv", "-o", folder / "out")
    return folder


@pytest.mark.parametrize(
    ("score", "steps"),
    [
        ([0.1, 0.5, 0.1, 0.6, 0, 0, 0, 0.4, 0, 0, 0.2], [3, 7]),
        ([0.05, 0.0, 0.02], []),
        ([0.5, 0.5, 0.5], []),
    ],
)
def test_moments_are_the_distinct_peaks_that_stand_out(score, steps):
    assert moment_steps(np.array(score), reach=1) == steps


def test_the_strongest_moment_is_the_highest_score_and_hurts_a_failure(folder):
    strongest = {row["episode"]: row for row in rows_of(folder / "out/moments.csv")[::-1]}
    scores = sorted(rows_of(folder / "out/scores.csv"), key=lambda row: float(row["score"]))
    tops = {row["episode"]: row["step"] for row in scores}
    assert all(row["step"] == tops[name] != "0" for name, row in strongest.items())
    assert sum(strongest[name]["effect"] == "hurt" for name in CAUSES) >= 18
    assert len(strongest) < len(EPISODES)


def test_known_moments_are_counted_and_never_trained_on(folder):
    hits = json.loads((folder / "out/checks.json").read_text())["hits"]
    assert hits["episodes"] == 20
    assert hits["marks"] > 85 > hits["from_the_start"]
    dsi.explain(folder / "runs.h5", output=folder / "again")
    assert rows_of(folder / "again/scores.csv") == rows_of(folder / "out/scores.csv")


def test_a_scoring_setting_is_changed_from_the_command_line(folder, monkeypatch):
    monkeypatch.chdir(folder)
    score = "score", "out/model.safetensors", "runs.h5", "-o", "s.csv", "--set"
    command(*score, "lead=0")
    assert np.mean([float(row["score"]) == 0 for row in rows_of(folder / "s.csv")]) > 0.3
    with pytest.raises(dsi.DsiError, match="cannot be changed without training"):
        command(*score, "epochs=1")


def test_another_methods_marks_are_judged_by_the_default_forecast():
    found = dsi.explain(EPISODES, method="random", folds=2)
    assert found.model.method == "random"
    assert found.checks["beats_chance"].passed
    assert not found.checks["turns_are_sharp"].passed


def test_blind_rules_are_counted_on_the_same_episodes(tmp_path):
    jumps = [(np.arange(steps) >= at)[:, None] * 1.0 for steps, at in ((10, 2), (20, 3))]
    dsi.write_episodes(tmp_path / "e.h5", map(dsi.Episode, jumps))
    scores = [np.eye(10)[3], np.eye(20)[12]]
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        hits = count_hits(store, scores, {0: [2], 1: [12]}, tolerance=1)
    assert hits == Hits(2, 1, 100, 50, pytest.approx(22.5), 50, 100)


@pytest.fixture
def filmed(tmp_path):
    frames = 3 * np.arange(30)
    episode = dsi.Episode(
        np.zeros((30, 1)), name="run_7", source_frames=frames, source_times=frames
    )
    dsi.write_episodes(tmp_path / "e.h5", [episode])
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        yield store


@pytest.mark.parametrize(
    "text",
    [
        "episode,step\nrun_7,21\n",
        "My notes\n\nEpisode;Frame\n\nrun_7.mp4;64\n",
        "episode\ttime\n7\t1:02.5\n",
        "episode;time\nrun_7;62,5\nother;3\n",
    ],
)
def test_a_known_moment_is_a_step_a_frame_or_a_time(filmed, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_truth(tmp_path / "t.csv", filmed, None) == {0: [21]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("episode,step\nrun_7,30\n", "line 2: step 30 lies outside 'run_7'"),
        ("episode,when\nrun_7,3\n", "one of 'step', 'frame' and 'time'"),
        ("episode,step\nother,3\n", "gives no moment of any episode"),
    ],
)
def test_a_bad_file_of_known_moments_is_named_with_the_cause(filmed, tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(dsi.DsiError, match=f"t.csv.*{cause}"):
        read_truth(tmp_path / "t.csv", filmed, None)
