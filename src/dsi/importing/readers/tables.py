"""Tables with a row for each step: what each column is, and which rows make an episode."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.alignment import seconds
from dsi.importing.keys import END_FLAGS, clock_among, default_keys, words_of
from dsi.importing.names import NAME_COLUMNS, column_key, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import is_outcome, offered_by
from dsi.importing.outcomes.sheet import is_monitor
from dsi.importing.readers import stills
from dsi.importing.readers.cuts import UNFINISHED, called, find_cuts
from dsi.importing.readers.grid import Grid, read_grid
from dsi.importing.readers.steps import LazyArray
from dsi.importing.recording import Format, Part, Recording, Signals, has_suffix

SIGNALS = "signals"
"""The stream that a table's columns share."""

_SCORES = ["episode", "step", "score"]
_STEP_WORDS = {"step", "timestep", "frame"}
_STEP_FILLERS = {"time", "episode", "env", "index", "idx", "id", "number", "num", "count", "nr"}


def _recordings(path: Path, options: ImportOptions, _: ExitStack) -> list[Recording]:
    """None, if the table has a row for each episode, as outcomes do, or holds our own scores."""
    grid = read_grid(path, options.decimal)
    headings = list(map(column_key, grid.columns))
    if is_monitor(headings) or headings[:3] == _SCORES:
        return []
    table = Table(grid, options)
    if table.naming and 2 * len(np.unique(grid.columns[table.naming])) > len(grid.lines):
        return []
    found = list(table.episodes(grid))
    if len(found) == 1:
        # Read again later, so that a folder of tables need not fit in memory.
        rows = found[0][1]
        again = partial(read_grid, path, options.decimal)
        return [table.recording(path, grid.rows(rows), lambda: again().rows(rows))]
    recordings = []
    for position, (name, rows, is_finished) in enumerate(found):
        own = replace(
            table.recording(path, grid.rows(rows), partial(grid.rows, rows)),
            name=name or f"episode_{position}",
            home=path.with_suffix(""),
            position=None if name else position,
        )
        recordings.append(own if is_finished else replace(own, outcomes={}, warning=UNFINISHED))
    return recordings


FORMAT = Format(has_suffix(".csv", ".tsv", ".parquet"), _recordings)


def _column(grid: Grid, candidates: Sequence[str]) -> str | None:
    return next(iter(called(map(column_key, candidates), grid.columns)), None)


