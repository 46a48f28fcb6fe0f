"""Gives each recording its outcome: from a file, from memory or from its dataset."""

import json
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from dsi.episodes.outcomes import class_name, success_among
from dsi.episodes.record import Outcome, as_outcome, as_text
from dsi.errors import DsiError
from dsi.importing.names import NAME_COLUMNS, column_key, folded, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import Label
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.outcomes.sheet import (
    Row,
    Sheet,
    evaluation_sheet,
    gym_statistics,
    is_evaluation,
    is_monitor,
    read_sheet,
    rows_by_number,
)
from dsi.importing.outcomes.values import Given, as_classes, decimal_mark, flag, parse_outcomes
from dsi.importing.recording import RETURN, SUCCESS, Recording, reading
from dsi.runtime.files import require_file

log = logging.getLogger(__name__)

Outcomes = str | PathLike[str] | Mapping[str, Given] | Iterable[Given]
"""A file, outcomes by name, or one for each episode in order."""

_FOUND_BY_NAME = ("outcomes.csv", "eval_info.json")
_TAGS_THAT_ARE_OUTCOMES = ("outcome", "result", "return", "reward")
# The first is the documented name, and wins over the rest.
_OUTCOME_COLUMNS = ("outcome", "success", "is_success", "return", "reward", "result", "label")


class _Column(NamedTuple):
    """An entry for each recording."""

    heading: str | None
    """None for outcomes that are classes already."""
    values: list[Given]
    tags: Mapping[int, Mapping[str, str]] = {}
    sheet: dict[str, Any] | None = None


class UnknownSuccess(DsiError):
    """--success names none of the classes."""


def labels_of(
    recordings: Sequence[Recording],
    outcomes: Outcomes | None,
    options: ImportOptions,
    sources: Sequence[Path],
) -> tuple[dict[str, Label], str | None, dict[str, Any] | None]:
    """By the recordings' names; the class that was named as the success; and the user's sheet."""
    if isinstance(outcomes, str | PathLike):
        column = _from_file(Path(outcomes), recordings, options)
    elif outcomes is not None:
        heading = getattr(outcomes, "name", None)  # of a pandas Series
        heading = column_key(heading) if isinstance(heading, str) else "outcome"
        column = _Column(heading, _given(recordings, outcomes))
    else:
        column = _from_a_file_beside(recordings, options, sources) or _own(recordings, options)
    values, named = column.values, options.success
    if column.heading:
        values, named = as_classes(values, column.heading, named)
    labels = {}
    for position, (recording, value) in enumerate(zip(recordings, values, strict=True)):
        with reading(recording):
            tags = {**recording.tags, **column.tags.get(position, {})}
            labels[recording.name] = Label(as_outcome(value), tags)
    known = {label.outcome for label in labels.values() if label.outcome is not None}
    if len(set(map(type, known))) > 1:
        raise DsiError("outcomes must be all class names or all numbers")
    lacking = [name for name, label in labels.items() if label.outcome is None]
    if len(lacking) == len(recordings):
        log.info("outcomes: none; these episodes can be scored, but not learned from (--outcomes)")
    elif lacking:
        log.warning(
            "warning: %d episode(s) have no outcome: %s", len(lacking), listed(lacking, 100)
        )
    return labels, _success(sorted(known), named, recordings) if known else named, column.sheet


def _success(
    classes: Sequence[Outcome], named: str | None, recordings: Sequence[Recording]
) -> str | None:
    """The class that --success names, now or when these episodes were first imported."""
    if named is None:
        earlier = {(each.provenance.get("import") or {}).get("success") for each in recordings}
        still = [each for each in earlier if each and success_among(classes, each) is not None]
        return still[0] if len(still) == 1 else None
    if not isinstance(classes[0], str) and len(classes) > 2:
        raise UnknownSuccess("--success names a class, but these outcomes are returns")
    ending = {True: "=yes", False: "=no", None: None}[flag(named)]
    flagged = [each for each in classes if ending and str(each).endswith(ending)]
    if (found := flagged[0] if flagged else success_among(classes, named)) is None:
        among = listed(map(class_name, classes), 20)
        raise UnknownSuccess(
            f"--success: no episode has the outcome {named!r}; choose from {among}"
        )
    return class_name(found)


def _from_a_file_beside(
    recordings: Sequence[Recording], options: ImportOptions, sources: Sequence[Path]
) -> _Column | None:
    """From the source folder's own list, for recordings that have no outcome in their files."""
    column = column_key(options.outcome_column or "")
    if len(sources) != 1 or any(
        column in (*each.outcomes, *each.tags) or (each.outcomes and not (column or each.members))
        for each in recordings
    ):
        return None
    for file in filter(Path.is_file, (sources[0] / name for name in _FOUND_BY_NAME)):
        try:
            return _from_file(file, recordings, options)
        except DsiError as error:  # nobody asked for it, so it must not stop the import
            log.warning("warning: not used: %s", error)
    return None


