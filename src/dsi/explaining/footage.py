"""An episode's cameras as they were recorded, not as the detector saw them."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dsi.episodes.pictures import Levels, blank
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.encoding import as_array
from dsi.explaining.folder import CHECKS
from dsi.importing.alignment import Timeline, rows_at
from dsi.importing.bundles import stream_names
from dsi.importing.discovery import find_recordings
from dsi.importing.keys import last_part, with_chosen_keys
from dsi.importing.options import ImportOptions
from dsi.importing.readers import videos
from dsi.importing.readers.memory import memory_recordings
from dsi.importing.recording import IN_MEMORY, Moment, Recording, Signals, reading
from dsi.runtime.files import sampled_digest

_WITHOUT_FRAMES = (".csv", ".tsv", ".npy", ".json", ".md", ".txt")

Origin = Mapping[str, Array]
"""Each step's `frame` in the recording, and its `time` if that is known."""


class Imported(NamedTuple):
    """What an import was given."""

    given: Sequence[Any]
    """Paths, arrays or episodes."""
    options: ImportOptions
    digests: Sequence[str | None] = ()
    """Of each of its `paths` that is a file."""

    @classmethod
    def now(cls, given: Sequence[Any], options: ImportOptions) -> Self:
        """With the digests that its files have at present."""
        digests: list[str | None] = []
        for path in cls(given, options).paths:
            with reading(path):
                digests.append(sampled_digest(path) if path.is_file() else None)
        return cls(given, options, digests)

    @property
    def paths(self) -> list[Path]:
        return [Path(each) for each in self.given if isinstance(each, str | os.PathLike)]

    def files(self) -> Iterator[Path]:
        return _files(self.paths)

    def may_have_frames(self) -> bool:
        """Beside its vectors. A folder of tables is slow to search, and need not be."""
        names = (file.name.lower() for file in self.files())
        return not self.paths or not all(name.endswith(_WITHOUT_FRAMES) for name in names)


class Take(NamedTuple):
    """One way to read a camera of an episode."""

    read: Callable[[], Iterable[Moment]]
    frames: Array | None = None
    """Each picture's frame in the recording, if an import has thinned them."""
    origins: tuple[float | None, float | None] = None, None
    """What the steps' times and the pictures' count from, if they share a clock, as in a bag."""

    def rows(self, origin: Origin, times: Sequence[float | None]) -> Array:
        """The picture of each step, matched as an import does. `times` has one for each picture."""
        frames, count = origin["frame"], len(times)
        if self.frames is not None:
            return np.searchsorted(self.frames, frames).clip(max=count - 1)
        fits = frames[-1] <= count <= frames[-1] + stride_of(origin) + 1 or len(frames) == 1
        if fits and None in self.origins:
            return frames.clip(max=count - 1)
        own = None if None in times else np.array(times)
        steps = Timeline("steps", len(frames), origin.get("time"), self.origins[0])
        pictures = Timeline("pictures", count, own, self.origins[1])
        return rows_at(np.arange(len(frames)), steps, pictures).clip(0)


