"""The clips of an episode's cameras, from the best footage that can be read."""

import math
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.explaining.footage import Footage, Origin, Take, stride_of
from dsi.explaining.page import media
from dsi.importing.readers.steps import timed
from dsi.importing.recording import Moment, reading
from dsi.runtime.cores import usable_cores

MOST_CAMERAS = 6

_SMALLEST_SIDE, _LARGEST_SIDE = 240, 640
_SQUARE_PIXELS = 1.2e10  # in all the clips, were their frames square
_MOST_THREADS = 8


class Filmed(NamedTuple):
    clips: list[dict[str, Any]]
    problems: set[str]
    """Of `shrunken`, `unreadable` and `too many`."""


class Cameras:
    def __init__(self, episodes: EpisodeStore, footage: Footage | None) -> None:
        self.episodes, self.footage = episodes, footage
        self._has_pictures = episodes[0].pictures is not None
        self.count = len(self._takes(0))
        frames = episodes.lengths.sum() * stride_of(origin_of(episodes, 0)) * max(self.count, 1)
        self._side = min(
            max(int(math.sqrt(_SQUARE_PIXELS / frames)), _SMALLEST_SIDE), _LARGEST_SIDE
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
        shapes = episodes.stream_shapes | episodes.shown_shapes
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
                filmed.clips.append({"camera": key, **media.clip(take, origin, side)})
                filmed.problems.update([] if take is takes[0] else ["shrunken"])
                break
        else:
            filmed.problems.add("unreadable")
    return filmed
