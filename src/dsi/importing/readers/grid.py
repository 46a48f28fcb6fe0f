"""The columns of a CSV, TSV or Parquet table whose rows are steps."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import types

from dsi.episodes.record import MAX_EPISODE_BYTES, Array
from dsi.errors import DsiError
from dsi.importing.names import column_key, folded, repeated
from dsi.importing.outcomes.sheet import read_text
from dsi.importing.outcomes.values import FLAGS, is_missing, is_number, parse_numbers
from dsi.importing.readers.steps import numbers

_SEPARATORS = "\t;|,"  # the comma is last, since it also marks decimals
_ROWS_SAMPLED = 200

Line = tuple[int, list[str]]


@dataclass(frozen=True)
class Grid:
    columns: dict[str, Array]
    """By heading: numbers, flags, dates or text. A number that is missing is NaN."""
    lines: Array
    """Where each row stands in the file."""
    faults: dict[str, str] = field(default_factory=dict)
    """Why a column of numbers cannot be used, which matters only once it is chosen."""

    def rows(self, some: Array) -> "Grid":
        columns = {name: values[some] for name, values in self.columns.items()}
        return Grid(columns, self.lines[some], self.faults)


def read_grid(path: Path, decimal: str | None) -> Grid:
    if path.suffix.lower() == ".parquet":
        return _parquet(path)
    try:
        return _delimited(read_text(path), decimal)
    except csv.Error as error:
        raise DsiError(str(error)) from None


def _parquet(path: Path) -> Grid:
    from pyarrow.parquet import ParquetFile  # slow to load

    with path.open("rb") as stream:
        file = ParquetFile(stream)
        if 4 * file.metadata.num_rows * file.metadata.num_columns > MAX_EPISODE_BYTES:
            raise DsiError(f"is past the limit of {MAX_EPISODE_BYTES // 2**30} GiB for a table")
        table = file.read()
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


def _delimited(text: str, decimal: str | None) -> Grid:
    separator = _separator(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    stripped = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    headings, rows = _header_and_body([line for line in stripped if any(line[1])])
    lines, width = [line for line, _ in rows], len(headings)
    for line, row in rows:
        if any(row[width:]):
            raise DsiError(
                f"line {line} has more cells than the header; put quotes around a value that"
                f" holds {separator!r}"
            )
        row += [""] * (width - len(row))
    texts = {name: [row[place] for _, row in rows] for place, name in enumerate(headings)}
    numeric = {name: cells for name, cells in texts.items() if _are_numbers(_sample(cells))}
    parsed, faults = _numbers(numeric, lines, separator, decimal)
    columns = {name: parsed[name] if name in parsed else _words(texts[name]) for name in texts}
    return Grid(columns, np.array(lines), faults)


def _separator(text: str) -> str:
    lines = [re.sub(r'"[^"]*"', "", line) for line in _sample(text.split("\n")) if line.strip()]
    usual = (mark for mark in _SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines))
    separator = next(usual, ",")
    # One column of decimal commas, under a heading without a comma.
    is_single = all(re.fullmatch(r"[-+]?\d+(,\d+)?", line.strip()) for line in lines[1:])
    return ";" if separator == "," and is_single and lines and "," not in lines[0] else separator


def _sample(items: list[str]) -> list[str]:
    return items[:: len(items) // _ROWS_SAMPLED + 1]


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_number, filled)) >= len(filled)


def _header_and_body(rows: list[Line]) -> tuple[list[str], list[Line]]:
    """A title may stand above the header and units below it, or there may be no header."""
    late = [row for _, row in rows[len(rows) // 2 :][:_ROWS_SAMPLED]]
    width = max((p for row in late for p, cell in enumerate(row, 1) if cell), default=0)
    numeric = [p for p in range(width) if _are_numbers([row[p] for row in late if p < len(row)])]

    def has_numbers(row: list[str]) -> list[bool]:
        return [is_number(row[p]) for p in numeric if p < len(row) and not is_missing(row[p])]

    def is_step(row: list[str]) -> bool:
        return len(row) >= width and set(has_numbers(row)) == {True}

    first = next((n for n, (_, row) in enumerate(rows) if is_step(row)), min(len(rows), 1))
    if not rows:
        raise DsiError("the table is empty")
    if first == 0:
        counted = [str(place) for place in range(width)]
        if rows[0][1] not in (counted, ["", *counted[:-1]]):  # as pandas heads bare columns
            return [f"column {place + 1}" for place in range(width)], rows
        first = 1

    def likeness_to_a_header(place: int) -> tuple[int, int]:
        words = sum(bool(cell) and not is_number(cell) for cell in rows[place][1])
        return words, place if words == 1 else -place

    place = max(range(first), key=likeness_to_a_header)
    header, body = rows[place][1], rows[place + 1 :]
    units = [line for line in rows[place + 1 : first] if not any(has_numbers(line[1]))]
    named = max(p for p, cell in enumerate(header, 1) if cell)
    headings = [cell.lstrip("# ") for cell in header[:named]]
    headings = [name or f"Unnamed: {place}" for place, name in enumerate(headings)]
    if twice := repeated(map(column_key, headings)):
        raise DsiError(f"has two columns named {twice[0]!r}")
    return headings, [line for line in body if line[1] != header and line not in units]


def _numbers(
    texts: dict[str, list[str]], lines: list[int], separator: str, decimal: str | None
) -> tuple[dict[str, Array], dict[str, str]]:
    """The columns are parsed together, since one of them may settle the decimal mark for all."""
    if separator != ";" and decimal != ",":
        with suppress(ValueError):
            return {name: np.array(cells, float) for name, cells in texts.items()}, {}
    cells, faults = {}, dict[str, str]()
    for name, column in texts.items():
        for line, cell in zip(lines, column, strict=True):
            if is_number(cell):
                cells[f"{line}, column {name}"] = cell
            elif not is_missing(cell):
                faults.setdefault(name, f"line {line}, column {name}: {cell!r} is no number")
    values = parse_numbers(cells, separator, decimal)
    columns = {
        name: np.array([values.get(f"{line}, column {name}", np.nan) for line in lines])
        for name in texts
    }
    return columns, faults


def _words(cells: list[str]) -> Array:
    flags = {cell: FLAGS.get(folded(cell)) for cell in set(cells)}
    return np.array(cells if None in flags.values() else [flags[cell] for cell in cells])
