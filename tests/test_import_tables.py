import datetime

import h5py
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from recordings import imported, outcomes_of

import dsi

VALUES = [[1.5, -2], [0.25, 1200], [3, 4]]


@pytest.fixture
def read(tmp_path):
    def episode(text, encoding="utf-8", **options):
        (tmp_path / "run.csv").write_bytes(text.encode(encoding))
        return imported(tmp_path, tmp_path, **options)["run"]

    return episode


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "time,torque,angle °\n0,1.5,-2\n0.5,0.25,1200\n1,3,4",
        "Rig 4;;\r\nRate;2;\r\n;;\r\nTime [ms]; torque ;angle °\r\n0;1,5;-2\r\n;;\r\n"
        "500;0,25;1.200\r\n1000;3;4\r\n",
        "t\ttorque\tangle °\t\ns\tNm\tdeg\t\n0\t1.5\t(2)\t\n.5\t25e-2\t1200\t\n1\t3\t+4\t\n",
        ",timestamp,step,torque,angle °\n0,2026-01-01T23:59:59.5Z,0,1.5,-2\n"
        '1,2026-01-02T00:00:00Z,1,0.25,"1,200"\n2,2026-01-02T00:00:00.5Z,2,3,4\n',
        "time|torque|angle °\n01/02/2026 11:59:59.5 PM|1.5|-2\ntime|torque|angle °\n"
        "02/02/2026 12:00:00 AM|0.25|1200\n02/02/2026 12:00:00.5 AM|3|4\n",
        "# time,torque,angle °\n1767225600000,1.5,-2\n1767225600500,.25,1200\n1767225601000,3,4",
    ],
)
def test_a_table_as_people_save_it(read, text, encoding):
    episode = read(text, encoding)
    assert episode.observations.tolist() == VALUES
    assert episode.source_times.tolist() == [0, 0.5, 1]
    assert episode.signal_names == {"observations": ["torque", "angle °"]}


@pytest.mark.parametrize("header", ["", "0,1\n"])
def test_a_table_without_headings_keeps_its_first_step(read, header):
    assert read(f"{header}1.5,-2\n0.25,1200\n3,4").observations.tolist() == VALUES


def test_columns_that_give_the_outcome_away_are_not_read(read):
    text = "x,open,reward,done,success,grade,rig\n1,yes,2,0,no,7,A\n2,no,3,1,yes,7,A"
    episode = read(text, outcome_column="grade")
    assert (episode.observations.tolist(), episode.outcome) == ([[1, 1], [2, 0]], 7)
    assert episode.tags["rig"] == "A"
    assert read(text, keys="x").outcome == "success"
    assert read(text, keys="x", outcome_column="return").outcome == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "no observations"),
        ("a,b\n1,2\n3,\n5,6", "line 3, column b: the value is missing"),
        ("a,b\n1,jam\n3,4\n5,6", "line 2, column b: 'jam' is no number"),
        ("a,b\n1,2\n3,4\n5,6\n7,8,9", "line 5 has more cells"),
        ("a;b\n1.234;2\n3;4", "'1.234' may be a fraction or thousands"),
        ("time,a\n0,1\n2,1\n1,1", "line 4: its time is earlier"),
        ("a,A\n1,2\n3,4", "two columns named 'a'"),
    ],
)
def test_what_is_wrong_with_a_table_is_named(read, text, cause):
    with pytest.raises(dsi.DsiError, match=f"run.csv: .*{cause}"):
        read(text)


