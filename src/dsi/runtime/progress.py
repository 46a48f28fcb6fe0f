"""Progress bars, on a terminal or in a log file."""

import sys
from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    return tqdm(items, label, total, **_timing())


def counter(label: str, total: int, done: int = 0) -> "tqdm[NoReturn]":
    """A bar that its caller updates."""
    return tqdm(desc=label, total=total, initial=done, **_timing())


def _timing() -> dict[str, Any]:
    """A bar stays hidden for short work, and writes seldom to a log file."""
    interval = 0.2 if sys.stderr.isatty() else 20.0
    return {"delay": 1.0, "mininterval": interval, "maxinterval": 3 * interval}
