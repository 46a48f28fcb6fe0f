"""How the jobs of one machine share its GPUs. The processes are real; the GPUs are stand-ins."""

import os
import subprocess
import sys
import time

import psutil
import pytest

JOB = """
import os, signal, sys, types, torch
from dsi.runtime.device import claim_device

for visible in sys.stdin:  # the child of a fork needs no second import of torch
    if os.fork() == 0:
        gpus = visible.split()
        torch.cuda.is_available = lambda: True
        torch.cuda.device_count = lambda: len(gpus)
        torch.cuda.get_device_name = lambda index: "stand-in"
        torch.cuda.get_device_properties = lambda index: types.SimpleNamespace(uuid=gpus[index])
        os.write(1, f"{os.getpid()} {gpus[claim_device().index]}\\n".encode())
        signal.pause()
"""


@pytest.fixture
def start(tmp_path):
    """Starts jobs all at once, and gives each one's process and GPU."""
    launcher = subprocess.Popen(
        [sys.executable, "-c", JOB],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        start_new_session=True,
    )

    def start_jobs(count, visible):
        print(*[visible] * count, sep="\n", file=launcher.stdin, flush=True)
        return dict(launcher.stdout.readline().split() for _ in range(count))

    with launcher:
        yield start_jobs
        os.killpg(launcher.pid, 9)


def test_four_jobs_take_four_gpus_and_more_share_them_evenly(start):
    assert sorted(start(4, "a b c d").values()) == list("abcd")
    assert sorted(start(4, "a b c d").values()) == list("abcd")
    assert sorted(start(2, "d b").values()) == list("bd")
    assert sorted(start(2, "a b c d").values()) == list("ac")


def test_killed_jobs_free_their_gpu(start):
    jobs = start(2, "a b") | start(2, "a b")
    first_on_a = next(job for job, gpu in jobs.items() if gpu == "a")
    killed = [first_on_a, *(job for job, gpu in jobs.items() if gpu == "b")]
    for job in killed:
        os.kill(int(job), 9)
    while any(psutil.Process(int(job)).status() != psutil.STATUS_ZOMBIE for job in killed):
        time.sleep(0.01)
    assert list(start(1, "a b").values()) == ["b"]
