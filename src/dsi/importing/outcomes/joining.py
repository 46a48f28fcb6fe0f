"""Gives each recording its outcome: from a file, from memory or from its dataset."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

from dsi.episodes.record import Outcome, as_outcome
from dsi.errors import DsiError
from dsi.importing.names import column_key, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import Label
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.outcomes.table import labels_from_file
from dsi.importing.outcomes.values import parse_outcomes
from dsi.importing.recording import Recording, reading

log = logging.getLogger(__name__)

Given = Outcome | bool | None
Outcomes = str | PathLike[str] | Mapping[str, Given] | Iterable[Given]
"""A file, outcomes by name, or one for each episode in order."""


def labels_of(
    recordings: Sequence[Recording], outcomes: Outcomes | None, options: ImportOptions
) -> dict[str, Label]:
    """By the recordings' names."""
    if isinstance(outcomes, str | PathLike):
        labels = labels_from_file(Path(outcomes), recordings, options)
    else:
        values = _values(recordings, outcomes, options.outcome_column)
        labels = list(map(_label, recordings, values))
        if {str, float} <= {type(label.outcome) for label in labels}:
            raise DsiError("outcomes must be all class names or all numbers")
    lacking = [r.name for r, label in zip(recordings, labels, strict=True) if label.outcome is None]
    if len(lacking) == len(recordings):
        log.info("outcomes: none; these episodes can be scored, but not learned from (--outcomes)")
    elif lacking:
        log.warning(
            "warning: %d episode(s) have no outcome: %s", len(lacking), listed(lacking, 100)
        )
    return {
        recording.name: Label(label.outcome, {**recording.tags, **label.tags})
        for recording, label in zip(recordings, labels, strict=True)
    }


def _label(recording: Recording, outcome: Given) -> Label:
    with reading(recording):
        return Label(as_outcome(outcome), {})


def _values(
    recordings: Sequence[Recording],
    outcomes: Mapping[str, Given] | Iterable[Given] | None,
    column: str | None,
) -> list[Given]:
    if outcomes is None:
        return _from_dataset(recordings, column and column_key(column))
    if not isinstance(outcomes, Mapping):
        if len(values := list(outcomes)) != len(recordings):
            raise DsiError(f"there are {len(values)} outcomes for {len(recordings)} episodes")
        return values
    index = NameIndex([each.name for each in recordings])
    found = {name: index.find(str(name)) for name in outcomes}
    if unmatched := [name for name in found if found[name] is None]:
        log.warning("warning: these outcomes match no episode: %s", listed(unmatched, 100))
    by_index = {found[name]: outcomes[name] for name in outcomes}
    return [by_index.get(position) for position in range(len(recordings))]


def _from_dataset(recordings: Sequence[Recording], column: str | None) -> list[Given]:
    offered = list(dict.fromkeys(name for each in recordings for name in each.outcomes))
    if column and column not in offered:
        tags = list(dict.fromkeys(name for each in recordings for name in each.tags))
        if column not in tags:
            raise DsiError(f"the episodes have no column {column!r}, only {listed(offered + tags)}")
        cells = {place: each.tags.get(column, "") for place, each in enumerate(recordings)}
        parsed = cells if column == "folder" else parse_outcomes(cells, ",", None)
        return [parsed.get(place) for place in cells]
    columns = {name: [each.outcomes.get(name) for each in recordings] for name in offered}
    # A dataset may have a column that nobody filled in.
    varied = [name for name, values in columns.items() if len(set(values) - {None}) > 1]
    if not (column := column or next(iter(varied + offered), None)):
        return [None] * len(recordings)
    others = listed(name for name in offered if name != column)
    log.info("outcomes: the dataset's %s%s", column, others and f" (--outcome-column: {others})")
    return columns[column]
