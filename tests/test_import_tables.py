import datetime

import numpy as np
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
        "counter": [1.7e9, 1.7e9 + 1],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), tmp_path / "a.parquet")
    episode = imported(tmp_path, tmp_path)["a"]
    np.testing.assert_array_equal(episode.observations, [[1, 2, 1.7e9], [3, 4, 1.7e9 + 1]])
    assert episode.source_times.tolist() == [0, 2]
    assert episode.signal_names["observations"] == ["joints[0]", "joints[1]", "counter"]
