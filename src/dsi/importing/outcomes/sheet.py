"""A CSV file as spreadsheets save it or people type it."""

import codecs
import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dsi.errors import DsiError
from dsi.importing.names import column_key, repeated
from dsi.runtime.files import require_file

MAX_BYTES = 256 * 2**20

_SEPARATORS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 100
_MARKED = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """By `column_key`, without surrounding spaces."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    separator: str
    columns: list[str]
    rows: list[Row]


def read_sheet(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Sheet:
    """The header is the first line that `is_header` accepts; `expected` describes it."""
    text = read_text(path)
    try:
        for skipped, line in enumerate(text.split("\n", _LINES_SEARCHED_FOR_HEADER)[:-1]):
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                if is_header(columns := list(map(column_key, cells))):
                    body = text.split("\n", skipped + 1)[-1]
                    rows = _rows(body, separator, columns, skipped + 1)
                    return Sheet(path, separator, columns, rows)
    except (csv.Error, DsiError) as error:
        raise DsiError(f"{path}: {error}") from None
    first = text.strip().partition("\n")[0][:80]
    raise DsiError(f"{path}: found no header with {expected}; the file starts with {first!r}")


def read_text(path: Path) -> str:
    require_file(path)
    if path.suffix.lower() in _SPREADSHEETS:
        raise DsiError(f"{path}: is a workbook; save it as CSV")
    if path.stat().st_size > MAX_BYTES:
        raise DsiError(f"{path}: is past the limit of {MAX_BYTES // 2**20} MiB for a table")
    return io.StringIO(_decoded(path.read_bytes()), newline=None).read() + "\n"


def _decoded(content: bytes) -> str:
    """As its byte-order mark says; without one, as UTF-8 or else as Excel writes on Windows."""
    for marks, encoding in _MARKED:
        if content.startswith(marks):
            return content.decode(encoding, "replace")
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _rows(body: str, separator: str, columns: list[str], lines_before: int) -> list[Row]:
    if twice := repeated(filter(None, columns)):
        raise DsiError(f"has two columns named {twice[0]!r}")
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    rows, width = [], max(place for place, name in enumerate(columns, 1) if name)
    for raw in reader:
        cells, line = [cell.strip() for cell in raw], lines_before + reader.line_num
        if any(cells[width:]):
            raise DsiError(
                f"line {line} has more cells than the header; put quotes around a value that"
                f" holds {separator!r}"
            )
        if any(cells) and list(map(column_key, cells)) != columns:
            padded = cells + [""] * len(columns)
            rows.append(Row(line, {k: v for k, v in zip(columns, padded, strict=False) if k}))
    return rows
