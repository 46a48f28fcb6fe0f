"""Progress bars, on a terminal or in a log file."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item] | None, label: str, total: int | None = None, done: int = 0
) -> "tqdm[Item]":
    """A bar that stays hidden for short work, and writes seldom to a log file."""
    interval = 0.2 if sys.stderr.isatty() else 20.0
    bar: tqdm[Item] = tqdm(
        items,  # type: ignore[arg-type]  # tqdm takes None for a bar that is updated by hand
        desc=label,
        total=total,
        initial=done,
        delay=1.0,
        mininterval=interval,
        maxinterval=3 * interval,
    )
    return bar
