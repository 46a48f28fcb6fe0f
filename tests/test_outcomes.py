import itertools

import numpy as np
import pandas as pd
import pytest
from recordings import imported, outcomes_of

import dsi
from dsi.detectors.data import DataSummary

NAMES = "run-0", "run-1", "Café-2"


@pytest.fixture
def read(tmp_path):
    for name in NAMES:
        np.save(tmp_path / f"{name}.npy", np.zeros((4, 2)))

    def outcomes(text, encoding="utf-8", **options):
        (tmp_path / "o.csv").write_bytes(text.encode(encoding))
        found = outcomes_of(imported(tmp_path, tmp_path, tmp_path / "o.csv", **options))
        return [found[name] for name in NAMES]

    return outcomes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "episode,outcome\nCafé-2,1\nrun-0,1\nrun-1,0",
        "Trials, by outcome;;\r\n;;\r\n Episode ; OUTCOME;\r\nRUN-0.npy; Yes;\r\n;;\r\n"
        "run-1 ;no;\r\n\r\ncafé-2.MP4;YES;\r\n",
        'sep=|\r"file"|"Is Success"\rC:\\videos\\run-0.npy|TRUE\rrun-1|false\rCafé-2|True\r',
        "day\tepisode_index\tsuccess\nmon\t0\t1.0\nmon\t001\t0.0\ntue\t2.0\t1.00\nSum\t\t2/3\n",
    ],
)
def test_flags_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == ["success", "failure", "success"]


@pytest.mark.parametrize(
    "rows",
    [
        ",|run-0,1234.5|run-1,-0.25|Café-2,3e0",
        ";|run-0;1.234,5|run-1;−0,25|Café-2;3",
        ";|run-0;1234.5|run-1;-.25|Café-2;+3",
        ',|run-0,"1,234.50"|run-1,(0.25)|Café-2,3',
        ',|run-0,"1 234,5"|run-1,"-0,25"|Café-2,3',
    ],
)
def test_returns_as_people_save_them(read, rows):
    assert read(f"episode{rows[0]}outcome{rows[1:]}".replace("|", "\n")) == [1234.5, -0.25, 3]


def test_classes_differ_by_more_than_case(read):
    assert read("episode,outcome\nrun-0,PPO\nrun-1, ppo \nCafé-2,SAC") == ["PPO", "PPO", "SAC"]


