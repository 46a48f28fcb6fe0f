"""The logs of Stable-Baselines3 and of Gym, whose row k belongs to the video numbered k."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dsi.errors import DsiError
from dsi.importing.names import episode_number, listed
from dsi.importing.outcomes.sheet import Row, Sheet
from dsi.importing.recording import Recording

log = logging.getLogger(__name__)

_EXTRA_FRAMES = (0, 1)  # a video may begin with the frame of the reset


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
