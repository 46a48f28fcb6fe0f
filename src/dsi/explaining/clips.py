"""`dsi export`: a clip around each moment, cut from the recordings."""

import csv
import io
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

from dsi.episodes.record import Array
from dsi.episodes.scores import as_cell
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.explaining.encoding import Codec, encode
from dsi.explaining.footage import Footage, Imported, Origin, Take
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.outcomes.sheet import read_sheet
from dsi.importing.recording import reading
from dsi.runtime.files import atomic_output, locked_output, require_file, write_text
from dsi.runtime.progress import progress
from dsi.settings import Settings

log = logging.getLogger(__name__)

# H.264 is what slides and bug trackers play.
_CODEC = Codec("mp4", "libx264", {"crf": "18", "preset": "veryfast"})
_SIDES = 256, 4096
_RATE_WITHOUT_TIMES = 10
_LONGEST_NAME = 100  # bytes, of the episode's and of the camera's part in a file's name
_COLUMNS = "file", "episode", "step", "camera", "moment_in_clip"


class ClipOptions(Settings):
    before: float = Field(default=2, ge=0, le=3600)
    after: float = Field(default=2, ge=0, le=3600)
    """Both in seconds."""
    episodes: tuple[str, ...] = ()
    limit: PositiveInt | None = None
    moments: Path | None = None
    """A file of moments to take in place of the detector's."""
    source: tuple[Path, ...] = ()


def export_clips(folder: Path, output: Path, options: ClipOptions) -> int:
    """Cuts the moments of a folder of `dsi explain` into `output`, and returns how many clips."""
    if not folder.is_dir():
        raise DsiError(f"{folder}: no such folder; give the output of dsi explain")
    source, ranges = _source(folder / "checks.json", options.source)
    origins = _origins(folder / "scores.csv")
    moments = _moments(options.moments or folder / "moments.csv", origins, options)
    rows: list[tuple[Any, ...]] = []
    with ExitStack() as held:
        footage = Footage(source, ranges, held)
        if lost := [name for name in moments if name not in footage.recordings]:
            raise DsiError(
                f"{listed(source.paths, 3)}: holds no readable episode {listed(lost, 3)}"
            )
        cameras = {name: footage.cameras(name, origins[name]) for name in moments}
        if not any(cameras.values()):
            raise DsiError(f"{listed(source.paths, 3)}: holds no video, so there is nothing to cut")
        held.enter_context(locked_output(output))
        stems = _stems(list(origins))
        for name, steps in progress(list(moments.items()), "cutting"):
            for camera, stem in _stems(list(cameras[name])).items():
                with reading(footage.recordings[name]):
                    take, times = _readable(cameras[name][camera], name)
                    pictures = take.rows(origins[name], times)
                    clock = _clock(times, pictures, origins[name])
                    for step in steps:
                        ending = "" if camera == UNNAMED else f"_{stem}"
                        file = output / f"{stems[name]}_step{step}{ending}.mp4"
                        at = _cut(take, clock, int(pictures[step]), file, options)
                        rows.append((file.name, as_cell(name), step, as_cell(camera), at))
        csv.writer(table := io.StringIO()).writerows([_COLUMNS, *rows])
        write_text(output / "clips.csv", table.getvalue())
    return len(rows)


def _source(path: Path, given: Sequence[Path]) -> tuple[Imported, dict[str, Any]]:
    """The recordings that were explained, and the `ranges` of their frames."""
    require_file(path)
    with reading(path):
        checks = dict(json.loads(path.read_bytes()))
        sources, imported = list(given or map(Path, checks.get("sources", ()))), checks["import"]
        options = ImportOptions.parse(checks.get("source_options", imported), "options")
    if not sources:
        raise DsiError(f"{path}: names no recordings; give them as --source")
    for source in sources:
        if not source.exists():
            advice = "; give its new place as --source" * (not given)
            raise DsiError(f"{source}: no such file or folder{advice}")
    return Imported(sources, options), options.ranges | dict(imported).get("ranges", {})


