"""Reads clocks, and finds the row of each stream that goes with each step."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.keys import TIME_UNITS
from dsi.importing.names import column_key, words_in

_SHARE_OF_DURATION, _MOST_OF_IT = 0.05, 0.9
_SAME_RATE = 1.21  # 25 and 30 frames a second still go together
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)\s*([ap]m)?", re.IGNORECASE)
_DAY = 86_400
_YEAR_2001, _YEAR_2096 = 1e9, 4e9  # in seconds since 1970
_SERIAL_DATES = 36_526, 55_000  # a spreadsheet's days, from 2000 to 2050


class Timeline(NamedTuple):
    key: str
    rows: int
    times: Array | None
    origin: float | None = None
    """What `times` count from, on a clock that other streams may share."""


def rows_at(steps: Array, lead: Timeline, other: Timeline) -> Array:
    """The rows of `other` at these `steps` of `lead`.

    Streams on one clock are matched by it, and a step before the other's first row gets -1.
    Otherwise one row more or less is the last observation, which has no action, and streams at
    other rates are matched by time, each from its own start. A step never gets a later row, which
    would show an event before it happens.
    """
    if (own := _on_the_clock_of(lead, other)) is not None and lead.times is not None:
        return _latest(own, lead.times[steps])
    if other.rows and abs(lead.rows - other.rows) <= 1:
        return steps.clip(max=other.rows - 1)
    problem = f"its streams differ in length: {lead.key} {lead.rows}, {other.key} {other.rows}"
    if lead.times is None or other.times is None or min(lead.rows, other.rows) < 2:
        raise DsiError(problem)
    wanted, given = lead.times - lead.times[0], other.times - other.times[0]
    period = max(wanted[-1] / (lead.rows - 1), given[-1] / (other.rows - 1))
    if abs(wanted[-1] - given[-1]) > max(1.5 * period, _SHARE_OF_DURATION * wanted[-1]):
        raise DsiError(f"{problem}, and last {wanted[-1]:.2f} s and {given[-1]:.2f} s")
    return _latest(given, wanted[steps])


def _latest(times: Array, moments: Array) -> Array:
    return np.asarray(np.searchsorted(times, moments + 1e-6, side="right") - 1)


def steps_in_common(
    steps: Array, lead: Timeline, others: list[Timeline]
) -> tuple[Array, list[str]]:
    """Which of `steps` come once all streams have begun, and warnings of those that fall short."""
    begun, warnings = np.ones(len(steps), bool), []
    for other in others:
        if (own := _on_the_clock_of(lead, other)) is None or lead.times is None:
            continue
        begun &= (has_begun := _latest(own, lead.times[steps]) >= 0)
        if has_begun.mean() < 0.5:
            raise DsiError(f"{other.key} begins only after half of {lead.key}; give it as --show")
        if has_begun.mean() < _MOST_OF_IT:
            warnings.append(f"its steps begin only when {other.key} does")
        if (lead.times <= own[-1] + np.diff(own).max(initial=0)).mean() < _MOST_OF_IT:
            warnings.append(f"{other.key} ends early, and keeps its last value")
    return begun, warnings


def _on_the_clock_of(lead: Timeline, other: Timeline) -> Array | None:
    """The times of `other` as `lead` counts them, if they are other times on the same clock."""
    if lead.origin is None or other.origin is None or lead.times is None or other.times is None:
        return None
    times: Array = other.times + (other.origin - lead.origin)
    # Tables that start together and are as long were written row by row, whatever they count in.
    is_twin = not lead.origin and times[0] == lead.times[0] and abs(lead.rows - other.rows) <= 1
    if is_twin or np.array_equal(times, lead.times):
        return None
    overlap = times[0] <= lead.times[-1] and times[-1] >= lead.times[0]
    if not overlap and lead.origin != other.origin and min(lead.origin, other.origin) > _YEAR_2001:
        raise DsiError(f"{lead.key} and {other.key} were not recorded at the same time")
    return times if overlap or lead.origin == other.origin != 0 else None


def times_faster(times: Array | None, rate: float) -> float:
    """How many times more steps a second than `rate` these are; 1 unless they clearly differ."""
    factor = (rate_of(times) or rate) / rate
    return 1 if 1 / _SAME_RATE <= factor <= _SAME_RATE else factor


def rate_of(times: Array | None) -> float | None:
    """Steps a second. The median of short spans ignores pauses, and evens out bursts."""
    if times is None or len(times) < 3:
        return None
    span = min(len(times) // 8 + 1, 4)
    period = float(np.median(times[span:] - times[:-span])) / span
    return 1 / period if period > 0 else None


def seconds(heading: str, values: Array, lines: Array, unit: str | None) -> tuple[Array, float]:
    """A clock's values in seconds, and their origin. `unit` is an option's, or a row of units'.

    Dates count from the first row, and other numbers stay as they are.
    """
    if values.dtype.kind not in "UT" and len(unknown := lines[~np.isfinite(values)]):
        raise DsiError(f"line {unknown[0]} has no time")
    words = [*words_in(unit or ""), *words_in(heading)[::-1]]
    scale = next((TIME_UNITS[word] for word in words if word in TIME_UNITS), None)
    if values.dtype.kind in "Mm":
        second, start = np.timedelta64(1, "s"), values[0] - np.zeros((), values.dtype)
        times, origin = (values - values[0]) / second, start / second
    elif values.dtype.kind in "UT":
        times = _from_text(heading, values.tolist(), lines, scale)
        times, origin = times - times[0], times[0]
    else:
        scale = scale or _evident_unit(heading, values)
        start = values[0] if values[0] * scale > _YEAR_2001 / 10 else 0
        times, origin = (values - start) * scale, start * scale
    if len(back := np.flatnonzero(np.diff(times) < 0)):
        raise DsiError(
            f"line {lines[back[0] + 1]}: its {heading} is earlier than the row's before; sort the"
            " rows, or name another --time-column"
        )
    return np.asarray(times, float).round(9), float(origin)


def _evident_unit(heading: str, values: Array) -> float:
    """The one unit in which a logger would write such numbers."""
    first, steps = float(values[0]), np.diff(values.astype(float))
    step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0
    for unit in (1.0, 1e-3, 1e-6, 1e-9):
        if _YEAR_2001 < first * unit < _YEAR_2096 and step * unit < 1000:
            return unit
    is_round = np.allclose(values, values.round(4), rtol=0, atol=1e-8)
    if _SERIAL_DATES[0] < first < _SERIAL_DATES[1] and step < 0.002 and not is_round:
        # As seconds, these would be 50,000 rows a second, or by chance whole seconds as days.
        if step < 2e-5 or abs(step * _DAY - round(step * _DAY)) < 0.005:
            return _DAY
    elif step < 2 or (steps < 0).any():
        return 1.0
    elif step >= 5e6:
        return 1e-9
    elif column_key(heading) == "timestamp" and first > 1e6 and 2000 < step < 2e6:
        return 1e-6  # since boot, as flight controllers count
    raise DsiError(f"its {heading} rises by {step:g} a row; give its unit with --time-unit")


def _from_text(heading: str, cells: list[str], lines: Array, scale: float | None) -> Array:
    with suppress(ValueError):
        dates = [datetime.fromisoformat(cell) for cell in cells]
        return np.array([date.replace(tzinfo=date.tzinfo or UTC).timestamp() for date in dates])
    # Only the clock is read, since 01/02 may be either of two days.
    clocks = []
    for line, cell in zip(lines, cells, strict=True):
        if not (found := _CLOCK.search(cell)):
            raise DsiError(f"line {line}: {cell!r} is no time; write seconds or an ISO date")
        hour, minute, second, half = found.groups("")
        if not hour and second.isdigit():
            if not (scale or half or found.start()):
                raise DsiError(
                    f"its {heading} {cell!r} needs --time-unit s or min for its last part"
                )
            if half or found.start() or scale != 1:
                hour, minute, second = minute, second, "0"
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
        clocks.append(3600 * hours + 60 * int(minute) + float(second.replace(",", ".")))
    return np.asarray(np.unwrap(clocks, period=_DAY))
