"""Signals at any moment lose nothing and crash nothing, and two runs never share an output."""

import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import run

import dsi
from dsi.episodes import layout
from dsi.runtime.files import locked_output, write_text

TRIES = [3, pytest.param(100, marks=pytest.mark.slow)]


def interrupted(work, tries, folder):
    """The log, the episodes of a whole run, and each try's output and count of finished ones."""
    done = run(sys.executable, Path(__file__).with_name("interrupting.py"), work, tries, cwd=folder)
    attempts = list(map(json.loads, done.stdout.splitlines()))
    assert len(attempts) == 1 + tries, done.stderr
    for _, number, status, _ in attempts:
        assert status in (0, -number, 128 + number), done.stderr[-3000:]
    assert sum(status != 0 for _, _, status, _ in attempts) >= tries // 10
    outputs = [(folder / name, finished) for name, _, _, finished in attempts[1:]]
    return done.stderr, observed(folder / "0.h5"), outputs


def observed(path):
    if not path.exists():
        return []
    with dsi.EpisodeStore(path) as store:
        return [each.observations.tobytes() for each in store]


@pytest.mark.parametrize("tries", TRIES)
def test_an_interrupted_recorder_keeps_every_finished_episode(tmp_path, tries):
    _, whole, outputs = interrupted("record", tries, tmp_path)
    assert len(whole) == 40
    for path, finished in outputs:
        assert observed(path) in (whole[:finished], whole[: finished + 1])


@pytest.mark.parametrize("tries", TRIES)
@pytest.mark.parametrize("work", ["import_by_api", "import_by_command"])
def test_an_interrupted_import_leaves_all_or_nothing(tmp_path, work, tries):
    log, whole, outputs = interrupted(work, tries, tmp_path)
    assert len(whole) == 12
    assert all(observed(path) in ([], whole) for path, _ in outputs)
    assert "SystemError" not in log
    assert not list(tmp_path.glob(".*.partial-*"))


def test_ctrl_c_inside_a_callback_of_hdf5_waits_for_its_end(tmp_path, monkeypatch):
    write, survived = layout._Disk.write, []

    def interrupted_write(disk, data):
        signal.raise_signal(signal.SIGINT)
        survived.append(True)
        return write(disk, data)

    monkeypatch.setattr(layout._Disk, "write", interrupted_write)
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        dsi.write_episodes(tmp_path / "e.h5", [dsi.Episode(np.ones((5, 2)))])
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler
    assert survived
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("afterwards", "printed"),
    [("list(progress([1], 'steps'))", "noted cleaned"), ("time.sleep(60)", "noted")],
    ids=["at a safe point", "without one"],
)
def test_a_command_notes_a_signal_and_then_stops(afterwards, printed):
    script = f"""
import signal, time
from dsi.runtime import command, interrupts
from dsi.runtime.progress import progress
def work():
    try:
        signal.raise_signal(signal.SIGTERM)
        print("noted", flush=True)
        {afterwards}
        print("went on")
    finally:
        print("cleaned")
interrupts.GRACE_SECONDS = 1
command.run_command(work)"""
    done = run(sys.executable, "-c", script)
    assert (done.returncode, done.stdout.split(), done.stderr) == (143, printed.split(), "")


def test_an_output_belongs_to_one_run(tmp_path):
    other_run = "import pathlib, dsi.runtime.files as f; f.write_text(pathlib.Path('out'), 'other')"
    with locked_output(tmp_path / "out"):
        write_text(tmp_path / "out", "mine")
        refused = run(sys.executable, "-c", other_run, cwd=tmp_path)
    assert "out: another run is writing it" in refused.stderr
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out", "mine")]
    run(sys.executable, "-c", other_run, cwd=tmp_path)
    assert (tmp_path / "out").read_text() == "other"