def _origins(path: Path) -> dict[str, Origin]:
    require_file(path)
    columns: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            own = columns[row["episode"].removeprefix("'")]
            own["frame"].append(int(row.get("frame") or row["step"]))
            if row.get("time"):
                own["time"].append(float(row["time"]))
    return {name: {key: np.array(own[key]) for key in own} for name, own in columns.items()}


def _moments(path: Path, origins: dict[str, Origin], options: ClipOptions) -> dict[str, list[int]]:
    """The steps to cut, by episode. A limit keeps the strongest, or else the first."""

    def is_header(columns: Sequence[str]) -> bool:
        return "episode" in columns and ("step" in columns or "frame" in columns)

    names = list(origins)
    index, found = NameIndex(names), []

    def named(typed: str) -> str:
        if (place := index.find(typed)) is None:
            raise DsiError(f"there is no episode {typed!r}, only {listed(names, 5)}")
        return names[place]

    wanted = set(map(named, options.episodes)) or set(names)
    for line, cells in read_sheet(path, is_header, "'episode' and 'step' or 'frame'").rows:
        with reading(f"{path}: line {line}"):
            name, unit = named(cells["episode"]), "step" if cells.get("step") else "frame"
            frames = origins[name]["frame"]
            places = np.arange(len(frames)) if unit == "step" else frames
            if not (cells.get(unit, "").isdecimal() and int(cells[unit]) <= places[-1]):
                raise DsiError(f"{name!r} has no {unit} {cells.get(unit, '')!r}")
            step = int(np.abs(places - int(cells[unit])).argmin())
            found += [(float(cells.get("size") or 0), name, step)] * (name in wanted)
    if not found:
        raise DsiError(f"{path}: has no moment{' of these episodes' * bool(options.episodes)}")
    moments = defaultdict(list)
    ranked = dict.fromkeys(each[1:] for each in sorted(found, key=lambda each: -each[0]))
    for name, step in islice(ranked, options.limit):
        moments[name].append(step)
    return moments


def _stems(names: Sequence[str]) -> dict[str, str]:
    """For files' names: without folders or odd letters, and distinct whatever their case."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        plain = re.sub(r"^\W|[^\w.-]", "_", name).encode()[:_LONGEST_NAME].decode(errors="ignore")
        stems[name] = f"{plain}~{len(stems)}" if plain.casefold() in taken else plain
        taken.add(plain.casefold())
    return stems


def _readable(takes: Sequence[Take], name: str) -> tuple[Take, list[float | None]]:
    """The best that can be read and fits the episode, with the time of each of its pictures."""
    for take in takes[:-1]:
        try:
            return take, [time for _, time in take.read()]
        except DsiError as error:
            log.warning("warning: %s: %s; the episode file's own frames are cut", name, error)
    return takes[-1], [time for _, time in takes[-1].read()]


def _clock(times: Sequence[float | None], pictures: Array, origin: Origin) -> Array:
    """Each picture's time: its own, or that of the steps, or else at a made-up rate."""
    if None not in times:
        return np.array(times)
    period = np.ptp(origin.get("time", [0])) / max(np.ptp(pictures), 1) or 1 / _RATE_WITHOUT_TIMES
    clock: Array = period * np.arange(len(times))
    return clock


def _cut(take: Take, clock: Array, moment: int, file: Path, options: ClipOptions) -> float:
    """Returns the moment's time in the clip."""
    since = (clock - clock[moment]).round(4)
    first, last = np.flatnonzero((since >= -options.before) & (since <= options.after))[[0, -1]]
    period = np.ptp(clock[first : last + 1]) / max(last - first, 1) or 1 / _RATE_WITHOUT_TIMES
    rate = Fraction(1 / period).limit_denominator(1001) or Fraction(1, 1001)
    pictures: Iterator[Any] = (picture for picture, _ in islice(take.read(), first, last + 1))
    with atomic_output(file) as scratch, scratch.open("wb") as video:
        encode(video, pictures, _CODEC, rate, _SIDES)
    return round(float((moment - first) / rate), 3)
