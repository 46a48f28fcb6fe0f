"""A file of known moments: a user's own, or the clear drops of `dsi rewind`."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.names import listed
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.outcomes.sheet import read_sheet
from dsi.importing.outcomes.values import is_missing, parse_numbers
from dsi.importing.recording import reading

log = logging.getLogger(__name__)

_UNITS = ("step", "frame", "time")
_KINDS_OF_REWIND = {"step", "gradual", "start", "unclear"}


def read_truth(path: Path, episodes: EpisodeStore, decimal: str | None) -> dict[int, list[int]]:
    """The known steps, by the episode's index. A row without a moment, or with -1, is skipped."""

    def is_header(columns: Sequence[str]) -> bool:
        return "episode" in columns and any(unit in columns for unit in _UNITS)

    sheet = read_sheet(path, is_header, "'episode' and one of 'step', 'frame' and 'time'")
    names, steps, unmatched = NameIndex(episodes.names), defaultdict(list), []
    rows = {row.line: row for row in sheet.rows}
    units = {each: each for each in _UNITS if each in sheet.columns}
    with reading(path):
        if rows and all(row.cells.get("kind") in _KINDS_OF_REWIND for row in rows.values()):
            rows = {line: row for line, row in rows.items() if row.cells["kind"] == "step"}
            if "step" in units:
                units["step"] = "frame"  # it counts the simulator's steps, whatever the stride
            if not rows:
                raise DsiError("none of its failures has one clear drop, so it gives no moment")
        given = defaultdict[int, dict[str, float]](dict)
        for column, unit in units.items():
            cells = {
                n: row.cells[column]
                for n, row in rows.items()
                if not is_missing(row.cells[column]) and "step" not in given[n]
            }
            for line, value in _numbers(cells, sheet.separator, decimal).items():
                given[line].setdefault(unit, value)
        for line, values in given.items():
            with reading(f"line {line}"):
                if not values:
                    continue
                if (index := names.find(name := rows[line].cells["episode"])) is None:
                    unmatched.append(name)
                elif next(iter(values.values())) != -1:
                    steps[index].append(_step_of(values, episodes, index))
        if not steps:
            raise DsiError(f"gives no moment of any episode, such as {episodes.names[0]!r}")
    if unmatched:
        log.warning("warning: %s: these rows match no episode: %s", path, listed(unmatched))
    return dict(steps)


def _numbers(cells: Mapping[int, str], separator: str, decimal: str | None) -> dict[int, float]:
    """A time may be typed as a player shows it, such as 1:02.5."""
    fields = {line: cell.removesuffix("s").split(":") for line, cell in cells.items()}
    values = dict.fromkeys(cells, 0.0)
    for place in range(max(map(len, fields.values()), default=0)):
        typed = {line: each[-1 - place] for line, each in fields.items() if place < len(each)}
        for line, number in parse_numbers(typed, separator, decimal).items():
            values[line] += number * 60**place
    return values


def _step_of(values: Mapping[str, float], episodes: EpisodeStore, index: int) -> int:
    """The first of `values` counts, but not a frame that its time shows to be another camera's."""
    unit, origin = next(iter(values)), episodes.origin(index)
    if unit == "frame" and "time" in values and "time" in origin:
        times, period = origin["time"], np.diff(origin["time"]).max(initial=0)
        frames = origin.get("frame", np.arange(len(times)))
        is_within = times[0] <= values["time"] < times[-1] + period
        is_off = abs(np.interp(values[unit], frames, times) - values["time"]) > period / 2
        unit = "time" if is_within and (is_off or values[unit] > frames[-1]) else unit
    return _step_at(values[unit], unit, episodes, index)


def _step_at(value: float, unit: str, episodes: EpisodeStore, index: int) -> int:
    steps = np.arange(episodes.lengths[index])
    places: Array | None = {"step": steps, "frame": steps, **episodes.origin(index)}.get(unit)
    if places is None:
        raise DsiError("these episodes have no times; give a step or a frame")
    spacing = np.diff(places).max(initial=0)
    if not places[0] - spacing / 2 <= value < places[-1] + max(spacing, 1e-9):
        raise DsiError(
            f"{unit} {value:g} lies outside {episodes.names[index]!r}, which runs from"
            f" {places[0]:g} to {places[-1]:g}"
        )
    return int(np.abs(places - value).argmin())
