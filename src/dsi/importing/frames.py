"""A camera's pictures as small frames of bytes."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from dsi.episodes.record import MAX_EPISODE_BYTES, MAX_STEPS, Array
from dsi.errors import DsiError
from dsi.importing.recording import Moment, Picture

Size = int | tuple[int, int]
Region = tuple[int, int, int, int]

_SHARE_SOLID_OR_CLEAR = 0.9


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
            height, width = _target(source, size)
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


def has_alpha(picture: Array) -> bool:
    """Four channels may also be a stack of grey frames, colour with depth, or a game's layers."""
    if picture.shape[2:] != (4,):
        return False
    last = picture[..., 3]
    is_mask = (last == 255).any() and np.isin(last, (0, 255)).mean() >= _SHARE_SOLID_OR_CLEAR
    return bool((last == 255).all() or (is_mask and len(np.unique(picture[..., :3])) > 2))


def blank(footage: Footage, regions: Sequence[Region]) -> None:
    source, target = np.array(footage.source_shape[:2]), np.array(footage.frames.shape[1:3])
    margin = int(any(source != target))  # resizing smears a region into its neighbours
    for left, top, width, height in regions:
        if top >= source[0] or left >= source[1]:
            raise DsiError(
                f"the blank region at {left},{top} lies outside its frames, which are"
                f" {source[1]} wide and {source[0]} high"
            )
        start = (np.array([top, left]) * target // source - margin).clip(0)
        stop = -(-np.array([top + height, left + width]) * target // source) + margin
        footage.frames[:, start[0] : stop[0], start[1] : stop[1]] = 0


def _resized(picture: Picture, height: int, width: int, scaler: VideoReformatter) -> Array:
    if isinstance(picture, av.VideoFrame):
        small = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray().copy()
    if picture.shape[:2] == (height, width):
        return np.atleast_3d(picture)
    planes = np.moveaxis(np.atleast_3d(picture), -1, 0)
    images = [
        Image.fromarray(each).resize((width, height), Image.Resampling.BOX) for each in planes
    ]
    return np.stack([np.asarray(each) for each in images], axis=-1)


def _shape(picture: Picture) -> tuple[int, ...]:
    if not isinstance(picture, av.VideoFrame):
        return np.atleast_3d(picture).shape
    return picture.height, picture.width, 3


def _target(shape: tuple[int, ...], size: Size | None) -> tuple[int, int]:
    if isinstance(size, tuple):
        return size
    scale = min(size / math.sqrt(shape[0] * shape[1]), 1) if size else 1
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)
