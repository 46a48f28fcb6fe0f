"""Clips from the best footage that can be read, stills and numbers, small enough to embed."""

import base64
import io
import math
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, Protocol

import av
import numpy as np
from PIL import Image

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.explaining.encoding import Codec, encode
from dsi.explaining.footage import Origin, Take, stride_of
from dsi.explaining.page import CLIP_FPS
from dsi.importing.readers.steps import timed
from dsi.importing.recording import Moment, Picture, reading
from dsi.runtime.cores import usable_cores

MOST_CAMERAS = 6

_SIDE_OF_MUCH_FOOTAGE, _LARGEST_SIDE = 240, 640
_SQUARE_PIXELS = 1.2e10  # in all the clips, were their frames square
_MOST_THREADS = 8

_SMALLEST_SIDE = 80  # video keeps colour at half the resolution
_STILL_SIDE, _STEPS_COMPARED = 240, 12
_MOST_FRAMES = 3000
# Browsers play WebM without licensed codecs, and VP8 is twice as quick to write as VP9.
_OPTIONS = {"deadline": "realtime", "cpu-used": "-8", "qmin": "16", "qmax": "40", "g": "100"}
_BITS_A_SECOND = 2  # for each pixel of a square frame


class Filmed(NamedTuple):
    clips: list[dict[str, Any]]
    problems: set[str]
    """Of `shrunken`, `unreadable` and `too many`."""


class Stills(NamedTuple):
    camera: str
    pictures: list[str]
    """Before a moment and after it, as data URIs."""
    contrast: float
    """How much they differ, beside what the camera usually sees in as many steps."""


class HasCameras(Protocol):
    """What the page asks of `Footage`."""

    def cameras(self, name: str, origin: Origin) -> dict[str, list[Take]]: ...

    def is_video(self, name: str) -> bool: ...


class Cameras:
    def __init__(self, episodes: EpisodeStore, footage: HasCameras | None) -> None:
        self.episodes, self.footage = episodes, footage
        self._has_pictures = episodes[0].pictures is not None
        self.count = len(self._takes(0))
        frames = episodes.lengths.sum() * stride_of(origin_of(episodes, 0)) * max(self.count, 1)
        self._side = min(
            max(int(math.sqrt(_SQUARE_PIXELS / frames)), _SIDE_OF_MUCH_FOOTAGE), _LARGEST_SIDE
        )

    def filmed(
        self, order: Iterable[int], foremost: Collection[int]
    ) -> Generator[Filmed, None, None]:
        """The `foremost` get the largest clips. The more footage there is, the smaller the rest.

        Videos are encoded a few episodes ahead, since FFmpeg frees the other threads to run.
        """
        threads, waiting = (
            min(usable_cores(), _MOST_THREADS),
            deque[Callable[[], Filmed]](),
        )
        with ThreadPoolExecutor(threads) as pool:
            for index in order:
                side = _LARGEST_SIDE if index in foremost else self._side
                film = partial(_film, self._takes(index), origin_of(self.episodes, index), side)
                is_video = self.footage and self.footage.is_video(self.episodes.names[index])
                waiting.append(pool.submit(film).result if is_video else film)
                if len(waiting) >= threads:
                    yield waiting.popleft()()
            yield from (each() for each in waiting)

    def _takes(self, index: int) -> dict[str, list[Take]]:
        """The last way to read a camera is the frames of the episode file."""
        episodes, origin = self.episodes, origin_of(self.episodes, index)
        takes = self.footage.cameras(episodes.names[index], origin) if self.footage else {}
        # An import blanks only the cameras that the detector reads.
        is_blanked = episodes.provenance["import"].get("blank")
        shapes = episodes.stream_shapes | ({} if is_blanked else episodes.shown_shapes)
        for key in (key for key, shape in shapes.items() if len(shape) == 3):
            stored = Take(partial(self._stored, index, key), origin["frame"])
            takes.setdefault(key, []).append(stored)
        if self._has_pictures and not takes:  # the detector read an encoder's features of them
            takes[UNNAMED] = [Take(partial(self._stored, index, None), origin["frame"])]
        return takes

    def _stored(self, index: int, key: str | None) -> Iterator[Moment]:
        episode = self.episodes[index]
        streams = {UNNAMED: episode.observations, **episode.streams, **episode.shown}
        frames = episode.pictures if key is None else streams[key]
        return timed(() if frames is None else frames, None)


