"""`dsi export`: a clip around each moment, cut from the recordings."""

import csv
import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

import numpy as np
from pydantic import Field, PositiveInt

from dsi.episodes.record import Array
from dsi.episodes.scores import as_cell
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.explaining.encoding import Codec, encode
from dsi.explaining.folder import (
    CHECKS,
    MOMENTS,
    episode_rows,
    read_checks,
    read_steps,
    require_folder,
    require_sources,
)
from dsi.explaining.footage import Footage, Imported, Origin, Take
from dsi.explaining.rewound import FAILURES, SUMMARY, read_rewound
from dsi.explaining.truth import read_truth
from dsi.importing.names import listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.matching import NameIndex
from dsi.importing.recording import reading
from dsi.runtime.files import Kind, has_content, locked_output, prepare_output, write_text, writing
from dsi.runtime.interrupts import interrupts_held
from dsi.runtime.progress import progress
from dsi.settings import Settings

log = logging.getLogger(__name__)

# H.264 is what slides and bug trackers play.
_CODEC = Codec("mp4", "libx264", {"crf": "18", "preset": "veryfast"})
_SIDES = 256, 4096
_RATE_WITHOUT_TIMES = 10
_LONGEST_NAME = 100  # bytes, of the episode's and of the camera's part in a file's name
_COLUMNS = "file", "episode", "step", "camera", "moment_in_clip"
_LIST, _LIST_FILE = "clips.csv", Kind.starting("list of clips", ",".join(_COLUMNS) + r"\r?\n")


class ClipOptions(Settings):
    before: float = Field(default=2, ge=0, le=3600)
    after: float = Field(default=2, ge=0, le=3600)
    """Both in seconds."""
    episodes: tuple[str, ...] = ()
    limit: PositiveInt | None = None
    moments: Path | None = None
    """A file of moments to take in place of the detector's."""
    source: tuple[Path, ...] = ()


class _Reel(NamedTuple):
    take: Take
    pictures: Array
    """Each step's."""
    clock: Array
    """Each picture's time."""


class _Scored:
    """The episodes of a folder, with as much of an `EpisodeStore` as moments are read by."""

    def __init__(self, steps: Mapping[str, dict[str, Array]]) -> None:
        self.names, self._columns = list(steps), list(steps.values())
        self.scores = [each.pop("score") for each in self._columns]
        self.lengths = np.array(list(map(len, self.scores)))

    def origin(self, index: int) -> Origin:
        return self._columns[index]


def export_clips(folder: Path, output: Path, options: ClipOptions) -> int:
    """Cuts the moments of `explain` or `rewind` into `output`, and returns how many clips."""
    require_folder(folder)
    checks: dict[str, Any]
    if (folder / SUMMARY).is_file() and not (folder / CHECKS).exists():
        sources, rewound = read_rewound(folder, options.source)
        checks, scored, marks = {"sources": sources, "import": {}}, _Scored(rewound), FAILURES
    else:
        checks, scored, marks = read_checks(folder), _Scored(read_steps(folder)), MOMENTS
    listing = options.moments or folder / marks
    moments, rows = _moments(listing, scored, options), list[tuple[Any, ...]]()
    with ExitStack() as held:
        footage, subject = _footage(folder, checks, options.source, held)
        explained = checks.get("digests", {}).get("cameras", {})
        _require_unchanged(footage, [scored.names[n] for n in moments], explained, subject)
        cameras = {n: footage.cameras(scored.names[n], scored.origin(n)) for n in moments}
        if not any(cameras.values()):
            raise DsiError(f"{subject}: holds no video, so there is nothing to cut")
        held.enter_context(locked_output(output))
        prepare_output(output / _LIST, listing, kind=_LIST_FILE)
        work = Path(held.enter_context(TemporaryDirectory(prefix=".clips-", dir=output)))
        stems = _stems(scored.names)
        for index, steps in progress(list(moments.items()), "cutting"):
            name = scored.names[index]
            for camera, ending in _stems(list(cameras[index])).items():
                if not (reel := _reel(cameras[index][camera], scored.origin(index), name)):
                    continue
                for step in steps:
                    file = f"{stems[name]}_step{step}{f'_{ending}' * (camera != UNNAMED)}.mp4"
                    with reading(footage.recordings[name]):
                        second = _cut(reel, step, work / file, options)
                    rows.append((file, as_cell(name), step, as_cell(camera), second))
        if not rows:
            raise DsiError(f"{subject}: none of its videos could be cut")
        used = (footage.recordings.get(name) for name in scored.names)
        _publish(
            rows, work, output, {path for each in used if each for path in each.videos.values()}
        )
    return len(rows)