def _given(recordings: Sequence[Recording], outcomes: Any) -> list[Given]:
    if hasattr(outcomes, "columns"):
        raise DsiError('outcomes must be one column, such as table.set_index("episode")["outcome"]')
    pairs = list(outcomes.items()) if hasattr(outcomes, "items") else None
    if hasattr(outcomes, "isna"):  # a pandas Series
        pairs = _of_series(recordings, outcomes)
        outcomes = outcomes.astype(object).where(outcomes.notna(), None)
    if pairs is None:
        if len(values := list(outcomes)) != len(recordings):
            problem = f"there are {len(values)} outcomes for {len(recordings)} episodes"
            raise DsiError(problem + how_to_cut(recordings))
        return values
    found = NameIndex.of(recordings).find_all(str(name) for name, _ in pairs)
    if unmatched := [name for name, _ in pairs if str(name) not in found]:
        log.warning("warning: these outcomes match no episode: %s", listed(unmatched, 100))
    joined: dict[int, tuple[object, Given]] = {}
    for name, value in pairs:
        if (position := found.get(str(name))) is not None:
            other, earlier = joined.setdefault(position, (name, value))
            if earlier != value and not (isinstance(value, float) and math.isnan(value)):
                episode = recordings[position].name
                raise DsiError(f"{other!r} and {name!r} give {episode!r} different outcomes")
    return [joined.get(position, (None, None))[1] for position in range(len(recordings))]


def _of_series(recordings: Sequence[Recording], series: Any) -> list[tuple[object, Given]] | None:
    """By its index, or None if that only counts its rows."""
    names = list(series.index)
    if names == list(range(len(recordings))) and series.index.name is None:
        return None
    are_unnamed = all(each.name == str(each.position) for each in recordings)
    are_numbers = all(isinstance(name, Integral) for name in names)
    if (
        are_unnamed
        and are_numbers
        and len(names) == len(recordings)
        and names != sorted(range(len(names)))
    ):
        raise DsiError(
            "the outcomes' index may number the episodes, or be left from sorting or filtering;"
            " give outcomes.to_dict() to join by it, or outcomes.tolist() to join in order"
        )
    return list(series.dropna().items())


def _own(recordings: Sequence[Recording], options: ImportOptions) -> _Column:
    own = _with_success_from_sparse_rewards(recordings)
    offered = list(dict.fromkeys(name for each in own for name in each))
    tags = list(dict.fromkeys(name for each in recordings for name in each.tags))
    columns = {name: [each.get(name) for each in own] for name in offered}
    # A dataset may have a column that nobody filled in.
    varied = [name for name, values in columns.items() if len(set(values) - {None}) > 1]
    in_names = [name for name in _TAGS_THAT_ARE_OUTCOMES if name in tags]
    column = column_key(options.outcome_column or "") or next(iter(varied + offered + in_names), "")
    if not column:
        return _Column(None, [None] * len(recordings))
    if column not in offered + tags:
        raise DsiError(f"the episodes have no column {column!r}, only {listed(offered + tags)}")
    others = listed(name for name in offered if name != column)
    log.info("outcomes: the dataset's %s%s", column, others and f" (--outcome-column: {others})")
    if column not in offered:
        cells = {place: each.tags.get(column, "") for place, each in enumerate(recordings)}
        parsed = cells if column == "folder" else parse_outcomes(cells, ",", options.decimal)
        return _Column(None if column == "folder" else column, list(map(parsed.get, cells)))
    values = columns[column]
    if column not in (RETURN, "outcome") and set(values) <= {0, 1, None}:
        values = [None if value is None else bool(value) for value in values]
    is_stored = column == "outcome" and all(each.stored for each in recordings)
    return _Column(None if is_stored else column, values)


def _with_success_from_sparse_rewards(recordings: Sequence[Recording]) -> list[Mapping[str, Given]]:
    sparse = [each for each in recordings if each.has_sparse_rewards and RETURN in each.outcomes]
    if sparse and not any(each.outcomes[RETURN] for each in sparse):
        log.warning("warning: every reward is 0, so they were never filled in, or no episode won")
        return [{k: v for k, v in each.outcomes.items() if k != RETURN} for each in recordings]
    return [
        {SUCCESS: bool(each.outcomes[RETURN]), **each.outcomes}
        if each.has_sparse_rewards and RETURN in each.outcomes
        else each.outcomes
        for each in recordings
    ]


def _from_file(path: Path, recordings: Sequence[Recording], options: ImportOptions) -> _Column:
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
    given = [values.get(rows[n].line) if n in rows else None for n in range(len(recordings))]
    others = [key for key in sheet.columns if key not in (name, outcome)]
    tags = {n: {k: row.cells[k] for k in others if k in row.cells} for n, row in rows.items()}
    if not (name and sheet.typed):
        return _Column(outcome, given, tags)
    has_numbers = any(isinstance(each, float) for each in given)
    mark = (options.decimal or decimal_mark(cells, sheet.separator)) if has_numbers else "."
    own = _as_typed(sheet, name, outcome, recordings) | {"decimal": mark}
    return _Column(outcome, given, tags, own)


def _as_typed(
    sheet: Sheet, name: str, outcome: str, recordings: Sequence[Recording]
) -> dict[str, Any]:
    """Each line's episode, if any, and its cells. Pages get passed on, so others' rows stay out."""
    found = NameIndex.of(recordings).find_all(row.cells[name] for row in sheet.rows)
    about = {
        row.line: as_text(recordings[found[row.cells[name]]].name)
        for row in sheet.rows
        if row.cells[name] in found
    }
    others = {row.line for row in sheet.rows} - about.keys()
    return {
        "separator": sheet.separator,
        "columns": sheet.columns,
        "name": name,
        "outcome": outcome,
        "lines": [(about.get(n), cells) for n, cells in sheet.typed.items() if n not in others],
        "isPart": bool(others),
    }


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
