"""The one reader of tables: CSV and TSV as people save them, Parquet, and data frames."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow
from charset_normalizer import from_path
from pyarrow import types

from dsi.episodes.record import MAX_EPISODE_BYTES, Array
from dsi.errors import DsiError
from dsi.importing.names import column_key, repeated
from dsi.importing.outcomes.values import decimal_mark, flag, is_missing, is_number, number
from dsi.importing.readers.steps import numbers
from dsi.runtime.files import require_file

_MAX_BYTES = 256 * 2**20
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]  # the likeliest first
_SEPARATORS = "\t;|,"  # the comma is last, since it also marks decimals
_FIRST_LINES = 200  # which show the separator and the header
_CELLS_SAMPLED, _CELLS_AT_ONCE = 50, 50_000
_TEXT = np.dtypes.StringDType()

Line = tuple[int, list[str]]
"""Its number in the file, and its cells without surrounding spaces."""


@dataclass(frozen=True)
class Grid:
    """A table whose rows are steps."""

    columns: dict[str, Array]
    """By heading: numbers, flags, dates or text. A number that is missing is NaN."""
    lines: Array
    """Where each row stands in the file."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why a column of numbers cannot be used, which matters only once it is chosen."""
    units: dict[str, str] = field(default_factory=dict)

    def rows(self, some: Array) -> Self:
        if np.array_equal(some, np.arange(len(self.lines))):
            return self
        columns = {name: values[some] for name, values in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[some])


@contextmanager
def open_table(path: Path) -> Iterator[tuple[str, Iterator[Line]]]:
    """Yield the separator of a CSV or TSV file, and its lines that are not blank."""
    require_file(path)
    if path.suffix.lower() in _WORKBOOKS:
        raise DsiError("is a workbook; save it as CSV")
    if path.stat().st_size > _MAX_BYTES:
        raise DsiError(f"is past the limit of {_MAX_BYTES // 2**20} MiB for a table")
    # A table is no prose, so no reading is ruled out for looking messy.
    fitting = [m.encoding for m in from_path(path, threshold=math.inf, cp_isolation=_ENCODINGS)]
    encoding = min(fitting, key=_ENCODINGS.index).replace("utf_8", "utf_8_sig")
    with path.open(encoding=encoding) as text:
        start = list(islice(text, _FIRST_LINES))
        yield (separator := _separator(start)), _lines(chain(start, text), separator)


def _lines(text: Iterable[str], separator: str) -> Iterator[Line]:
    # A logger that loses power leaves zero bytes.
    text = (line.replace("\0", "") for line in text)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := list(map(str.strip, row))):
            yield reader.line_num, cells


def _separator(start: list[str]) -> str:
    """The one that cuts the most lines into one number of cells."""

    def agreeing(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in _lines(start, separator) if len(cells) > 1)
        return max(widths.values(), default=0)

    # One column of decimal commas, under a heading without a comma.
    is_single = re.fullmatch(r"[^,;|\t\n]*(\n\s*[-+]?\d+(,\d+)?)+\s*", "".join(start))
    return ";" if is_single else max(_SEPARATORS, key=agreeing)


def body(lines: Iterable[Line], header: list[str], separator: str) -> Iterator[Line]:
    """The lines below `header`, each with a cell for each heading."""
    if twice := repeated(column_key(cell) for cell in header if cell):
        raise DsiError(f"has two columns named {twice[0]!r}")
    width = max((place for place, cell in enumerate(header, 1) if cell), default=len(header))
    for line, cells in lines:
        if any(cells[width:]):
            raise DsiError(
                f"line {line} has more cells than the header; put quotes around a value that"
                f" holds {separator!r}"
            )
        if cells != header:  # a log that was appended to repeats it
            yield line, cells[:width] + [""] * (width - len(cells))


def read_grid(path: Path, decimal: str | None) -> Grid:
    if path.suffix.lower() != ".parquet":
        return _delimited(path, decimal)
    from pyarrow.parquet import ParquetFile  # slow to load

    with path.open("rb") as stream:
        file = ParquetFile(stream)
        if 4 * file.metadata.num_rows * file.metadata.num_columns > MAX_EPISODE_BYTES:
            raise DsiError(f"is past the limit of {MAX_EPISODE_BYTES // 2**30} GiB for a table")
        return arrow_grid(file.read())


