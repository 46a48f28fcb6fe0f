"""Where and how torch computes."""

import logging
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import torch
from filelock import BaseFileLock, FileLock, Timeout

from dsi.runtime.provenance import gpu_in_use

log = logging.getLogger(__name__)

_MAX_JOBS_PER_GPU = 64
_held_locks: list[BaseFileLock] = []


@cache
def claim_device() -> torch.device:
    """The least busy visible GPU, held until this process ends; the CPU if there is none."""
    if not torch.cuda.is_available():
        log.info("no GPU found: running on the CPU with %d thread(s)", torch.get_num_threads())
        return torch.device("cpu")
    index = _lock_least_busy_gpu()
    gpu_in_use["name"] = torch.cuda.get_device_name(index)
    log.info("running on cuda:%d (%s)", index, gpu_in_use["name"])
    return torch.device("cuda", index)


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
    with (
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
        torch.random.fork_rng(gpus, enabled=seed is not None),
    ):
        if seed is not None:
            seed_generators(seed, device)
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
