"""Reads the marked moments from a folder of `dsi explain`."""

import csv
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dsi.errors import DsiError
from dsi.runtime.files import require_file


class Mark(NamedTuple):
    step: int
    """As scores.csv and the page count."""
    frame: int
    """As the environment counts."""


@dataclass
class Scored:
    """One episode of the folder."""

    frames: list[int] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """The strongest first."""

    @property
    def stride(self) -> int:
        return self.frames[1] - self.frames[0] if len(self.frames) > 1 else 1


def read_marks(folder: Path) -> dict[str, Scored]:
    """By episode name. Without moments.csv, an episode's one mark is its top step."""
    episodes = _top_steps(folder / "scores.csv")
    if not (path := folder / "moments.csv").exists():
        return episodes
    for each in episodes.values():
        each.marks = []
    with _rows(path, "episode,step") as rows:
        for name, row in rows:
            step = int(row["step"])
            if name not in episodes or not 0 <= step < len(episodes[name].frames):
                raise DsiError(f"{path}: scores.csv has no step {step} of an episode {name!r}")
            episodes[name].marks.append(Mark(step, episodes[name].frames[step]))
    return episodes


def read_sources(folder: Path) -> list[Path]:
    """The recordings that were explained."""
    require_file(path := folder / "checks.json")
    try:
        sources = [Path(each) for each in json.loads(path.read_bytes()).get("sources", ())]
    except (ValueError, TypeError, AttributeError):
        raise DsiError(f"{path}: is damaged; give the recorder's file as --episodes") from None
    if not sources:
        raise DsiError(f"{path}: names no recordings; give the recorder's file as --episodes")
    for source in sources:
        if not source.exists():
            raise DsiError(f"{source}: is no longer there; give its new place as --episodes")
    return sources


def _top_steps(path: Path) -> dict[str, Scored]:
    episodes: dict[str, Scored] = {}
    peaks: dict[str, float] = {}
    with _rows(path, "episode,step,score in step order") as rows:
        for name, row in rows:
            episode = episodes.setdefault(name, Scored())
            step, score = int(row["step"]), float(row["score"])
            if step != len(episode.frames) or not math.isfinite(score):
                raise ValueError
            episode.frames.append(int(row.get("frame") or step))
            if score > peaks.get(name, 0):
                peaks[name], episode.marks = score, [Mark(step, episode.frames[step])]
    return episodes


@contextmanager
def _rows(path: Path, expected: str) -> Iterator[Iterator[tuple[str, dict[str, str]]]]:
    """Each with its episode's name, less the apostrophe that guards it in a spreadsheet."""
    require_file(path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            yield ((row["episode"].removeprefix("'"), row) for row in csv.DictReader(file))
        except (KeyError, TypeError, ValueError, AttributeError, csv.Error):
            raise DsiError(f"{path}: expected UTF-8 rows of {expected}") from None
