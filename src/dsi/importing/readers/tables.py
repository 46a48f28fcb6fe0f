"""CSV, TSV and Parquet tables with a row for each step."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.alignment import seconds, time_column
from dsi.importing.keys import default_keys, last_part
from dsi.importing.names import NAME_COLUMNS, column_key, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import is_outcome, offered_by
from dsi.importing.outcomes.sheet import is_monitor
from dsi.importing.readers import stills
from dsi.importing.readers.cuts import END_FLAGS, UNFINISHED, called, find_cuts
from dsi.importing.readers.grid import Grid, read_grid
from dsi.importing.readers.steps import LazyArray
from dsi.importing.recording import Part, Recording, Signals

SUFFIXES = (".csv", ".tsv", ".parquet")
SIGNALS = "signals"
"""The stream that a table's columns share."""

_COUNTER = re.compile(r"(time_?)?step|frame(_index)?|index|sample|row|unnamed:_\d+|__index.*|#")
_SCORES = ["episode", "step", "score"]


def table_recordings(path: Path, options: ImportOptions) -> list[Recording]:
    """None, if the table has a row for each episode, as outcomes do, or holds our own scores."""
    grid = read_grid(path, options.decimal)
    headings = list(map(column_key, grid.columns))
    if is_monitor(headings) or headings[:3] == _SCORES:
        return []
    naming = _column(grid, [options.name_column or "", *NAME_COLUMNS])
    if naming and any(
        str(cell).lower().endswith(stills.SUFFIXES) for cell in grid.columns[naming][:1]
    ):
        naming = None  # the file of each step's frame
    names = np.array([_text(each) for each in grid.columns[naming].tolist()]) if naming else None
    if names is not None and 2 * len(set(names)) > len(names):
        return []
    table = _Table(grid, naming, options)
    if names is None and (several := _cut_by_flags(path, grid, table, options)):
        return several
    if names is None or len(set(names)) <= 1:
        # Read again later, so that a folder of tables need not fit in memory.
        return [table.recording(path, grid, partial(read_grid, path, options.decimal))]
    recordings = []
    order = np.argsort(names, kind="stable")
    starts = np.unique(names[order], return_index=True)[1]
    for rows in sorted(np.split(order, starts[1:]), key=lambda each: each[0]):
        own = partial(grid.rows, rows)
        name = f"episode_{name}" if (name := str(names[rows[0]])).isdigit() else name
        recording = table.recording(path, own(), own)
        recordings.append(replace(recording, name=name, home=path.with_suffix("")))
    return recordings


def _cut_by_flags(
    path: Path, grid: Grid, table: "_Table", options: ImportOptions
) -> list[Recording]:
    """None, unless a column such as `done` ends several episodes."""
    keys = options.ends or called(END_FLAGS, table.parts)
    flags = {k: LazyArray.of(np.nan_to_num(grid.columns[k])) for k in table.parts if k in keys}
    edges, has_tail = find_cuts(flags, len(grid.lines), options.ends)
    if len(edges) <= 2:
        return []
    recordings = []
    for number, span in enumerate(pairwise(edges)):
        own, home = partial(grid.rows, np.arange(*span)), path.with_suffix("")
        recording = table.recording(path, own(), own)
        recordings.append(replace(recording, name=f"episode_{number}", home=home, position=number))
    if has_tail:
        recordings[-1] = replace(recordings[-1], outcomes={}, warning=UNFINISHED)
    return recordings


def _column(grid: Grid, candidates: Sequence[str]) -> str | None:
    headings = {column_key(name): name for name in grid.columns}
    return next((headings[key] for key in map(column_key, candidates) if key in headings), None)


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


class _Table:
    """What each column is."""

    def __init__(self, grid: Grid, naming: str | None, options: ImportOptions) -> None:
        self.ends = options.ends
        self.chosen, self.time = options.outcome_column, time_column(grid.columns)
        if options.time_column:
            self.time = _column(grid, [options.time_column])
            if self.time is None:
                raise DsiError(f"has no column {options.time_column!r}: {listed(grid.columns)}")
        self.parts = {
            name: Part(False, name != naming and self._is_signal(name, values), SIGNALS)
            for name, values in grid.columns.items()
            if values.dtype.kind in "biuf"
        }
        self.texts = [name for name in grid.columns if name not in (*self.parts, self.time, naming)]

    def _is_signal(self, name: str, values: Array) -> bool:
        """Clocks and counters tell only how late it is, and end flags give the outcome away."""
        is_clock = name == self.time or (column_key(name) != "t" and time_column([name]))
        is_other = _COUNTER.fullmatch(column_key(name)) or last_part(name) in END_FLAGS
        return not (is_clock or is_other or name in self.ends or is_outcome(name, self.chosen))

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
        times = seconds(self.time, grid.columns[self.time], grid.lines) if self.time else None
        for key in keys:
            values = grid.columns[key].reshape(len(grid.lines), -1)
            if len(gaps := grid.lines[~np.isfinite(values).all(axis=1)]):
                raise DsiError(
                    f"line {gaps[0]}, column {key}: the value is missing, NaN or infinite; fill it"
                    " in, or choose other columns with --keys"
                )
            names = [f"{key}[{place}]" for place in range(values.shape[1])]
            read[key] = Signals(values, names if len(names) > 1 else [key], times)
        return read