class Footage:
    """Finds the recordings again. They can be read until `open_files` closes."""

    def __init__(self, source: Imported, settled: Mapping[str, Any], open_files: ExitStack) -> None:
        """`settled` has the options as the import left them, such as the `ranges` that it found."""
        self.options, paths = source.options, source.paths
        self.ranges = self.options.ranges | settled.get("ranges", {})
        self._blank_size = settled.get("blank_size")
        with _quiet_import():
            found = _recordings(paths, self.options, open_files) if paths else None
        found = found or memory_recordings(source.given)
        self.recordings = _usable(found, self.options)
        self.digest_of = cache(digest_of)
        self._uses = Counter(path for each in found for path in each.videos.values())

    def cameras(self, name: str, origin: Origin) -> dict[str, list[Take]]:
        """By camera, the ways to read it, the best first. The detector's cameras lead."""
        if (recording := self.recordings.get(name)) is None:
            return {}
        keys = _cameras_among(recording, (*recording.keys, *recording.shown))
        if not (self.options.show and _cameras_among(recording, recording.shown)):
            keys += _cameras_among(recording, recording.parts)
        return {key: self._blanked(recording, key, origin) for key in keys}

    def digests(self, name: str) -> dict[str, str]:
        """By camera, of the files that hold it."""
        digests = {}
        if (recording := self.recordings.get(name)) and recording.path != IN_MEMORY:
            others = tuple(dict.fromkeys(each.path for each in (recording, *recording.members)))
            for key in _cameras_among(recording, recording.parts):
                video = None if recording.stored else recording.videos.get(key)
                with reading(recording):
                    digests[key] = self.digest_of((video,) if video else others)
        return digests

    def is_video(self, name: str) -> bool:
        """Whether only videos hold its cameras. Other sources cannot be read by several threads."""
        each = self.recordings.get(name)
        return bool(each and set(_cameras_among(each, each.parts)) <= set(each.videos) != set())

    def _blanked(self, recording: Recording, key: str, origin: Origin) -> list[Take]:
        """Every picture that leaves the project passes through here."""
        takes, is_read = self._takes(recording, key, origin), key in recording.keys
        # An episode file may hold the cameras that it only shows as they were.
        earlier = {} if is_read else recording.provenance.get("import") or {}
        if not (self.options.blank or earlier.get("blank")):
            return takes
        if earlier.get("blank") and not earlier.get("blank_size"):
            return []  # nothing tells where the regions lie in its shrunken frames

        def read(take: Take) -> Iterator[Moment]:
            if (first := next(iter(takes[-1].read()), None)) is None:
                return
            # The regions count the pixels of the import's first camera, or else those of the
            # source, which the last take reads. A camera that is only shown hides both.
            own = as_array(first.picture).shape
            sizes = [self._blank_size or own, *[own] * (not is_read)]
            hidden = [(size, region) for size in sizes for region in self.options.blank]
            hidden += [(earlier["blank_size"], region) for region in earlier.get("blank", ())]
            for picture, time in take.read():
                frame = as_array(picture).copy()
                for size, region in hidden:
                    if region[0] < size[1] and region[1] < size[0]:
                        blank(frame[None], size, [region])
                yield Moment(frame, time)

        return [take._replace(read=partial(read, take)) for take in takes]

    def _takes(self, recording: Recording, key: str, origin: Origin) -> list[Take]:
        own = partial(self._pictures, recording, key)
        if not recording.stored:
            lead = (*_cameras_among(recording, recording.keys), *recording.keys)[0]
            origins = recording.parts[lead].origin, recording.parts[key].origin
            return [Take(own) if key == lead else Take(own, origins=origins)]
        # An episode file holds shrunken frames, but names the videos that they came from.
        takes, video = [Take(own, recording.stored().source_frames)], recording.videos.get(key)
        if video and self._uses[video] == 1:
            takes.insert(0, Take(partial(videos.whole_video, video)))
        elif video and key == recording.keys[0] and np.ptp(origin.get("time", [0])):
            # Episodes share this video, and the steps' times are the first camera's.
            start, count = origin["time"][0], int(origin["frame"][-1]) + 1
            rate = (count - 1) / np.ptp(origin["time"])
            takes.insert(0, Take(partial(videos.part_of_video, video, start, count, rate)))
        return takes

    def _pictures(self, recording: Recording, key: str) -> Iterator[Moment]:
        steps, span = recording.read([key])[key], self.ranges.get(key)
        for picture, time in () if isinstance(steps, Signals) else steps:
            if isinstance(picture, np.ndarray) and picture.dtype != np.uint8:
                if not span:
                    raise DsiError(f"the frames of {key} are not bytes, and no --show names it")
                picture = Levels(*span).as_bytes(picture)
            yield Moment(picture, time)


@contextmanager
def footage_of(source: Imported, episodes: EpisodeStore) -> Iterator[Footage | None]:
    """None if there is none, or if the recordings have gone since `episodes` were imported."""
    shapes, footage = (episodes.stream_shapes | episodes.shown_shapes).values(), None
    with ExitStack() as open_files:
        if any(len(x) == 3 for x in shapes) or source.options.encoder or source.may_have_frames():
            with suppress(DsiError):
                footage = Footage(source, episodes.provenance["import"], open_files)
        yield footage


def digest_of(paths: tuple[Path, ...]) -> str:
    digests = [sampled_digest(file) for file in _files(paths) if file.is_file()]
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:16]


def stride_of(origin: Origin) -> int:
    return max(int(np.diff(origin["frame"]).max(initial=1)), 1)


def _recordings(paths: list[Path], options: ImportOptions, files: ExitStack) -> list[Recording]:
    """With the videos that lie beside the detector's streams, even if no option names them."""
    found = find_recordings(paths, [], options, files)
    used = {path for each in found for path in each.videos.values()}
    every = [file for file in _files(paths) if file.suffix.lower() in videos.SUFFIXES]
    if not options.keys or used.issuperset(every):
        return found
    named = set(map(last_part, (*options.keys, *options.show)))
    words = stream_names([Recording(file.stem, file) for file in every]) or ["video"]
    cameras = [word for word in words if last_part(word) not in named]
    with suppress(DsiError):
        wider = options.model_copy(update={"show": (*options.show, *cameras)})
        joined = _usable(find_recordings(paths, [], wider, files), options)
        return [joined.get(each.name, each) for each in found]
    return found


def _usable(found: Iterable[Recording], options: ImportOptions) -> dict[str, Recording]:
    """By name, with the keys that the import chose."""
    usable = {}
    for each in (each for each in found if not each.problem):
        with suppress(DsiError):
            usable[each.name] = with_chosen_keys(each, options)
    return usable


def _cameras_among(recording: Recording, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if recording.parts[key].is_camera]


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    """Without hidden ones, and without any folder of `dsi explain`, which may hold clips."""
    for path in paths:
        if not path.is_dir():
            yield path
        for folder, inner, names in os.walk(path):
            inner[:] = sorted(
                x for x in inner if x[0] != "." and not Path(folder, x, CHECKS).exists()
            )
            yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


@contextmanager
def _quiet_import() -> Iterator[None]:
    """The import has said all this already."""
    log = logging.getLogger("dsi.importing")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
