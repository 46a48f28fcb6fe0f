"""What people type into cells: numbers, flags and outcomes."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TypeVar

from dsi.episodes.outcomes import valence, verdict
from dsi.episodes.record import Outcome
from dsi.errors import DsiError
from dsi.importing.keys import words_of
from dsi.importing.names import folded

NEGATIONS = {"no", "not", "non", "un", "never", "without", "near", "almost", "partial"}

_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null"}
_FLAGS = dict.fromkeys(["1", "true", "yes", "y", "wahr", "vrai"], True)
_FLAGS |= dict.fromkeys(["0", "false", "no", "n", "falsch", "faux"], False)
_NUMBER_LIKE = re.compile(r"\(?[-+]?[.,]?\d[\d.,' ]*(e[-+]?\d+)?\)?|[-+]?inf")
_NEUTRAL_HEADINGS = {"outcome", "outcomes", "result", "results", "label", "labels"}
_NEUTRAL_HEADINGS |= {"return", "returns", "reward", "rewards", "score", "r"}
_FILLERS = {"is", "was", "has", "task", "episode", "run", "trial", "final", "total", "max", "flag"}

Place = TypeVar("Place", int, str)
Given = Outcome | bool | None


def is_missing(cell: str) -> bool:
    return folded(cell) in _MISSING


def flag(cell: str) -> bool | None:
    """None unless it spells yes or no, as 1.00 and FALSE do."""
    return _FLAGS.get(re.sub(r"(\.0+|,00?)$", "", folded(cell)))


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return bool(_NUMBER_LIKE.fullmatch(_bare(cell)))


def number(cell: str, mark: str) -> float:
    """NaN unless `cell` is a finite number with this decimal mark."""
    between = "[,' ]" if mark == "." else "[.' ]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({between}\d{{3}})+)"
    text = re.sub(r"^\((.*)\)$", r"-\1", _bare(cell))
    if not re.fullmatch(rf"[-+]?(?=[.,]?\d){whole}([{mark}]\d*)?(e[-+]?\d+)?", text):
        return math.nan
    value = float(re.sub(between, "", text).replace(",", "."))
    return value if math.isfinite(value) else math.nan


def _bare(cell: str) -> str:
    return folded(cell).replace("−", "-").strip("% ")


def decimal_mark(cells: Mapping[Place, str], separator: str) -> str:
    """The one that reads most of `cells`, which are given by line."""
    usual, other = ",." if separator == ";" else ".,"
    if not any(other in cell for cell in cells.values()):
        return usual
    unread = {m: sum(math.isnan(number(cell, m)) for cell in cells.values()) for m in ".,"}
    if unread[usual] != unread[other]:
        return min(unread, key=unread.__getitem__)
    for line, cell in cells.items():
        if abs(number(cell, usual)) > abs(number(cell, other)):
            raise DsiError(
                f"line {line}: {cell!r} may be a fraction or thousands; give the decimal mark with"
                " --decimal"
            )
    return usual


def parse_numbers(
    cells: Mapping[Place, str], separator: str, decimal: str | None
) -> dict[Place, float]:
    """From text by line to numbers by line. All share one decimal mark."""
    mark = decimal or decimal_mark(cells, separator)
    values = {line: number(cell, mark) for line, cell in cells.items()}
    for line in (line for line, value in values.items() if math.isnan(value)):
        raise DsiError(
            f"line {line}: {cells[line]!r} is not a finite number, written like the rest"
        )
    return values


def parse_outcomes(
    cells: Mapping[int, str], separator: str, decimal: str | None
) -> dict[int, Outcome | bool]:
    """From text by line to outcomes by line. Lines that give none are left out."""
    given = {line: folded(cell) for line, cell in cells.items() if not is_missing(cell)}
    unknown = [line for line, text in given.items() if flag(text) is None and not valence(text)]
    words = [line for line, text in given.items() if not is_number(text)]
    if unknown and not words:
        numbers = parse_numbers(given, separator, decimal)
        are_flags = set(numbers.values()) <= {0, 1}
        return {line: bool(value) if are_flags else value for line, value in numbers.items()}
    if unknown and 2 * len(words) <= len(given):
        line = min(words, key=lambda each: each not in unknown)
        raise DsiError(f"line {line}: {cells[line]!r} is no number, as the other outcomes are")
    # A class is spelled as it most often is.
    spellings = Counter(" ".join(cells[line].split()) for line in given).most_common()
    usual = {folded(spelling): spelling for spelling, _ in reversed(spellings)}
    return {line: usual[text] for line, text in given.items()}


def as_classes(
    values: Sequence[Given], heading: str, named: str | None
) -> tuple[list[Given], str | None]:
    """Give flags their meaning, and each outcome one spelling.

    Yes is a success only where `heading` or `named`, which is --success, says so. Otherwise it
    becomes a class such as `crashed=yes`.

    Returns:
        The outcomes, and `named` in their spelling.
    """
    flags = {str(each): flag(str(each)) for each in values if each is not None}
    good = flag(named or "")
    if good is None and _means_success(heading):
        if any(isinstance(each, Real) and not isinstance(each, bool) for each in values):
            return list(values), named
        good = True
    if not all(value is not None or valence(text) for text, value in flags.items()):
        return list(values), named
    sides = {text: side for text in flags if (side := verdict(text)) is not None}
    flagged = {text: value for text, value in flags.items() if value is not None}
    if not flagged and len(sides) == len(set(sides.values())):
        return list(values), named
    sides |= {text: value == good for text, value in flagged.items() if good is not None}
    names = {text: f"{heading}={'yes' if value else 'no'}" for text, value in flagged.items()}
    names |= {text: "success" if side else "failure" for text, side in sides.items()}
    if named and flagged and flag(named) is not None:
        named = "success"
    named = named and next((names[t] for t in names if folded(t) == folded(named)), named)
    return [each if each is None else names.get(str(each), each) for each in values], named


def _means_success(heading: str) -> bool:
    """Whether yes under it is certainly good."""
    words = words_of(heading) - _FILLERS
    if words & NEGATIONS or any(valence(word) < 0 for word in words):
        return False
    is_plain = all(word in _NEUTRAL_HEADINGS or valence(word) > 0 for word in words)
    return "success" in words or (is_plain and bool(words))
