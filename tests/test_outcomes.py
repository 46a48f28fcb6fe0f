import numpy as np
import pytest
from recordings import imported, outcomes_of

import dsi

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
