"""A line of the table, and measurements in a process of their own."""

import os
import pkgutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

_ROUNDS = 7


@dataclass(frozen=True)
class Line:
    work: str
    measured: str
    value: float | None = None
    unit: str = "×"
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        result = "unmeasured" if self.value is None else f"{self.value:.3g} {self.unit}"
        target = met = ""
        if bound := self.at_least or self.at_most:
            target = f"{'≥' if self.at_least else '≤'} {bound:g} {self.unit}"
            if self.value is not None:
                holds = self.value >= bound if self.at_least else self.value <= bound
                met = "yes" if holds else "**no**"
        return f"| {self.work} | {self.measured} | {result} | {target} | {met} |"


def print_lines(group: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in pkgutil.resolve_name(group)(Path(folder)):
            print(line, flush=True)


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float = 0.0


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def apart(function: Callable[..., T], *arguments: Any) -> T:
    """In a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def in_rounds(
    pair: Callable[..., tuple[float, float]], *arguments: Any
) -> tuple[float, float, str]:
    """The means of two measurements taken in turn, and the range of the first over the second.

    For a ratio whose margin is smaller than the drift in a shared machine's speed.
    """
    pairs = [apart(pair, *arguments) for _ in range(_ROUNDS)]
    ratios = [first / second for first, second in pairs]
    first, second = map(statistics.mean, zip(*pairs, strict=True))
    return first, second, f"{_ROUNDS} rounds, from {min(ratios):.3g} to {max(ratios):.3g} ×"


def usage_of(program: str, *arguments: object) -> Usage:
    """Of a program of this environment, with its peak memory as Linux counts it."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    cpu_seconds = used.ru_utime + used.ru_stime
    return Usage(time.perf_counter() - started, used.ru_maxrss * 1024 / 10**6, cpu_seconds)