def arrow_grid(table: pyarrow.Table) -> Grid:
    while any(map(types.is_struct, table.schema.types)):
        table = table.flatten()
    columns, faults = {}, {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if types.is_decimal(column.type) or (types.is_boolean(column.type) and column.null_count):
            column = column.cast(pyarrow.float64())
        try:
            values = numbers(column)
        except DsiError as error:
            values, faults[name] = np.full((len(table), 1), np.nan), f"column {name}: {error}"
        if values.dtype == object:
            values = np.array([["" if each is None else str(each)] for each in values[:, 0]])
        columns[name] = values[:, 0] if values.shape[1] == 1 else values
    return Grid(columns, np.arange(1, len(table) + 1), faults)


def _delimited(path: Path, decimal: str | None) -> Grid:
    with open_table(path) as (separator, rest):
        header, units, start = _heading_lines(list(islice(rest, _FIRST_LINES)))
        rows, blocks, places = body(chain(start, rest), header, separator), [], []
        # Packed as they come, since Python's strings take several times the file's size.
        while block := list(islice(rows, _CELLS_AT_ONCE // len(header) + 1)):
            places.append(np.array([line for line, _ in block]))
            blocks.append(np.array([cells for _, cells in block], _TEXT))
    if not blocks:
        return Grid({name: np.array([]) for name in header if name}, np.array([], int))
    headings = [cell.lstrip("# ") or f"Unnamed: {place}" for place, cell in enumerate(header)]
    del headings[blocks[0].shape[1] :]
    grid = Grid({}, np.concatenate(places), units=dict(zip(headings, units, strict=False)))

    def cells_of(place: int) -> Array:
        return np.concatenate([block[:, place] for block in blocks])

    # One column may settle the decimal mark for all.
    numeric, marked = set(), {}
    for place, name in enumerate(headings):
        cells = cells_of(place)
        if _are_numbers(cells[_sample(cells != "")].tolist()):
            numeric.add(name)
            for row in chain(*(_sample(np.strings.find(cells, mark) >= 0) for mark in ".,")):
                marked[f"{grid.lines[row]}, column {name}"] = cells[row]
    mark = decimal or decimal_mark(marked, separator)
    for place, name in enumerate(headings):
        cells = cells_of(place)
        grid.columns[name] = _numbers(grid, name, cells, mark) if name in numeric else _words(cells)
    return grid


def _sample(chosen: Array) -> Array:
    rows = np.flatnonzero(chosen)
    return rows[:: len(rows) // _CELLS_SAMPLED + 1]


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_number, filled)) >= len(filled)


def _heading_lines(rows: list[Line]) -> tuple[list[str], list[str], list[Line]]:
    """The header, the units and the steps. A title may come first, or there may be no header."""
    if not rows:
        raise DsiError("the table is empty")
    late = [row for _, row in rows[len(rows) // 2 :]]
    width = max(p for row in late for p, cell in enumerate(row, 1) if cell)
    numeric = [p for p in range(width) if _are_numbers([row[p] for row in late if p < len(row)])]

    def has_numbers(row: list[str]) -> list[bool]:
        return [is_number(row[p]) for p in numeric if p < len(row) and not is_missing(row[p])]

    steps = (n for n, (_, r) in enumerate(rows) if len(r) >= width and {*has_numbers(r)} == {True})
    if (first := next(steps, 1)) == 0:
        counted = [str(place) for place in range(width)]
        if rows[0][1] not in (counted, ["", *counted[:-1]]):  # as pandas heads bare columns
            return [f"column {place + 1}" for place in range(width)], [], rows
        first = 1

    def likeness_to_a_header(place: int) -> tuple[int, int]:
        words = sum(bool(cell) and not is_number(cell) for cell in rows[place][1])
        return words, place if words == 1 else -place

    place = max(range(first), key=likeness_to_a_header)
    units = [line for line in rows[place + 1 : first] if not any(has_numbers(line[1]))]
    below = [line for line in rows[place + 1 :] if line not in units]
    return rows[place][1], units[0][1] if units else [], below


def _numbers(grid: Grid, name: str, cells: Array, mark: str) -> Array:
    """A cell that is neither a number nor missing becomes the column's fault."""
    with suppress(ValueError):
        if mark == "." or not np.strings.count(cells, ".").any():
            return (np.strings.replace(cells, ",", ".") if mark == "," else cells).astype(float)
    values = np.fromiter((number(cell, mark) for cell in cells), float)
    wrong = next((n for n in np.flatnonzero(np.isnan(values)) if not is_missing(cells[n])), None)
    if wrong is not None:
        place = f"line {grid.lines[wrong]}, column {name}"
        grid.faults[name] = f"{place}: {cells[wrong]!r} is no number, written like the rest"
    return values


def _words(cells: Array) -> Array:
    if any(flag(cell) is None for cell in np.unique(cells)):
        return cells
    return np.fromiter(map(flag, cells), bool)
