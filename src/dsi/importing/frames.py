"""A camera's pictures as small frames of bytes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from dsi.episodes.pictures import Size, resized, target_shape
from dsi.episodes.record import MAX_EPISODE_BYTES, MAX_STEPS, Array
from dsi.errors import DsiError
from dsi.importing.recording import Moment, Picture


class Footage(NamedTuple):
    frames: Array
    """Every `stride`-th."""
    length: int
    times: Array | None
    """Of all `length` pictures."""
    source_shape: tuple[int, ...]


def shrunk(
    moments: Iterable[Moment],
    size: Size | None,
    stride: int,
    declared: int,
    prepare: Callable[[Picture], Picture],
) -> Footage:
    """`declared` is how many pictures the source claims, and `prepare` makes bytes of each."""
    frames, times, scaler = list[Array](), list[float | None](), VideoReformatter()
    for count, (picture, time) in enumerate(moments):
        times.append(time)
        if count % stride:
            continue
        picture = prepare(picture)
        if not frames:
            stored = _shape(picture)
            # As phones mark an upright video.
            turns = round(picture.rotation / 90) if isinstance(picture, av.VideoFrame) else 0
            source = (stored[1], stored[0], stored[2]) if turns % 2 else stored
            height, width = target_shape(source, size)
            height, width = (width, height) if turns % 2 else (height, width)
            most = min(MAX_STEPS, MAX_EPISODE_BYTES // (height * width * stored[2]))
        elif _shape(picture) != stored:
            raise DsiError(f"its frames change their shape at {count}")
        if max(len(frames) + 1, declared // stride) > most:
            raise DsiError(
                f"is past the limit of {MAX_STEPS:,} steps and {MAX_EPISODE_BYTES // 2**30}"
                " GiB; raise --stride or lower --size"
            )
        frames.append(_resized(picture, height, width, scaler))
    if not frames:
        raise DsiError("there are no observations")
    known = None if None in times else np.array(times).round(6)
    upright = np.ascontiguousarray(np.rot90(np.array(frames), turns, axes=(1, 2)))
    return Footage(upright, len(times), known, source)


def _resized(picture: Picture, height: int, width: int, scaler: VideoReformatter) -> Array:
    if isinstance(picture, av.VideoFrame):
        small = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray().copy()
    return resized(picture, height, width)


def _shape(picture: Picture) -> tuple[int, ...]:
    if not isinstance(picture, av.VideoFrame):
        return np.atleast_3d(picture).shape
    return picture.height, picture.width, 3
