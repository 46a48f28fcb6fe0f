"""The command and the API without what Windows and macOS lack. No test runs on either."""

import sys

import pytest
from programs import ROOT, run
from recordings import grey_ramp, write_video

import dsi

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the pretence needs Linux")

START = f"""
import sys
sys.path.append({str(ROOT / "tests")!r})
import pretend_windows
pretend_windows.install()
import dsi, dsi.cli

def command(line):
    sys.argv[1:] = line.split()
    dsi.cli.main()
"""


def as_on_windows(script, folder):
    return run(sys.executable, "-X", "warn_default_encoding", "-c", START + script, cwd=folder)


def test_every_command_works(tmp_path):
    for number in range(4):
        path = tmp_path / "videos" / ("成功", "失敗")[number % 2] / f"{number}.mp4"
        write_video(path, grey_ramp(5, number))
    script = """
from replayable import record_gates
command("import videos --outcome-column folder -o videos.h5")
command("info videos.h5")
command("label videos")
command("explain videos --outcome-column folder --folds 2 --method random -o seen")
command("export seen --limit 1")
record_gates("gates.h5", 12)
for method in ("--set epochs=1", "--method random"):  # the second replaces the files of the first
    command(f"fit videos.h5 {method} -o model")
    command("score model videos.h5 -o scores.csv")
    command(f"explain gates.h5 --folds 2 {method} -o out")
command("verify out --env replayable:Gate --policy replayable:at_the_gate --tries 1 --workers 1")
"""
    done = as_on_windows(script, tmp_path)
    assert done.returncode == 0, done.stderr
    assert len((tmp_path / "scores.csv").read_bytes().splitlines()) == 1 + 4 * 5
    assert b'id="verification"' in (tmp_path / "out/report.html").read_bytes()
    assert len(list(tmp_path.glob("seen/clips/*.mp4"))) == 1
    assert not list(tmp_path.rglob(".*"))


def test_recorders_share_a_file_that_no_other_run_may_write(tmp_path):
    script = """
from replayable import STEPS, Gate, stored
first, second = (dsi.RecordEpisodes(Gate(), "e.h5") for _ in range(2))
for recorder in (first, second, first):
    recorder.reset()
    for _ in range(STEPS):
        recorder.step(0)
first.close()
try:
    dsi.write_episodes("e.h5", stored("e.h5"))
except dsi.DsiError as error:
    print(error)
second.close()
"""
    done = as_on_windows(script, tmp_path)
    assert done.returncode == 0, done.stderr
    assert "e.h5: another run is writing it" in done.stdout
    assert done.stderr.count("was not closed") == 1
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert len(store) == 3
    assert b"dsi-journal" not in (tmp_path / "e.h5").read_bytes()
    assert [each.name for each in tmp_path.iterdir()] == ["e.h5"]


def test_ctrl_c_stops_a_job_at_a_safe_point(tmp_path):
    script = """
import signal
from dsi.runtime.command import run_command
from dsi.runtime.progress import progress

def job():
    signal.raise_signal(signal.SIGINT)
    print("noted")
    for step in progress([1], "steps"):
        print("went on")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
run_command(job)
"""
    done = as_on_windows(script, tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (130, "noted\n", "")