def _footage(
    folder: Path, checks: Mapping[str, Any], given: Sequence[Path], open_files: ExitStack
) -> tuple[Footage, str]:
    """The recordings that were explained, and what to call them."""
    sources = list(given) or require_sources(folder, checks["sources"], "--source")
    with reading(folder / CHECKS):
        imported = dict(checks["import"])
        options = ImportOptions.parse(checks.get("source_options", imported), "options")
    return Footage(Imported(sources, options), imported, open_files), listed(sources, 3)


def _require_unchanged(
    footage: Footage, names: Sequence[str], digests: Mapping[str, Mapping[str, str]], subject: str
) -> None:
    """The moments of one video mean nothing in another that has taken its name."""
    if lost := [name for name in names if name not in footage.recordings]:
        raise DsiError(f"{subject}: holds no readable episode {listed(lost, 3)}")
    for name in names:
        now, then = footage.digests(name), digests.get(name, {})
        if any(now[camera] != then[camera] for camera in now.keys() & then.keys()):
            raise DsiError(
                f"{footage.recordings[name]}: has changed since it was explained; explain it again"
            )


def _publish(rows: Sequence[tuple[Any, ...]], work: Path, output: Path, videos: set[Path]) -> None:
    """The clips in `work` replace those that an earlier export lists, and no others."""
    earlier = set()
    if has_content(output / _LIST):
        with episode_rows(output / _LIST, ",".join(_COLUMNS)) as listing:
            earlier = {row["file"] for _, row in listing} & {x.name for x in output.glob("*.mp4")}
    clip = Kind("clip", lambda path: path.name in earlier)
    inputs = [video for video in videos if video.resolve().parent == output.resolve()]
    for name in {row[0] for row in rows} | earlier:
        prepare_output(output / name, *inputs, kind=clip)
    csv.writer(table := io.StringIO(), lineterminator="\n").writerows([_COLUMNS, *rows])
    # In this order, not even a kill leaves a clip that is not listed.
    with interrupts_held(), writing(output):
        for name in earlier:
            (output / name).unlink()
        write_text(output / _LIST, table.getvalue())
        for file in list(work.glob("*.mp4")):
            file.replace(output / file.name)


def _moments(path: Path, scored: _Scored, options: ClipOptions) -> dict[int, list[int]]:
    """The steps to cut, by the episode's index. A limit keeps those with the highest scores."""
    steps, names = read_truth(path, cast(EpisodeStore, scored), None), NameIndex(scored.names)
    wanted = {typed: names.find(typed) for typed in options.episodes}
    if absent := [typed for typed, index in wanted.items() if index is None]:
        raise DsiError(f"there is no episode {absent[0]!r}, only {listed(scored.names, 5)}")
    found = {(n, step) for n in steps for step in steps[n] if not wanted or n in wanted.values()}
    if not found:
        raise DsiError(f"{path}: has no moment of {listed(wanted)}")
    strongest = sorted(found, key=lambda each: (-scored.scores[each[0]][each[1]], each))
    moments = defaultdict(list)
    for index, step in strongest[: options.limit]:
        moments[index].append(step)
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


def _reel(takes: Sequence[Take], origin: Origin, name: str) -> _Reel | None:
    """From the first of a camera's `takes` that can be read, and fits the episode."""
    for take in takes:
        try:
            with reading(name):
                times = [time for _, time in take.read()]
                pictures = take.rows(origin, times)
            return _Reel(take, pictures, _clock(times, pictures, origin))
        except DsiError as error:
            is_last = take is takes[-1]
            then = "this camera is left out" if is_last else "the episode file's own frames are cut"
            log.warning("warning: %s; %s", error, then)
    return None


def _clock(times: Sequence[float | None], pictures: Array, origin: Origin) -> Array:
    """Each picture's time: its own, or that of the steps, or else at a made-up rate."""
    if None not in times:
        return np.array(times)
    period = np.ptp(origin.get("time", [0])) / max(np.ptp(pictures), 1) or 1 / _RATE_WITHOUT_TIMES
    clock: Array = period * np.arange(len(times))
    return clock


def _cut(reel: _Reel, step: int, file: Path, options: ClipOptions) -> float:
    """Returns the moment's time in the clip."""
    take, clock, moment = reel.take, reel.clock, int(reel.pictures[step])
    since = (clock - clock[moment]).round(4)
    first, last = np.flatnonzero((since >= -options.before) & (since <= options.after))[[0, -1]]
    period = np.ptp(clock[first : last + 1]) / max(last - first, 1) or 1 / _RATE_WITHOUT_TIMES
    rate = Fraction(1 / period).limit_denominator(1001) or Fraction(1, 1001)
    pictures: Iterator[Any] = (picture for picture, _ in islice(take.read(), first, last + 1))
    with writing(file), file.open("wb") as video:
        encode(video, pictures, _CODEC, rate, _SIDES)
    return round(float((moment - first) / rate), 3)
