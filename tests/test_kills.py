"""Real jobs, killed or out of disk space. What they saved is used, and nothing else is."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from signal import SIGKILL, SIGTERM

import numpy as np
import pytest
import torch
from programs import ROOT
from safetensors.numpy import load_file

import dsi
from dsi.episodes.collection import collect
from dsi.runtime.checkpoints import Checkpoint

POLICY = ROOT / "workflow/resources/pong/seed1.safetensors"
COLLECT = {"job": "collect.episodes", "split": "train", "seed": 0, "start": 0}
GRIDWORLD = COLLECT | {"task": {"kind": "gridworld", "other_policy": "explorer"}, "stop": 60}
RALLIES = {"task": {"kind": "pong", "policy": str(POLICY), "actions": "sampled"}, "stop": 12}
FIT = {"job": "detect.fit", "method": "dsi", "seed": 0, "settings": {"width": 0.0625, "epochs": 16}}
A3C = {"job": "train.a3c", "seed": 0, "steps": [1500], "settings": {"workers": 2}}
DQN = {
    "job": "train.dqn",
    "run": {"experiment": "e", "task": "t", "method": "m", "variant": "v", "seed": 0},
    "task": {"kind": "dqn-games", "environment": "doorkey"},
    "settings": {"evaluations": 1, "evaluation_games": 1, "buffer_size": 1000},
    **{"steps": 1500, "n": 3, "metrics": "metrics"},
}


def start(folder, *arguments, **options):
    folder.mkdir(exist_ok=True)
    return subprocess.Popen(
        [sys.executable, "-m", "dsi.pipeline.jobs", json.dumps(arguments, default=str)],
        cwd=folder,
        env={**os.environ, "DSI_CHECKPOINT_SECONDS": "0.05", "OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def finish(folder, *arguments):
    job = start(folder, *arguments)
    log = job.communicate(timeout=300)[1]
    assert job.returncode == 0, log
    return log


def last_save(folder):
    files = [*folder.glob("*.resume"), *folder.glob("*.resume/*/*.h5")]
    return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=None)


def kill_twice_and_finish(folder, *arguments):
    """Each signal comes once the job has saved anew."""
    for signal in (SIGTERM, SIGKILL):
        earlier, job = last_save(folder), start(folder, *arguments)
        while last_save(folder) == earlier:
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.01)
        job.send_signal(signal)
        log = job.communicate(timeout=60)[1]  # the pipe closes only when its workers have ended
        assert job.returncode in (-signal, 128 + signal), log
        assert ("resuming from" in log) == (signal == SIGKILL)
        assert [each.suffix for each in folder.glob("[!.]*")] == [".resume"]
    assert "resuming from" in finish(folder, *arguments)
    assert not [*folder.glob("*.resume"), *folder.glob(".*")]


def test_a_killed_fit_ends_with_the_very_same_weights(planted_file, tmp_path):
    arguments = FIT, {"episodes": planted_file, "output": "model"}
    finish(tmp_path, *arguments)
    kill_twice_and_finish(folder := tmp_path / "killed", *arguments)
    np.testing.assert_equal(load_file(folder / "model"), load_file(tmp_path / "model"))


@pytest.mark.parametrize("job", [GRIDWORLD, COLLECT | RALLIES], ids=["gridworld", "pong"])
def test_a_killed_collection_ends_with_the_same_episodes(tmp_path, job):
    finish(tmp_path, job, {"output": "e.h5"})
    kill_twice_and_finish(folder := tmp_path / "killed", job, {"output": "e.h5"})
    with dsi.EpisodeStore(folder / "e.h5") as got, dsi.EpisodeStore(tmp_path / "e.h5") as whole:
        assert (got.names, got.digest) == (whole.names, whole.digest)


@pytest.mark.parametrize(
    "job", [pytest.param(A3C, marks=pytest.mark.slow), DQN], ids=["a3c", "dqn"]
)
def test_a_killed_agent_goes_on_training(tmp_path, job):
    outputs = {"policies": ["policy"], "curve": "curve"}
    kill_twice_and_finish(folder := tmp_path / "killed", job, outputs)
    assert load_file(folder / "policy")


@pytest.mark.parametrize(("identity", "replayed"), [("same", [2, 3]), ("other", [0, 1, 2, 3])])
def test_a_collection_plays_only_what_it_has_not_kept(tmp_path, monkeypatch, identity, replayed):
    monkeypatch.setenv("DSI_CHECKPOINT_SECONDS", "0")
    played = []

    def play(games):
        for game in games:
            if game == fails_at:
                raise KeyboardInterrupt
            played.append(game)
            yield [dsi.Episode([[float(game)]], name=f"{game}{half}") for half in "ab"]

    fails_at = 2
    with pytest.raises(KeyboardInterrupt):
        collect(tmp_path / "e.h5", range(4), play, {}, "same")
    fails_at = None
    collect(tmp_path / "e.h5", range(4), play, {}, identity)
    assert played == [0, 1, *replayed]
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        assert store.names == [f"{game}{half}" for game in range(4) for half in "ab"]


@pytest.mark.parametrize("job", ["collect", "fit"])
def test_a_full_disk_gives_a_message_and_no_output(planted_file, tmp_path, job):
    arguments = FIT | {"episodes": planted_file} if job == "fit" else GRIDWORLD | {"stop": 100}
    earlier = shutil.copy(planted_file, tmp_path / "out").read_bytes()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process = start(tmp_path, arguments, {"output": "out"}, preexec_fn=little_room)
    log = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert re.search(r"error: out\S*: could not be written", log)
    assert "Traceback" not in log
    assert (tmp_path / "out").read_bytes() == earlier
    assert not list(tmp_path.rglob("*.partial*"))


def test_a_full_disk_at_a_checkpoint_gives_a_message_and_keeps_the_last_one(tmp_path):
    checkpoint = Checkpoint(tmp_path / "model.resume", "same")
    checkpoint.save({"step": 1})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(dsi.DsiError, match=r"model\.resume: could not be written .*too large"):
            checkpoint.save({"step": 2, "weights": torch.zeros(2**20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoint.load() == {"step": 1}
