"""How jobs find, share and use GPUs. The processes are real; the GPUs are stand-ins."""

import os
import subprocess
import sys
import time
from copy import deepcopy
from functools import partial

import psutil
import pytest
import torch
from programs import ROOT, run

import dsi
from dsi.detectors.learned import Training
from dsi.detectors.networks.lstm import Lstm
from dsi.runtime import device
from dsi.runtime.device import claim_device, reproducible

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update"
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nFor debugging"

JOB = """
import os, signal, sys, types, torch
from dsi.runtime import device

device._try_a_kernel = lambda gpu: None
for visible in sys.stdin:  # the child of a fork needs no second import of torch
    if os.fork() == 0:
        gpus = visible.split()
        torch.cuda.is_available = lambda: True
        torch.cuda.device_count = lambda: len(gpus)
        torch.cuda.get_device_name = lambda index: "stand-in"
        torch.cuda.get_device_properties = lambda index: types.SimpleNamespace(uuid=gpus[index])
        os.write(1, f"{os.getpid()} {gpus[device.claim_device().index]}\\n".encode())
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


def test_everything_runs_on_a_pretend_gpu():
    options = "--pretend-gpu", "-m", "not real_gpu", "--tb=short", "-p", "no:cacheprovider"
    done = run("pytest", "tests/test_gpu.py", *options, cwd=ROOT, PYTEST_ADDOPTS="")
    assert done.returncode == 0, done.stdout[-8000:]
    assert "skipped" not in done.stdout


def raising(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.fixture
def old_driver(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", raising(RuntimeError(OLD_DRIVER)))
    for name in ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.usefixtures("old_driver")
def test_an_old_driver_stops_only_a_job_that_holds_a_gpu(monkeypatch, caplog):
    claim = claim_device.__wrapped__
    assert claim().type == "cpu"
    assert "cu126" in caplog.text
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(dsi.DsiError, match=r"too old \(found version 12040\)\. Install .*cu126"):
        claim()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert claim().type == "cpu"


@pytest.mark.usefixtures("old_driver")
def test_the_cpu_build_warns_in_a_job_that_holds_a_gpu(monkeypatch, caplog):
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    assert claim_device.__wrapped__().type == "cpu"
    assert "holds a GPU, but torch is a build without CUDA" in caplog.text


def test_a_card_that_torch_has_no_code_for_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "_lock_least_busy_gpu", lambda: 0)
    monkeypatch.setattr(torch, "ones", raising(RuntimeError(NO_KERNEL)))
    with pytest.raises(dsi.DsiError, match=r"no kernel image .*cu126.*V100.*chooses the CPU$"):
        claim_device.__wrapped__()


def test_reproducible_asks_for_deterministic_kernels_and_for_nothing_else(monkeypatch, request):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(cudnn, "benchmark", True)
    request.addfinalizer(partial(setattr, cudnn.conv, "fp32_precision", cudnn.conv.fp32_precision))
    cudnn.conv.fp32_precision = "ieee"

    def state():
        algorithms = torch.are_deterministic_algorithms_enabled()
        return algorithms, cudnn.deterministic, cudnn.benchmark, cudnn.conv.fp32_precision

    with reproducible():
        assert state() == (True, True, False, "ieee")
    assert state() == (False, False, True, "ieee")


def test_a_copied_lstm_flattens_its_own_weights(monkeypatch):
    lstm, flattened = Lstm(2, 3), []
    monkeypatch.setattr(Lstm, "flatten_parameters", lambda self: flattened.append(self))
    copy = deepcopy(lstm)
    assert flattened == [copy]
    assert copy._flat_weights[0] is copy.weight_ih_l0


def test_a_fit_that_fills_the_gpu_names_the_settings_that_help(planted_file, monkeypatch):
    error = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
    monkeypatch.setattr(Training, "run", raising(error))
    with pytest.raises(dsi.DsiError, match=r"the GPU ran out of memory.*batch_size"):
        dsi.fit(planted_file, "dsi")


def test_a_command_that_runs_out_of_memory_says_so():
    script = "import torch, dsi.runtime.command as c; c.run_command(lambda: torch.empty(2**60))"
    done = run(sys.executable, "-c", script)
    assert (done.returncode, "memory ran out" in done.stderr, "Traceback" in done.stderr) == (
        1,
        True,
        False,
    )
