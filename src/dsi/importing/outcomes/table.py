"""A file of outcomes, joined to the recordings."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

from dsi.episodes.record import as_outcome
from dsi.errors import DsiError
from dsi.importing.names import NAME_COLUMNS, column_key, folded, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.evaluations import evaluation_sheet, is_evaluation
from dsi.importing.outcomes.label import Label
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.outcomes.monitors import gym_statistics, is_monitor, rows_by_number
from dsi.importing.outcomes.sheet import Row, Sheet, read_sheet
from dsi.importing.outcomes.values import parse_outcomes
from dsi.importing.recording import Recording, reading
from dsi.runtime.files import require_file

log = logging.getLogger(__name__)

# The first is the documented name, and wins over the rest.
_OUTCOME_COLUMNS = ("outcome", "success", "is_success", "return", "reward", "result", "label")


def labels_from_file(
    path: Path, recordings: Sequence[Recording], options: ImportOptions
) -> list[Label]:
    names = [column_key(options.name_column)] if options.name_column else NAME_COLUMNS
    outcomes = [column_key(options.outcome_column)] if options.outcome_column else _OUTCOME_COLUMNS
    sheet = _sheet(path, names, outcomes)
    if path.suffix.lower() == ".json" and not options.outcome_column:
        outcomes = ["success", "return"]
    with reading(path):
        if is_monitor(sheet.columns) and not set(names) & set(sheet.columns):
            rows, name = rows_by_number(sheet, recordings), ""
            outcomes = outcomes if options.outcome_column else ["is_success", "r"]
            outcome = _column(sheet, outcomes, "--outcome-column")
        else:
            name = _column(sheet, names, "--name-column")
            outcome = _column(sheet, outcomes, "--outcome-column")
            rows = _rows_by_name(sheet, name, outcome, recordings)
        _list_unmatched(sheet, rows, name, recordings)
        cells = {row.line: row.cells[outcome] for row in rows.values()}
        values = parse_outcomes(cells, sheet.separator, options.decimal)
    log.info("outcomes: column %s of %s (--outcome-column)", outcome, path)
    labels = [Label(None, {}) for _ in recordings]
    for index, row in rows.items():
        tags = {key: cell for key, cell in row.cells.items() if key not in (name, outcome)}
        labels[index] = Label(as_outcome(values.get(row.line)), tags)
    return labels


def how_to_cut(recordings: Sequence[Recording]) -> str:
    """The end of a message about outcomes that do not fit."""
    is_one_array = len(recordings) == 1 and recordings[0].path.suffix in (".npy", ".npz")
    return "; if the file holds several, give --rows episodes or --ends" * is_one_array


def _sheet(path: Path, names: Sequence[str], outcomes: Sequence[str]) -> Sheet:
    def is_header(columns: Sequence[str]) -> bool:
        return is_monitor(columns) or all({*each} & {*columns} for each in (names, outcomes))

    if path.suffix.lower() == ".json":
        require_file(path)
        with reading(path):
            content = json.loads(path.read_bytes())
            return (evaluation_sheet if is_evaluation(content) else gym_statistics)(path, content)
    expected = f"{names[0]!r} and {outcomes[0]!r} (--name-column and --outcome-column name others)"
    return read_sheet(path, is_header, expected)


def _column(sheet: Sheet, candidates: Sequence[str], option: str) -> str:
    found = [name for name in candidates if name in sheet.columns]
    if len(found) == 1 or candidates[0] in found:
        return found[0]
    raise DsiError(f"choose among the columns {listed(found or sheet.columns)} with {option}")


def _rows_by_name(
    sheet: Sheet, name: str, outcome: str, recordings: Sequence[Recording]
) -> dict[int, Row]:
    positions = NameIndex.of(recordings).find_all(row.cells[name] for row in sheet.rows)
    rows = dict[int, Row]()
    for row in sheet.rows:
        if (found := positions.get(row.cells[name])) is not None:
            first = rows.setdefault(found, row)
            if folded(first.cells[outcome]) != folded(row.cells[outcome]):
                raise DsiError(
                    f"lines {first.line} and {row.line} give {recordings[found].name!r} different"
                    " outcomes"
                )
    return rows


def _list_unmatched(
    sheet: Sheet, rows: dict[int, Row], name: str, recordings: Sequence[Recording]
) -> None:
    lines = {row.line for row in rows.values()}
    names = {row.cells[name] for row in rows.values() if name}
    unmatched = [
        row.cells.get(name) or f"line {row.line}"
        for row in sheet.rows
        if row.line not in lines and row.cells.get(name) not in names
    ]
    if not rows:
        raise DsiError(
            f"no row belongs to an episode: it has {listed(unmatched[:3]) or 'no rows'}, and the"
            f" episodes are {listed(each.name for each in recordings[:3])}{how_to_cut(recordings)}"
        )
    if unmatched:
        log.warning(
            "warning: %s: %d row(s) match no episode: %s",
            *(sheet.path, len(unmatched), listed(unmatched, 100 if name else 10)),
        )