def origin_of(episodes: EpisodeStore, index: int) -> Origin:
    return {"frame": np.arange(episodes.lengths[index]), **episodes.origin(index)}


def _film(cameras: dict[str, list[Take]], origin: Origin, side: int) -> Filmed:
    filmed = Filmed([], {"too many"} if len(cameras) > MOST_CAMERAS else set())
    for key, takes in list(cameras.items())[:MOST_CAMERAS]:
        for take in takes:
            with suppress(DsiError), reading(key):
                filmed.clips.append({"camera": key, **clip(take, origin, side)})
                filmed.problems.update([] if take is takes[0] else ["shrunken"])
                break
        else:
            filmed.problems.add("unreadable")
    return filmed


def clip(take: Take, origin: Origin, side: int) -> dict[str, Any]:
    """The video as base64, its size, each step's frame in it, and any times that the steps lack."""
    times: list[float | None] = []
    skip = 1 if take.frames is not None else _frames_skipped(origin)

    def pictures() -> Iterator[Picture]:
        for picture, time in take.read():
            if not len(times) % skip:
                yield picture
            times.append(time)

    file = io.BytesIO()
    codec = Codec("webm", "libvpx", _OPTIONS | {"b": str(_BITS_A_SECOND * side**2)})
    size = encode(file, pictures(), codec, Fraction(CLIP_FPS), (_SMALLEST_SIDE, side))
    rows = take.rows(origin, times)
    made = {"video": _base64(file.getvalue()), "size": size, "frames": numbers(rows // skip)}
    if "time" not in origin and None not in times:
        made["time"] = numbers(np.array(times)[rows] - times[0])
    return made


def stills(clip: dict[str, Any], step: int, reach: int) -> Stills:
    """Of a `clip`. What shows only at `step` itself is kept, as is what needs `reach` to show."""
    frames = np.frombuffer(base64.b64decode(clip["frames"]), "<f4").astype(int)
    starts = np.linspace(0, len(frames) - 1, _STEPS_COMPARED, dtype=int)
    pairs = [(step - reach, step), (step - reach, step + reach)]
    pairs += [(start, start + 2 * reach) for start in starts]
    numbered = frames[np.clip(pairs, 0, len(frames) - 1)].tolist()
    wanted = {number for pair in numbered for number in pair}
    with av.open(io.BytesIO(base64.b64decode(clip["video"])), "r") as video:
        decoded = enumerate(video.decode(video=0))
        pictures = {n: each.to_ndarray(format="rgb24") for n, each in decoded if n in wanted}
    changes = [np.abs(pictures[a].astype(np.int16) - pictures[b]).mean() for a, b in numbered]
    best = int(np.argmax(changes[:2]))
    contrast = float(changes[best] / (np.median(changes[2:]) + 1))
    return Stills(clip["camera"], [_thumbnail(pictures[n]) for n in numbered[best]], contrast)


def _thumbnail(picture: Array) -> str:
    image = Image.fromarray(picture)
    image.thumbnail((_STILL_SIDE, _STILL_SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return f"data:image/jpeg;base64,{_base64(file.getvalue())}"


def numbers(values: Array) -> str:
    """As base64 of 32-bit floats, which is far quicker to write and to read than digits."""
    return _base64(values.astype("<f4").tobytes())


def levels(signal: Array) -> tuple[float, float, str]:
    """Its lowest and highest value, and base64 of 16 bits for each value between them."""
    low, high = float(signal.min()), float(signal.max())
    shares = (signal.astype(float) - low) / (high - low or 1)
    return low, high, _base64((shares * 65535).round().astype("<u2").tobytes())


def _frames_skipped(origin: Origin) -> int:
    """A long clip keeps fewer of the frames between its steps, but every step's own."""
    stride, least = stride_of(origin), int(origin["frame"][-1]) // _MOST_FRAMES + 1
    return next((each for each in range(least, stride) if not stride % each), stride)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