def test_other_columns_and_the_decimal_mark_by_option(read):
    text = "Clip;Points\nrun-0;1.234\nrun-1;5\nCafé-2;n/a"
    assert read(text, name_column="clip", outcome_column="POINTS", decimal=",") == [1234, 5, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found no header"),
        ("run-0,1\nrun-1,0", "found no header with 'episode' and 'outcome'"),
        ("episode,success,return\nrun-0,1,2", "success, return with --outcome-column"),
        ("episode,outcome,Outcome\nrun-0,1,2", "two columns named 'outcome'"),
        ("episode,outcome\nrun-0,1,5", "line 2 has more cells"),
        ("episode,outcome,\nrun-0,1,5", "line 2 has more cells"),
        ("episode;outcome\nrun-0;1.234\nrun-1;5", "line 2: '1.234' may be a fraction or thousands"),
        ("episode;outcome\nrun-0;1.5\nrun-1;2,5", "not a finite number, written like the rest"),
        ("episode,outcome\nrun-0,3\nrun-1,4\nCafé-2,crashed", "line 4: 'crashed' is no number"),
        ("episode,outcome\nrun-0,3\nrun-1,inf", "line 3: 'inf' is not a finite number"),
        ("episode,outcome\nrun-0,1\n\nRUN-0.npy,0", "lines 2 and 4 give 'run-0' different"),
        ("episode,outcome\nother,1", "no row belongs to an episode: it has other"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, cause):
    with pytest.raises(dsi.DsiError, match=f"o.csv: .*{cause}"):
        read(text)


def test_unmatched_rows_and_files_are_listed(read, caplog):
    assert read("episode,outcome\nrun-0,2\nrun-7,3\nrun-1,4") == [2, 4, None]
    assert "1 row(s) match no episode: run-7" in caplog.text
    assert "1 episode(s) have no outcome: Café-2" in caplog.text


def test_a_monitor_is_joined_by_the_videos_numbers(tmp_path, caplog):
    for number in (0, 1, 8):
        np.save(tmp_path / f"rl-video-episode-{number}.npy", np.zeros((number + 2, 2)))
    rows = "".join(f"{-k}.5,{k + 1},0.1,{k == 8}\r\n" for k in range(9))
    monitor = tmp_path / "monitor.csv"
    monitor.write_text('#{"t_start": 1, "env_id": "x"}\nr,l,t,is_success\n' + rows, newline="")
    flags = outcomes_of(imported(tmp_path, tmp_path, monitor))
    assert list(flags.values()) == ["failure", "failure", "success"]
    assert imported(tmp_path, tmp_path, monitor, outcome_column="r")[max(flags)].outcome == -8.5
    assert "lengths differ" not in caplog.text

    np.save(tmp_path / "rl-video-episode-3.npy", np.zeros((9, 2)))
    imported(tmp_path, tmp_path, monitor)
    assert "lengths differ from those of rl-video-episode-3 (9, not 4)" in caplog.text

    np.save(tmp_path / "rl-video-step-5.npy", np.zeros((9, 2)))
    with pytest.raises(dsi.DsiError, match="rows go by episode number, and 'rl-video-step-5'"):
        imported(tmp_path, tmp_path, monitor)


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{name}.npy", np.zeros((4, 2)))
    return folder


@pytest.mark.parametrize(
    ("series", "outcomes"),
    [
        (pd.Series({"run_3": 30.0, "run_1": 10, "run_2": np.nan}), [10, None, 30]),
        (pd.Series({3: 30, 1: 10, 2: 20}), [10, 20, 30]),
        (pd.Series([10, None, 30], dtype="Int64"), [10, None, 30]),
    ],
)
def test_a_series_is_joined_by_its_index_unless_that_only_counts(tmp_path, series, outcomes):
    episodes = imported(save(tmp_path, "run_1", "run_2", "run_3"), tmp_path, series)
    assert list(outcomes_of(episodes).values()) == outcomes


def test_a_shuffled_series_for_unnamed_arrays_is_refused(tmp_path):
    with pytest.raises(dsi.DsiError, match=r"to_dict.*tolist"):
        imported(np.zeros((2, 4, 2)), tmp_path, pd.Series({1: "a", 0: "b"}))


@pytest.mark.parametrize(
    "others",
    [
        {"monday/run_0": 5, "tuesday/run_0": 7, "tuesday/run_1": 8},
        {"old/monday/run_0": 5, "old/friday/run_1": 8},
        {"run_0": 5, "sunday/run_1": 8},
    ],
)
def test_rows_of_another_folder_are_not_taken(tmp_path, others):
    save(tmp_path, "monday/run_0", "monday/run_1", "sunday/run_1")
    episodes = imported(tmp_path / "monday", tmp_path, others)
    assert outcomes_of(episodes) == {"run_0": 5, "run_1": None}


def test_another_day_is_not_taken_for_a_folder_that_moved(tmp_path):
    folder = save(tmp_path / "day1", "run_0")
    assert imported(folder, tmp_path, {"day2/run_0": 5})["run_0"].outcome is None
    with pytest.raises(dsi.DsiError, match="'a/run_0' and 'b/run_0' give 'run_0' different"):
        imported(folder, tmp_path, {"a/run_0": 5, "b/run_0": 6})


@pytest.mark.parametrize(
    ("meant", "other"),
    [
        ("run_002", "run_020"),
        ("episode_2_seed_0", "episode_0_seed_2"),
        ("run1_002", "run1_001"),
        ("seed7_2", "seed2_7"),
        ("v2_take_2_cam1", "v2_take_1_cam1"),
    ],
)
def test_a_bare_number_is_the_episodes(tmp_path, meant, other):
    episodes = imported(save(tmp_path, meant, other), tmp_path, {2: 5})
    assert outcomes_of(episodes) == {meant: 5, other: None}


@pytest.mark.parametrize(
    ("files", "rows", "candidates"),
    [("012", "123", "run_1 or run_0"), ("123", "012", "run_1 or run_2")],
)
def test_numbers_that_count_from_another_start_are_refused(tmp_path, files, rows, candidates):
    save(tmp_path, *(f"run_{number}" for number in files))
    with pytest.raises(dsi.DsiError, match=f"'1' may be {candidates}"):
        imported(tmp_path, tmp_path, {int(number): 5 for number in rows})
    assert outcomes_of(imported(tmp_path, tmp_path, {f"run_{n}": 5 for n in rows}))["run_1"] == 5


def test_an_arrays_episodes_are_found_by_their_numbers_in_any_spelling(tmp_path):
    np.savez(file := tmp_path / "a.npz", obs=np.zeros((6, 2)), episode_lengths=[3, 3])
    found = outcomes_of(imported(file, tmp_path, {"ep_001": 1, "ep_000": 0}))
    assert found == {"episode_0": 0, "episode_1": 1}
    with pytest.raises(dsi.DsiError, match="'ep_001' may be episode_1 or episode_0"):
        imported(file, tmp_path, {"ep_001": 1, "ep_002": 0})


def test_a_bare_number_that_two_names_have_is_refused(tmp_path):
    with pytest.raises(dsi.DsiError, match="'2' may be any of take_0_2, take_2_0"):
        imported(save(tmp_path, "take_0_2", "take_2_0"), tmp_path, {2: 5})


@pytest.mark.parametrize(
    ("won", "lost", "task"),
    [
        ("01--success=True--task=pick_up", "02--success=False--task=a_success", "pick_up"),
        ("run1_task=pick_up_is_success=1", "run2_task=push_is_success=0", "pick_up"),
        ("task=lift/run1_Success", "task=push/run2-failed", "lift"),
        ("success/day1/run/camera", "failure/day1/run/camera", None),
        ("run1,outcome=yes", "run2,outcome=no", None),
    ],
)
def test_outcomes_and_columns_in_paths(tmp_path, won, lost, task):
    episodes = imported(save(tmp_path, won, lost), tmp_path)
    by_outcome = {each.outcome: each for each in episodes.values()}
    assert won.endswith(by_outcome["success"].name)
    assert lost.endswith(by_outcome["failure"].name)
    assert by_outcome["success"].tags.get("task") == task


def test_the_folder_is_the_parent_unless_one_above_is_an_outcome(tmp_path):
    save(tmp_path, "success/ppo/a", "success/sac/b", "failure/ppo/c")
    mixed = imported(tmp_path, tmp_path, outcome_column="folder")
    assert outcomes_of(mixed) == {"a": "success", "b": "success", "c": "failure"}
    winners = imported(tmp_path / "success", tmp_path, outcome_column="folder")
    assert outcomes_of(winners) == {"a": "ppo", "b": "sac"}


@pytest.mark.parametrize(
    ("heading", "cells", "success", "outcomes"),
    [
        ("crashed", "yes no no", None, "crashed=yes crashed=no crashed=no"),
        ("not_ok", "1 0 0", None, "not_ok=yes not_ok=no not_ok=no"),
        ("no success", "1 0 0", None, "no_success=yes no_success=no no_success=no"),
        ("crashed", "yes no FALSE", "no", "failure success success"),
        ("label", "1 0 0", 0, "failure success success"),
        ("Task Success?", "1.00 0.00 y", None, "success failure success"),
        ("result", "yes fail no", None, "success failure failure"),
        ("status", "Succeeded failed success", None, "success failure success"),
        ("outcome", "yes timeout no", None, "success timeout failure"),
        ("outcome", "good ok bad", None, "good ok bad"),
        ("outcome", "x y n", None, "x y n"),
    ],
)
def test_a_flag_is_a_success_only_where_that_is_certain(read, heading, cells, success, outcomes):
    rows = map(",".join, zip(("episode", *NAMES), (heading, *cells.split()), strict=True))
    assert read("\n".join(rows), outcome_column=heading, success=success) == outcomes.split()


def test_an_array_of_numbers_stays_numbers(tmp_path):
    assert outcomes_of(imported(np.zeros((2, 3, 1)), tmp_path, np.arange(2))) == {"0": 0, "1": 1}


def test_a_named_success_is_checked_and_lasts(tmp_path):
    def success(source, *outcomes, **options):
        dsi.import_episodes(
            source, file := tmp_path / f"{next(count)}.h5", *outcomes, options=options
        )
        with dsi.EpisodeStore(file) as store:
            return DataSummary.of(store).success

    runs, count = np.zeros((2, 3, 1)), itertools.count()
    assert success(runs, ["no_fault", "jammed"]) is None
    assert success(runs, ["no_fault", "jammed"], success="No_Fault") == "no_fault"
    assert success(tmp_path / "1.h5") == "no_fault"
    assert success(runs, pd.Series([1, 0], name="crashed")) is None
    assert success(tmp_path / "3.h5", success="no") == "crashed=no"
    with pytest.raises(dsi.DsiError, match="'fine'; choose from jammed, no_fault"):
        success(runs, ["no_fault", "jammed"], success="fine")


@pytest.mark.parametrize(
    ("names", "outcomes"),
    [
        ([f"episode={n}-success={n}.00-goal_reward=-0.50" for n in (0, 1)], ["failure", "success"]),
        (["failure_obj_episode_0_grasped_True", "success_lift"], ["failure", "success"]),
        (["no_failure", "run_without_failure", "run_no_success=1"], [None] * 3),
        (["success_rate_a", "ep=1-goal_reward=3"], [None] * 2),
    ],
)
def test_only_whole_words_of_a_name_give_an_outcome(tmp_path, names, outcomes):
    found = outcomes_of(imported(save(tmp_path, *names), tmp_path))
    assert [found[name] for name in names] == outcomes


def test_the_guard_of_a_downloaded_cell_comes_off(tmp_path):
    (tmp_path / "outcomes.csv").write_text("episode,outcome,task,note\n'-a,'=b,'+5 mm,'tis")
    episode = imported(save(tmp_path, "-a"), tmp_path)["-a"]
    assert (episode.outcome, episode.tags["task"], episode.tags["note"]) == ("=b", "+5 mm", "'tis")
