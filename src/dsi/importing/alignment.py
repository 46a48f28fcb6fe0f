"""Reads clocks, and finds the row of each stream that goes with each step."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.names import column_key

_SHARE_OF_DURATION = 0.05
_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "μs", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "minutes"], 60.0),
    **dict.fromkeys(["h", "hours"], 3600.0),
}
_HEADING = re.compile(
    r"(t|time|times|time_?stamps?|date_?time|elapsed(_time)?|sim_time|seconds|zeit|temps)"
    rf"(_?[(\[/]?_?(in_)?({'|'.join(_UNITS)})[)\]]?)?"
)
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)\s*([ap]m)?", re.IGNORECASE)
_DAY = 86_400
_EPOCH_OF_1973 = 1e8


class Timeline(NamedTuple):
    key: str
    rows: int
    times: Array | None


def rows_at(steps: Array, lead: Timeline, other: Timeline) -> Array:
    """The rows of `other` at these `steps` of `lead`.

    One row more or less is the last observation, which has no action: the last row is repeated.
    Streams at other rates are matched by time, each from its own start.
    """
    if other.rows and abs(lead.rows - other.rows) <= 1:
        return steps.clip(max=other.rows - 1)
    problem = f"its streams differ in length: {lead.key} {lead.rows}, {other.key} {other.rows}"
    if lead.times is None or other.times is None or min(lead.rows, other.rows) < 2:
        raise DsiError(problem)
    wanted, given = lead.times - lead.times[0], other.times - other.times[0]
    period = max(wanted[-1] / (lead.rows - 1), given[-1] / (other.rows - 1))
    if abs(wanted[-1] - given[-1]) > max(1.5 * period, _SHARE_OF_DURATION * wanted[-1]):
        raise DsiError(f"{problem}, and last {wanted[-1]:.2f} s and {given[-1]:.2f} s")
    # Never a later row, which would show an event before it happens.
    return np.asarray(np.searchsorted(given, wanted[steps] + 1e-6, side="right") - 1)


def time_column(headings: Iterable[str]) -> str | None:
    """A bare `t` comes last, since it may also be a temperature or a count of steps."""
    found = [name for name in headings if _HEADING.fullmatch(column_key(name))]
    return min(found, key=lambda name: column_key(name) == "t", default=None)


def seconds(heading: str, values: Array, lines: Array) -> Array:
    """Dates and times since 1970 count from the first row; other numbers stay as they are."""
    if values.dtype.kind in "Mm":
        times = (values - values[0]) / np.timedelta64(1, "s")
    elif values.dtype.kind == "U":
        times = _from_text(values.tolist(), lines)
    else:
        times = _from_numbers(heading, values)
    if len(unknown := np.flatnonzero(~np.isfinite(times))):
        raise DsiError(f"line {lines[unknown[0]]} has no time")
    if len(back := np.flatnonzero(np.diff(times) < 0)):
        raise DsiError(
            f"line {lines[back[0] + 1]}: its {heading} is earlier than the row's before; sort the"
            " rows, or name another --time-column"
        )
    return np.asarray(times, float).round(9)


def _from_numbers(heading: str, values: Array) -> Array:
    words = re.findall(r"[^\W_]+", column_key(heading))
    unit = _UNITS.get(words[-1]) if words else None
    if unit is None:  # a time since 1970 shows its unit by its size
        unit = next((u for u in (1e-9, 1e-6, 1e-3) if values[0] * u > _EPOCH_OF_1973 * 5), 1.0)
    start = values[0] if values[0] * unit > _EPOCH_OF_1973 else 0
    return np.asarray((values - start) * unit)


def _from_text(cells: list[str], lines: Array) -> Array:
    with suppress(ValueError):
        dates = [datetime.fromisoformat(cell) for cell in cells]
        dates = [date if date.tzinfo else date.replace(tzinfo=UTC) for date in dates]
        return np.array([(date - dates[0]).total_seconds() for date in dates])
    # Only the clock is read, since 01/02 may be either of two days.
    clocks = []
    for line, cell in zip(lines, cells, strict=True):
        if not (found := _CLOCK.search(cell)):
            raise DsiError(f"line {line}: {cell!r} is no time; write seconds or an ISO date")
        hour, minute, second, half = found.groups("0")
        hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
        clocks.append(3600 * hours + 60 * int(minute) + float(second.replace(",", ".")))
    return np.asarray(np.unwrap(np.array(clocks) - clocks[0], period=_DAY))
