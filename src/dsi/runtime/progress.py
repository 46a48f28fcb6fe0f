"""A long job's progress: its bars, each step of which is a safe point, and when it is saved."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from tqdm import tqdm

from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked

Item = TypeVar("Item")

_VARIABLE = "DSI_CHECKPOINT_SECONDS"
_USUAL_SECONDS = "30"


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


class SaveTimer:
    def __init__(self) -> None:
        chosen = os.environ.get(_VARIABLE) or _USUAL_SECONDS
        try:
            self._pause = float(chosen)
        except ValueError:
            raise DsiError(f"{_VARIABLE} must be a number of seconds, not {chosen!r}") from None
        self._due_at = time.monotonic() + self._pause

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A state that takes over a second to save, such as a replay buffer, is due less often."""
        started = time.monotonic()
        yield
        now = time.monotonic()
        self._due_at = now + self._pause * max(1, now - started)
