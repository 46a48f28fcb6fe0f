"""Progress bars, on a terminal or in a log file. Each step of one is a safe point to stop at."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

from dsi.runtime.interrupts import stop_if_asked

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    for item in tqdm(items, label, total, **_timing()):
        stop_if_asked()
        yield item


class _Counter(tqdm):  # type: ignore[type-arg]
    def update(self, n: float | None = 1) -> bool | None:
        stop_if_asked()
        return super().update(n)


def counter(label: str, total: int, done: int = 0) -> _Counter:
    """A bar that its caller updates."""
    return _Counter(desc=label, total=total, initial=done, **_timing())


def _timing() -> dict[str, Any]:
    """A bar stays hidden for short work, and writes seldom to a log file."""
    interval = 0.2 if sys.stderr.isatty() else 20.0
    return {"delay": 1.0, "mininterval": interval, "maxinterval": 3 * interval}
