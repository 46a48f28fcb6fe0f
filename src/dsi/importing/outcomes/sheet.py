"""Files with a row for each episode: a CSV, a monitor's log, or lerobot-eval's results."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dsi.errors import DsiError
from dsi.importing.names import column_key, episode_number, listed
from dsi.importing.readers.grid import body, open_table
from dsi.importing.recording import Recording, reading

log = logging.getLogger(__name__)

_GUARD = re.compile(r"^'(?=[=+\-@'])")  # which keeps a spreadsheet from running a cell
_EXTRA_FRAMES = (0, 1)  # a video may begin with the frame of the reset
_METRICS = {"success": "successes", "sum_reward": "sum_rewards", "max_reward": "max_rewards"}
_COLUMNS = {"success": "success", "sum_reward": "return", "max_reward": "max_reward"}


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
    typed: dict[int, list[str]] = field(default_factory=dict)
    """By line, the cells of a CSV in their order, with its header and any lines above that."""


def copy_beside(episodes: Path) -> Path:
    """Where the working copy of an import keeps the user's sheet, for the page to give back."""
    return episodes.with_suffix(".sheet.json")


def read_sheet(path: Path, is_header: Callable[[Sequence[str]], bool], expected: str) -> Sheet:
    """The header is the first line that `is_header` accepts; `expected` describes it."""
    with reading(path), open_table(path) as (separator, lines):
        typed = {}
        for line, header in lines:
            typed[line] = header
            if is_header(columns := list(map(column_key, header))):
                below = {
                    n: [_GUARD.sub("", cell) for cell in cells]
                    for n, cells in body(lines, header, separator)
                }
                rows = [_row(*each, columns) for each in below.items()]
                return Sheet(path, separator, columns, rows, typed | below)
    first = separator.join(next(iter(typed.values()), []))[:80]
    raise DsiError(f"{path}: found no header with {expected}; the file starts with {first!r}")


def _row(line: int, cells: list[str], columns: list[str]) -> Row:
    named = zip(columns, cells, strict=False)
    return Row(line, {column: cell for column, cell in named if column})


def is_monitor(columns: Sequence[str]) -> bool:
    return {"r", "l", "t"} <= set(columns)


def gym_statistics(path: Path, kept: Mapping[str, Any]) -> Sheet:
    """A `.stats.json`, as the monitor.csv that took its place."""
    episodes = zip(kept["episode_rewards"], kept["episode_lengths"], strict=True)
    rows = [Row(n, {"r": str(r), "l": str(steps)}) for n, (r, steps) in enumerate(episodes, 1)]
    return Sheet(path, ",", ["r", "l", "t"], rows)


def rows_by_number(sheet: Sheet, recordings: Sequence[Recording]) -> dict[int, Row]:
    """By the recording's index."""
    numbers = [episode_number(each.name) for each in recordings]
    counts, rows, disagreeing = Counter(numbers), {}, []
    for index, (recording, number) in enumerate(zip(recordings, numbers, strict=True)):
        if number is None or counts[number] > 1 or "-step-" in recording.name:
            raise DsiError(
                f"{sheet.path}: its rows go by episode number, and {recording.name!r} has none of"
                " its own; write a CSV of episode,outcome instead"
            )
        if number < len(sheet.rows):
            rows[index] = row = sheet.rows[number]
            if row.cells["l"] not in [str(recording.length - extra) for extra in _EXTRA_FRAMES]:
                disagreeing.append(f"{recording.name} ({recording.length}, not {row.cells['l']})")
    if disagreeing:
        log.warning(
            "warning: %s: its lengths differ from those of %s. The rows may belong to other"
            " episodes, as they do after an early reset or with several workers",
            *(sheet.path, listed(disagreeing)),
        )
    return rows


def is_evaluation(content: Any) -> bool:
    return isinstance(content, dict) and ("per_task" in content or "per_episode" in content)


def evaluation_sheet(path: Path, content: Mapping[str, Any]) -> Sheet:
    """A row for each episode that has a video."""
    episodes = list(_episodes(content))
    rows = [Row(line, cells) for line, cells in enumerate(episodes, 1) if cells["episode"]]
    if len(rows) < len(episodes):
        log.warning(
            "warning: %s: %d of its %d episodes have no video, since lerobot-eval films only the"
            " first ten of a task",
            *(path, len(episodes) - len(rows), len(episodes)),
        )
    return Sheet(path, ",", list(episodes[0]) if episodes else [], rows)


def _episodes(content: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    tasks = content.get("per_task")
    if tasks is None:  # as releases with a single task wrote it
        each = content["per_episode"]
        metrics = {many: [e[one] for e in each if one in e] for one, many in _METRICS.items()}
        tasks = [{"metrics": metrics | {"video_paths": content.get("video_paths", [])}}]
    for task in tasks:
        metrics, videos = task["metrics"], task["metrics"].get("video_paths") or []
        given = {
            _COLUMNS[one]: metrics[many] for one, many in _METRICS.items() if metrics.get(many)
        }
        tags = {}
        if "task_group" in task:
            group = str(task["task_group"])
            tags = {"task_group": group, "task": f"{group}_{task['task_id']}"}
        for number, values in enumerate(zip(*given.values(), strict=True)):
            cells = dict(zip(given, map(str, values), strict=True))
            yield {"episode": videos[number] if number < len(videos) else "", **cells, **tags}