def test_a_folder_of_tables_with_lists_among_them(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/a.csv").write_text("x,y\n1,2\n3,4")
    (tmp_path / "runs/b.tsv").write_text("y\tx\n6\t5")
    (tmp_path / "outcomes.csv").write_text("episode,outcome\na.csv,OK\nb,NOK")
    (tmp_path / "notes.csv").write_text("episode,peak\nb,1")
    episodes = imported(tmp_path, tmp_path)
    assert outcomes_of(episodes) == {"a": "OK", "b": "NOK"}
    assert episodes["b"].observations.tolist() == [[5, 6]]

    (tmp_path / "runs/c.csv").write_text("x,z\n1,2")
    with pytest.raises(dsi.DsiError, match=r"c\.csv: has x, z, but a has x, y"):
        imported(tmp_path, tmp_path)


def test_one_table_of_many_episodes(tmp_path):
    (tmp_path / "all.csv").write_text("episode,x,success\n7,1,0\n3,2,0\n7,3,1\n3,4,0\n3,5,0")
    episodes = imported(tmp_path, tmp_path)
    assert outcomes_of(episodes) == {"episode_7": "success", "episode_3": "failure"}
    assert episodes["episode_3"].observations.ravel().tolist() == [2, 4, 5]


def test_end_flags_cut_a_table(tmp_path):
    rows = "0,1,1,0\n1,2,1,1\n0,3,2,0\n1,4,2,0\n2,5,2,1\n0,6,9,0"
    (tmp_path / "all.csv").write_text("time,x,reward,Done\n" + rows)
    episodes = imported(tmp_path, tmp_path)
    assert outcomes_of(episodes) == {"episode_0": 2, "episode_1": 6, "episode_2": None}
    assert episodes["episode_1"].observations.ravel().tolist() == [3, 4, 5]
    (tmp_path / "all.csv").write_text("a,x,reward,over\n" + rows)
    episodes = imported(tmp_path, tmp_path, ends="over")
    assert episodes["episode_0"].observations.tolist() == [[0, 1], [1, 2]]


def test_a_key_names_the_columns_of_one_array(read):
    text = "state_0,state_1,action_x,action_y,speed_limit\n1,2,3,4,5\n1,2,3,4,5"
    assert read(text, keys="state").observations[0].tolist() == [1, 2]
    assert read(text, keys="action,state").observations[0].tolist() == [3, 4, 1, 2]
    with pytest.raises(dsi.DsiError, match="has no single key 'speed'"):
        read(text, keys="speed")


def test_parquet_with_dates_lists_and_a_large_offset(tmp_path):
    start = datetime.datetime(2026, 1, 1)
    table = {
        "time": [start, start + datetime.timedelta(seconds=2)],
        "joints": [[1, 2], [3, 4]],
        "northing": [1.7e9, 1.7e9 + 1],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "a.parquet")
    episode = imported(tmp_path, tmp_path)["a"]
    np.testing.assert_array_equal(episode.observations, [[1, 2, 1.7e9], [3, 4, 1.7e9 + 1]])
    assert episode.source_times.tolist() == [0, 2]
    assert episode.signal_names["observations"] == ["joints[0]", "joints[1]", "northing"]


@pytest.mark.parametrize(
    ("text", "options", "period"),
    [
        ("timestamp,a\n15/03/2024 10:00,1\n15/03/2024 10:01,2", {}, 60),
        ("time,a\nms,Nm\n0,1\n250,2", {}, 0.25),
        ("TimeUS,a\n0,1\n2500,2", {}, 0.0025),
        ("Time (sec.),a\n0,1\n30,2", {}, 30),
        ("time,a\n45366.5,1\n45366.500694444,2", {}, 60),
        ("time,a\n45366.5,1\n45366.501,2", {}, 0.001),
        ("timestamp,a\n1700000123,1\n1700005123,2", {}, 0.005),
        ("%time,field.header.seq,a\n1700000000000000000,7,1\n1700000000100000000,8,2", {}, 0.1),
        ("stamp.sec,stamp.nanosec,a\n1700000000,750000000,1\n1700000001,0,2", {}, 0.25),
        ("unix_time,a\n1700000000,1\n1700000010,2", {}, 10),
        ("time,a\n0,1\n20,2", {"time_unit": "ms"}, 0.02),
        ("time,a\n10:00,1\n10:01,2", {"time_unit": "min"}, 60),
        ("time,a\n10:00,1\n10:01,2", {"time_unit": "s"}, 1),
    ],
)
def test_a_clock_is_read_in_its_own_unit_and_is_no_signal(read, text, options, period):
    episode = read(text, **options)
    assert np.diff(episode.source_times) == pytest.approx([period], rel=1e-4)
    assert episode.observations.tolist() == [[1], [2]]


@pytest.mark.parametrize("times", [("0", "20"), ("10:00", "10:01")])
def test_a_unit_that_cannot_be_told_is_asked_for(read, times):
    with pytest.raises(dsi.DsiError, match="--time-unit"):
        read("time,a\n{},1\n{},2".format(*times))


@pytest.mark.parametrize("form", ["csv", "data frame", "dict", "hdf5"])
def test_every_reader_leaves_out_what_is_no_signal(tmp_path, form):
    signals = ["air_time", "current", "distance_to_reward", "index_finger", "return_temperature"]
    others = ["label", "total_reward", "episode_return", "is_success", "done", "header.seq"]
    others += ["stepCount", "frame_id", "recv_timestamp", "task_index", "seed"]
    table = pd.DataFrame(dict.fromkeys(signals, (1.5, 0.5)) | dict.fromkeys(others, (0, 1)))
    source = {"data frame": [table], "dict": [dict(table)]}.get(form, tmp_path)
    if form == "csv":
        table.to_csv(tmp_path / "run.csv")
    if form == "hdf5":
        with h5py.File(tmp_path / "run.hdf5", "w") as file:
            file.update({f"data/demo_0/obs/{name}": table[name] for name in table})
    (episode,) = imported(source, tmp_path).values()
    names = [name.removesuffix("[0]") for each in episode.signal_names.values() for name in each]
    assert names == signals


@pytest.mark.parametrize(
    ("text", "episodes"),
    [
        ("step,x\n2,7\n0,5\n1,6", {"all": [5, 6, 7]}),
        ("step,x\n0,5\n1,6\n0,7\n1,8", {"episode_0": [5, 6], "episode_1": [7, 8]}),
        (
            "episode,step,x\n0,0,1\n0,1,2\n1,1,4\n1,0,3\n0,0,5\n0,1,6",
            {"episode_0": [1, 2], "episode_0 (2)": [5, 6], "episode_1": [3, 4]},
        ),
        ("step,x\n1,5\n1,6\n1,7\n2,8\n1,9", {"all": [5, 6, 7, 8, 9]}),
    ],
)
def test_a_step_column_orders_and_cuts_the_rows(tmp_path, text, episodes):
    (tmp_path / "all.csv").write_text(text)
    found = imported(tmp_path, tmp_path)
    assert {name: each.observations.ravel().tolist() for name, each in found.items()} == episodes


def test_interleaved_environments_are_not_fused(read):
    with pytest.raises(dsi.DsiError, match="2 rows for each step"):
        read("env,step,x\n0,0,1\n1,0,2\n0,1,3\n1,1,4")
    with pytest.raises(dsi.DsiError, match="line 8: episode_0 goes on, or is another"):
        read("episode,x\n" + ("0,1\n" * 3 + "1,1\n" * 3) * 2)


@pytest.mark.parametrize("start", [1_710_000_000, 500])
def test_tables_on_one_clock_are_matched_by_it(tmp_path, caplog, start):
    for name, times in (("fast", np.arange(20) / 4), ("slow", 1.5 + np.arange(5))):
        pd.DataFrame({"time": start + times, name: times}).to_csv(tmp_path / f"a_{name}.csv")
    episode = imported([*tmp_path.iterdir()], tmp_path, keys="fast,slow")["a"]
    fast, slow = episode.observations.T
    assert (fast[0], episode.source_frames[0]) == (1.5, 6)
    assert slow.tolist() == (np.floor(fast - 0.5) + 0.5).tolist()
    assert "begin only when" in caplog.text


def test_signals_are_merged_by_name(tmp_path):
    frames = [pd.DataFrame({"torque": [1, 1], "angle": [90, 90]}) for _ in range(2)]
    frames[1] = frames[1][["angle", "torque"]]
    for name, frame in zip("ab", frames, strict=True):
        episode = dsi.Episode(frame.values, name=name, signal_names={"observations": list(frame)})
        dsi.write_episodes(tmp_path / f"{name}.h5", [episode])
    for source in (frames, [tmp_path / "a.h5", tmp_path / "b.h5"]):
        for episode in imported(source, tmp_path).values():
            assert episode.observations[0].tolist() == [1, 90]
            assert episode.signal_names == {"observations": ["torque", "angle"]}
    other = dsi.Episode([[1, 2]], name="c", signal_names={"observations": ["torque", "load"]})
    with pytest.raises(dsi.DsiError, match="has torque, load, but earlier ones have torque, angle"):
        imported([episode, other], tmp_path)


def test_thinning_keeps_a_spike_in_any_row(tmp_path):
    """Beside a ramp, which is merely sampled. Rows 9 to 11 lie after the last step."""
    runs = [np.column_stack([np.arange(12), 9 * (np.arange(12) == n)]) for n in (3, 4, 5, 10)]
    thinned = [each.observations.T for each in imported(runs, tmp_path, stride=4).values()]
    assert [ramp.tolist() for ramp, _ in thinned] == [[0, 4, 8]] * 4
    assert [spike.tolist() for _, spike in thinned] == [[0, 9, 0]] * 2 + [[0, 0, 9]] * 2


def test_recordings_of_other_rates_are_converted_or_refused(tmp_path):
    def at(rate):
        return pd.DataFrame(dict.fromkeys(["time", "x"], np.arange(2 * rate) / rate))

    slow, fast, between = imported([at(10), at(50), at(15)], tmp_path).values()
    np.testing.assert_allclose(fast.observations, slow.observations)
    np.testing.assert_allclose(between.observations, slow.observations, atol=0.04)
    assert list(map(len, imported([slow, between], tmp_path).values())) == [20, 20]
    with pytest.raises(dsi.DsiError, match=r"10 steps a second, too few for 50.*--rate"):
        imported([at(50), at(10)], tmp_path)
    for rate, lengths in ((10, [20, 20]), ("any", [100, 20])):
        assert list(map(len, imported([at(50), at(10)], tmp_path, rate=rate).values())) == lengths


def test_thinning_keeps_a_brief_event_and_never_shows_it_early(tmp_path):
    signals = np.zeros((10, 2))
    signals[4, 0], signals[7, 1] = 30, -2
    thinned = imported([signals], tmp_path, stride=3)["0"].observations
    assert thinned.tolist() == [[0, 0], [0, 0], [30, 0], [0, -2]]
    assert not imported([signals], tmp_path, stride=3, thinning="samples")["0"].observations.any()
