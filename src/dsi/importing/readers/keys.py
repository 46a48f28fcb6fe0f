"""Chooses among a dataset's observation keys, and makes steps of their arrays."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from dsi.episodes.record import MAX_EPISODE_BYTES, Array
from dsi.errors import DsiError
from dsi.importing.names import folded, listed
from dsi.importing.recording import Moment, Signals, Steps

Shape = tuple[int, ...]

_SMALLEST_PICTURE = 5  # a smaller table is a matrix of numbers, such as a pose
_CLOSE_UP = re.compile("wrist|hand|gripper|depth|seg")
_FRAMES_READ_AT_ONCE = 64


def is_picture(shape: Shape) -> bool:
    """Of one step."""
    return len(shape) in (2, 3) and sorted(shape)[-2] >= _SMALLEST_PICTURE


def choose_keys(shapes: Mapping[str, Shape], wanted: Sequence[str]) -> tuple[str, ...]:
    """By default the first camera that shows the whole scene, or else every vector."""
    if not shapes:
        raise DsiError("holds no observations")
    if not wanted:
        cameras = [key for key, shape in shapes.items() if is_picture(shape)]
        return tuple(sorted(cameras, key=lambda key: bool(_CLOSE_UP.search(key)))[:1] or shapes)
    keys = tuple(_key_called(name, list(shapes)) for name in wanted)
    if len(keys) > 1 and any(is_picture(shapes[key]) for key in keys):
        raise DsiError(f"choose one camera or only vectors, not {listed(keys)}")
    return keys


def _key_called(name: str, keys: list[str]) -> str:
    """The last part of a key will do, such as `top` for `observation.images.top`."""
    ending = re.compile(rf"(^|[./]){re.escape(folded(name))}$")
    found = [name] if name in keys else [key for key in keys if ending.search(folded(key))]
    if len(found) != 1:
        raise DsiError(f"has no single key {name!r}; choose from {', '.join(found or keys)}")
    return found[0]


def steps_of(arrays: Mapping[str, Any], times: Array | None = None) -> Steps:
    """`arrays` may lie on disk: pictures are read a few at a time."""
    first = next(iter(arrays.values()))
    if len({len(each) for each in arrays.values()}) > 1:
        lengths = listed(f"{key} {len(each)}" for key, each in arrays.items())
        raise DsiError(f"its keys differ in length: {lengths}")
    if is_picture(first.shape[1:]):
        return timed(_pictures(first), times)
    widths = {key: math.prod(each.shape[1:]) for key, each in arrays.items()}
    if 4 * len(first) * sum(widths.values()) > MAX_EPISODE_BYTES:
        raise DsiError(f"is past the limit of {MAX_EPISODE_BYTES // 2**30} GiB an episode")
    columns = [np.reshape(arrays[key], (len(first), width)) for key, width in widths.items()]
    names = [f"{key}[{place}]" for key, width in widths.items() for place in range(width)]
    return Signals(np.concatenate(columns, axis=1), names, times)


def timed(pictures: Iterable[Array], times: Array | None) -> Iterator[Moment]:
    for step, picture in enumerate(pictures):
        yield Moment(picture, None if times is None else float(times[step]))


def decoded(encoded: bytes) -> Array:
    with Image.open(io.BytesIO(encoded), formats=["JPEG", "PNG"]) as image:
        return np.asarray(image if image.mode == "L" else image.convert("RGB"))


def _pictures(frames: Any) -> Iterator[Array]:
    starts = range(0, len(frames), _FRAMES_READ_AT_ONCE)

    def parts() -> Iterator[Array]:
        return (np.asarray(frames[start : start + _FRAMES_READ_AT_ONCE]) for start in starts)

    scale = 1 if frames.dtype == np.uint8 else _scale_to_bytes(parts())
    for part in parts():
        pixels = part if part.dtype == np.uint8 else np.rint(part * scale).astype(np.uint8)
        channels_first = pixels.ndim == 4 and pixels.shape[1] < _SMALLEST_PICTURE
        yield from np.moveaxis(pixels, 1, -1) if channels_first else pixels


def _scale_to_bytes(parts: Iterable[Array]) -> int:
    ranges = np.array([(part.min(), part.max(), part.dtype.kind in "fb") for part in parts], float)
    if not np.isfinite(ranges).all():
        raise DsiError("its frames have a NaN or infinite value")
    low, high = ranges[:, 0].min(initial=0), ranges[:, 1].max(initial=0)
    if low < 0 or high > 255:
        raise DsiError(
            f"its steps are tables of values from {low:g} to {high:g}; frames must run from 0 to"
            " 255 or from 0 to 1, and vectors have the shape (steps, features)"
        )
    return 255 if high <= 1 and ranges[:, 2].all() else 1
