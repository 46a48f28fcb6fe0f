"""Where and how torch computes."""

import logging
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from dsi.errors import DsiError

log = logging.getLogger(__name__)

_OLD_DRIVER = "driver on your system is too old"
_OTHER_CARD = "no kernel image", "not compatible with devices"
_MAX_JOBS_PER_GPU = 64
_held_locks: list[BaseFileLock] = []
gpu_in_use: dict[str, str] = {}
"""The name of the GPU that this process has claimed, for the record of a job."""


@cache
def claim_device() -> torch.device:
    """The least busy visible CUDA GPU, held until this process ends; the CPU if there is none."""
    if not torch.cuda.is_available():
        _notice_an_unused_gpu()
        log.info("no GPU found: running on the CPU with %d thread(s)", torch.get_num_threads())
        return torch.device("cpu")
    try:
        device = torch.device("cuda", _lock_least_busy_gpu())
        _try_a_kernel(device)
    except RuntimeError as error:
        raise DsiError(f"{_unusable(error)}. CUDA_VISIBLE_DEVICES=-1 chooses the CPU") from None
    gpu_in_use["name"] = torch.cuda.get_device_name(device)
    log.info("running on %s (%s)", device, gpu_in_use["name"])
    return device


def _try_a_kernel(device: torch.device) -> None:
    """torch also calls a card available for which it has no code."""
    torch.ones(1, device=device).item()
    torch.backends.cudnn.version()  # raises if cuDNN does not support the card


def _notice_an_unused_gpu() -> None:
    """A job that holds a GPU fails rather than waste it, unless torch's CPU build was chosen."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    is_held = not is_hidden and any(map(os.environ.get, ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")))
    if torch.version.cuda is None:
        if is_held:
            log.warning("warning: this job holds a GPU, but torch is a build without CUDA")
    elif not is_hidden:
        try:
            torch.cuda.init()  # for its reason
        except RuntimeError as error:
            if is_held:
                raise DsiError(_unusable(error)) from None
            if _OLD_DRIVER in str(error):
                log.warning("warning: %s", _unusable(error))


def _unusable(error: RuntimeError) -> str:
    reason = str(error).partition("\n")[0].partition(". ")[0]
    message = f"torch {torch.__version__} cannot use the GPU: {reason}"
    if not any(sign in reason for sign in (_OLD_DRIVER, *_OTHER_CARD)):
        return message
    return (
        f"{message}. Install another build, as https://pytorch.org/get-started/locally shows:"
        " the one for CUDA 12.6 (cu126) serves drivers before 580, and the V100 and older cards;"
        " Blackwell cards need 12.9 or later"
    )


def _lock_least_busy_gpu() -> int:
    # Snakemake's `gpu` resource only counts jobs, so they settle the devices among themselves.
    user = os.getuid() if hasattr(os, "getuid") else ""  # on Windows, each has a folder already
    folder = Path(tempfile.gettempdir(), f"dsi-gpus-{user}")
    with FileLock(folder / "choosing"):
        free = [_free_seats(folder, index) for index in range(torch.cuda.device_count())]
        index = max(range(len(free)), key=lambda each: len(free[each]))
        for seat in free[index][:1]:
            seat.acquire()
            _held_locks.append(seat)
    return index


def _free_seats(folder: Path, index: int) -> list[BaseFileLock]:
    """A job holds one seat of its GPU. The kernel frees it when the job ends, however it does."""
    uuid, free = torch.cuda.get_device_properties(index).uuid, list[BaseFileLock]()
    for number in range(_MAX_JOBS_PER_GPU):
        seat = FileLock(folder / f"{uuid}.{number}")
        with suppress(Timeout), seat.acquire(blocking=False):
            free.append(seat)
    return free


@contextmanager
def reproducible(seed: int | None = None, device: torch.device | None = None) -> Iterator[None]:
    """Use deterministic kernels and draw from `seed`, leaving the caller's generators alone."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with _deterministic_kernels(), torch.random.fork_rng(gpus, enabled=seed is not None):
        if seed is not None:
            seed_generators(seed, device)
        yield


@contextmanager
def _deterministic_kernels() -> Iterator[None]:
    """A CPU's are so already. An operation that has none warns, unless the caller is stricter."""
    if not torch.cuda.is_initialized():
        yield
        return
    # Not `use_deterministic_algorithms`, which takes seconds to import the compiler.
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode(before or "warn")
    try:
        with cudnn_with(benchmark=False, deterministic=True):
            yield
    finally:
        torch.set_deterministic_debug_mode(before)


@contextmanager
def cudnn_with(**flags: bool) -> Iterator[None]:
    """Unlike `torch.backends.cudnn.flags`, it leaves all others alone, such as the precision."""
    cudnn = torch.backends.cudnn
    with ExitStack() as restore:
        for name, value in flags.items():
            restore.callback(setattr, cudnn, name, getattr(cudnn, name))
            setattr(cudnn, name, value)
        yield


def seed_generators(seed: int, device: torch.device | None) -> None:
    """Not `torch.manual_seed`, which formats a stack trace for each kind of absent device."""
    torch.default_generator.manual_seed(seed)
    if device is not None and device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)


def hardware_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{platform.machine()} CPU, {torch.get_num_threads()} thread(s)"
