"""Real jobs, killed or out of disk space. What they saved is used, and nothing else is."""

import multiprocessing
import os
import re
import resource
import shutil
import time
from pkgutil import resolve_name
from signal import SIGKILL, SIGTERM

import numpy as np
import pytest
import torch
from programs import ROOT
from pydantic import validate_call
from safetensors.numpy import load_file

import dsi
from dsi.pipeline.stages.collection import collect
from dsi.runtime.checkpoints import Checkpoint
from dsi.runtime.command import run_command

POLICY = ROOT / "workflow/resources/pong/seed1.safetensors"
RUN = {"experiment": "e", "task": "t", "method": "dsi", "variant": "v", "seed": 0}
COLLECT = {"stage": "episodes:collect_episodes", "split": "train", "seed": 0, "start": 0}
GRIDWORLD = COLLECT | {"task": {"kind": "gridworld", "other_policy": "explorer"}, "stop": 60}
RALLIES = {"task": {"kind": "pong", "policy": POLICY, "actions": "sampled"}, "stop": 12}
FIT = {"stage": "scores:train_detector", "run": RUN, "metrics": "metrics"}
FIT["settings"] = {"width": 0.0625, "epochs": 16}
A3C = {"stage": "policies:train_a3c", "seed": 0, "steps": [1500], "settings": {"workers": 2}}
DQN = {
    "stage": "policies:train_dqn",
    "task": {"kind": "dqn-games", "environment": "doorkey"},
    "settings": {"evaluations": 1, "evaluation_games": 1, "buffer_size": 1000},
    **{"run": RUN, "steps": 1500, "lookahead": 3, "metrics": "metrics"},
}


class Job:
    """A stage in a process of its own. All are forks of one that has imported torch."""

    def __init__(self, folder, arguments, room=resource.RLIM_INFINITY):
        folder.mkdir(exist_ok=True)
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["dsi.detectors.api", "dsi.pipeline.agents.dqn"])
        self._log, writer = context.Pipe(duplex=False)
        self.process = context.Process(target=self._work, args=(folder, writer, room, arguments))
        self.process.start()
        writer.close()

    @staticmethod
    def _work(folder, log, room, arguments):
        os.chdir(folder)
        os.dup2(log.fileno(), 2)
        os.environ["DSI_CHECKPOINT_SECONDS"] = "0.05"
        torch.set_num_threads(1)
        stage = validate_call(resolve_name(f"dsi.pipeline.stages.{arguments.pop('stage')}"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        run_command(lambda: stage(**arguments))

    def end(self):
        """Its exit code and its log, whose pipe closes only when its workers have ended too."""
        with self._log, os.fdopen(self._log.fileno(), closefd=False) as log:
            text = log.read()
        self.process.join()
        return self.process.exitcode, text


def finish(folder, arguments):
    code, log = Job(folder, arguments).end()
    assert code == 0, log
    return log


def last_save(folder):
    files = [*folder.glob("*.resume"), *folder.glob("*.resume/*/*.h5")]
    return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=None)


def kill_twice_and_finish(folder, arguments):
    """Each signal comes once the job has saved anew."""
    for signal in (SIGTERM, SIGKILL):
        earlier, job = last_save(folder), Job(folder, arguments)
        while last_save(folder) == earlier:
            assert job.process.is_alive(), job.end()
            time.sleep(0.01)
        os.kill(job.process.pid, signal)
        code, log = job.end()
        assert code in (-signal, 128 + signal), log
        assert ("resuming" in log) == (signal == SIGKILL)
        assert [each.suffix for each in folder.glob("[!.]*")] == [".resume"]
    assert "resuming" in finish(folder, arguments)
    assert not [*folder.glob("*.resume"), *folder.glob(".*")]


def test_a_killed_fit_ends_with_the_very_same_weights(planted_file, tmp_path):
    arguments = FIT | {"episodes": planted_file, "model": "model"}
    finish(tmp_path, arguments)
    kill_twice_and_finish(folder := tmp_path / "killed", arguments)
    np.testing.assert_equal(load_file(folder / "model"), load_file(tmp_path / "model"))


@pytest.mark.parametrize("job", [GRIDWORLD, COLLECT | RALLIES], ids=["gridworld", "pong"])
def test_a_killed_collection_ends_with_the_same_episodes(tmp_path, job):
    finish(tmp_path, job | {"output": "e.h5"})
    kill_twice_and_finish(folder := tmp_path / "killed", job | {"output": "e.h5"})
    with dsi.EpisodeStore(folder / "e.h5") as got, dsi.EpisodeStore(tmp_path / "e.h5") as whole:
        assert (got.names, got.digest) == (whole.names, whole.digest)


@pytest.mark.parametrize(
    "job", [pytest.param(A3C, marks=pytest.mark.slow), DQN], ids=["a3c", "dqn"]
)
def test_a_killed_agent_goes_on_training(tmp_path, job):
    kill_twice_and_finish(tmp_path, job | {"checkpoints": "policies", "curve": "curve"})
    assert load_file(tmp_path / "policies/1500.safetensors")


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
    fit, games = {"episodes": planted_file, "model": "out"}, {"stop": 100, "output": "out"}
    if job == "fit":
        dsi.fit(planted_file, "random").save(tmp_path / "out")
    else:
        shutil.copy(planted_file, tmp_path / "out")
    earlier = (tmp_path / "out").read_bytes()
    code, log = Job(tmp_path, FIT | fit if job == "fit" else GRIDWORLD | games, room=20_000).end()
    assert code == 1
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