class Table:
    """What each column is."""

    def __init__(self, grid: Grid, options: ImportOptions) -> None:
        self.options, self.chosen = options, options.outcome_column
        self.naming = _column(grid, [options.name_column or "", *NAME_COLUMNS])
        first = "".join(map(str, grid.columns[self.naming][:1])) if self.naming else ""
        if first.lower().endswith(stills.SUFFIXES):
            self.naming = None  # the file of each step's frame
        self.time = clock_among(grid.columns)
        if options.time_column:
            self.time = _column(grid, [options.time_column])
            if self.time is None:
                raise DsiError(f"has no column {options.time_column!r}: {listed(grid.columns)}")
        others = self.naming, self.time, *options.ends
        self.parts = {
            name: Part(False, name not in others and not is_outcome(name, self.chosen), SIGNALS)
            for name, values in grid.columns.items()
            if values.dtype.kind in "biuf"
        }
        self.texts = [name for name in grid.columns if name not in (*self.parts, *others)]
        words = {name: words_of(name) - _STEP_FILLERS for name in self.parts}
        counters = (name for name, each in words.items() if each and each <= _STEP_WORDS)
        self.counter = next((name for name in counters if grid.columns[name].ndim == 1), None)

    def episodes(self, grid: Grid) -> Iterator[tuple[str | None, Array, bool]]:
        """Each one's name if the table gives it, its rows, and whether it has an end."""
        every = np.arange(len(grid.lines))
        if not self.naming or not len(every):
            rows = np.concatenate(self.runs(grid, every, may_cut=False))
            ends = self.options.ends or called(END_FLAGS, self.parts)
            keys = [key for key in self.parts if key in ends]
            flags = {key: LazyArray.of(np.nan_to_num(grid.columns[key][rows])) for key in keys}
            edges, has_tail = find_cuts(flags, len(rows), self.options.ends)
            runs = [run for own in np.split(rows, edges[1:-1]) for run in self.runs(grid, own)]
            yield from ((None, run, not has_tail or run is not runs[-1]) for run in runs)
            return
        names, codes = np.unique(grid.columns[self.naming], return_inverse=True)
        groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
        for cell, rows in sorted(zip(names.tolist(), groups, strict=True), key=lambda x: x[1][:1]):
            name = str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
            name = f"episode_{name}" if name.isdigit() else name
            blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
            if not self.counter and len(blocks) > 1 and min(map(len, blocks)) > 2:
                raise DsiError(
                    f"line {grid.lines[blocks[1][0]]}: {name} goes on, or is another of that name;"
                    " add a column `step`, or sort the rows by episode"
                )
            for count, run in enumerate(self.runs(grid, rows), 1):
                yield name + f" ({count})" * (count > 1), run, True

    def runs(self, grid: Grid, rows: Array, may_cut: bool = True) -> list[Array]:
        """`rows` in the order of their steps, and cut where those begin again."""
        if not self.counter or not len(rows):
            return [rows]
        steps = grid.columns[self.counter][rows].astype(float)
        counts, changes = np.unique(steps, return_counts=True)[1], np.diff(steps)
        if (steps != steps.round()).any() or (counts.max() > 1 and not may_cut):
            return [rows]
        if counts.max() == 1:
            return [rows[np.argsort(steps)]]
        if 2 * (changes == 0).sum() >= len(changes):
            # A phase of the work, or the frame of a slower camera, unless time stands still too.
            times = grid.columns[self.time][rows] if self.time else steps
            if len(counts) == 1 or np.ptp(counts) or len(np.unique(times)) > len(counts):
                return [rows]
            raise DsiError(
                f"has {counts[0]} rows for each {self.counter}; give each environment's episodes"
                " their own names in a column `episode`"
            )
        starts = np.flatnonzero(changes < 0) + 1
        for start in starts[steps[starts] > steps.min() + 1]:
            raise DsiError(
                f"line {grid.lines[rows[start]]}: its {self.counter} goes back, but not to the"
                " start; sort the rows, or add a column `episode`"
            )
        return np.split(rows, starts)

    def recording(self, path: Path, grid: Grid, again: Callable[[], Grid]) -> Recording:
        words = {name: set(grid.columns[name].tolist()) - {""} for name in self.texts}
        words = {name: each for name, each in words.items() if not is_outcome(name, self.chosen)}
        unread = listed(name for name, each in words.items() if len(each) > 1)
        return Recording(
            *(path.stem, path, len(grid.lines), self.parts, partial(self._read, again)),
            keys=default_keys(self.parts),
            outcomes=offered_by(grid.columns, self.chosen, must_last=False),
            tags={column_key(name): str(*each) for name, each in words.items() if len(each) == 1},
            warning=f"its columns of text are not read ({unread})" if unread else None,
        )

    def _read(self, again: Callable[[], Grid], keys: Sequence[str]) -> dict[str, Signals]:
        grid, read = again(), {}
        if not len(grid.lines):
            raise DsiError("there are no observations")
        if faults := [grid.faults[key] for key in (*keys, self.time) if key in grid.faults]:
            raise DsiError(faults[0])
        clock = self._clock(grid, self.time) if self.time else (None, None)
        for key in keys:
            values = grid.columns[key].reshape(len(grid.lines), -1)
            if len(gaps := grid.lines[~np.isfinite(values).all(axis=1)]):
                raise DsiError(
                    f"line {gaps[0]}, column {key}: the value is missing, NaN or infinite; fill it"
                    " in, or choose other columns with --keys"
                )
            names = [f"{key}[{place}]" for place in range(values.shape[1])]
            read[key] = Signals(values, names if len(names) > 1 else [key], *clock)
        return read

    def _clock(self, grid: Grid, time: str) -> tuple[Array, float]:
        values = grid.columns[time]
        # ROS splits a stamp in two.
        for fraction in {time.replace("sec", each) for each in ("nsec", "nanosec")} - {time}:
            values = values + grid.columns[fraction] / 1e9 if fraction in self.parts else values
        unit = self.options.time_unit or grid.units.get(time)
        return seconds(time, values, grid.lines, unit)
