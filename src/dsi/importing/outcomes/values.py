"""A column of typed outcomes: success flags, returns or class names."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from dsi.episodes.record import Outcome
from dsi.errors import DsiError
from dsi.importing.names import folded

_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null"}
FLAGS = dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "success", "wahr", "vrai"], True)
FLAGS |= dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n", "failure", "falsch", "faux"], False)
_NUMBER_LIKE = re.compile(r"\(?[-+]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?\)?|[-+]?inf")

Place = TypeVar("Place", int, str)


def is_missing(cell: str) -> bool:
    return folded(cell) in _MISSING


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(_NUMBER_LIKE.fullmatch(_bare(cell)))


def parse_numbers(
    cells: Mapping[Place, str], separator: str, decimal: str | None
) -> dict[Place, float]:
    """From text by line to numbers by line. All share one decimal mark."""
    return _numbers({line: _bare(cell) for line, cell in cells.items()}, separator, decimal)


def _bare(cell: str) -> str:
    return folded(cell).replace("−", "-").strip("% ")


def parse_outcomes(
    cells: Mapping[int, str], separator: str, decimal: str | None
) -> dict[int, Outcome | bool]:
    """From text by line to outcomes by line. Lines that give none are left out."""
    given = {line: folded(cell) for line, cell in cells.items() if not is_missing(cell)}
    if all(text in FLAGS for text in given.values()):
        return {line: FLAGS[text] for line, text in given.items()}
    words = [line for line, text in given.items() if not is_number(text)]
    if not words:
        numbers = parse_numbers(given, separator, decimal)
        are_flags = set(numbers.values()) <= {0, 1}
        return {line: bool(value) if are_flags else value for line, value in numbers.items()}
    if 2 * len(words) <= len(given):
        line = min(words, key=lambda each: given[each] in FLAGS)
        raise DsiError(f"line {line}: {cells[line]!r} is no number, as the other outcomes are")
    # A class is spelled as it most often is.
    spellings = Counter(" ".join(cells[line].split()) for line in given).most_common()
    usual = {folded(spelling): spelling for spelling, _ in reversed(spellings)}
    return {line: usual[text] for line, text in given.items()}


def _numbers(cells: Mapping[Place, str], separator: str, decimal: str | None) -> dict[Place, float]:
    readings = {
        mark: {line: _number(text, mark) for line, text in cells.items()}
        for mark in decimal or ".,"
    }
    failures = {m: [n for n, value in r.items() if math.isnan(value)] for m, r in readings.items()}
    possible = [mark for mark in readings if not failures[mark]]
    if not possible:
        line = min(failures.values(), key=len)[0]
        raise DsiError(
            f"line {line}: {cells[line]!r} is not a finite number, written like the rest"
        )
    differing = [n for n in cells if readings[possible[0]][n] != readings[possible[-1]][n]]
    usual = "," if separator == ";" else "."
    if unusual := [line for line in differing if usual not in cells[line]]:
        raise DsiError(
            f"line {unusual[0]}: {cells[unusual[0]]!r} may be a fraction or thousands;"
            " give the decimal mark with --decimal"
        )
    return readings[usual if differing else possible[0]]


def _number(text: str, mark: str) -> float:
    """NaN unless `text` is a finite number with this decimal mark."""
    between = "[,' ]" if mark == "." else "[.' ]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({between}\d{{3}})+)"
    text = re.sub(r"^\((.*)\)$", r"-\1", text)
    if not re.fullmatch(rf"[-+]?{whole}([{mark}]\d*)?(e[-+]?\d+)?", text):
        return math.nan
    value = float(re.sub(between, "", text).replace(",", "."))
    return value if math.isfinite(value) else math.nan
