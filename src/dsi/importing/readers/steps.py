"""Arrays, wherever they lie, as the steps of a stream."""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow
from PIL import Image, ImageOps

from dsi.episodes.record import MAX_EPISODE_BYTES, Array
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.names import listed
from dsi.importing.recording import Moment, Recording, Signals, Steps

Shape = tuple[int, ...]

MAX_ARRAY_BYTES = 16 * 2**30
MAX_SOURCE_FRAMES = 10_000_000
MAX_FRAME_BYTES = 2**30

_SMALLEST_PICTURE = 5  # a smaller table is a matrix of numbers, such as a pose
_SMALLEST_OF_FLOATS = 8  # likewise, such as the five features of five vehicles
_BYTES_READ_AT_ONCE = 32 * 2**20


@dataclass(frozen=True)
class LazyArray:
    """An array of which only the shape is known until some rows are asked for."""

    shape: Shape
    dtype: np.dtype[Any]
    get: Callable[[Any], Any]

    @classmethod
    def of(cls, array: Any) -> Self:
        return cls(tuple(array.shape), array.dtype, array.__getitem__)

    @property
    def is_camera(self) -> bool:
        return is_picture(self.shape[1:], self.dtype)

    def whole(self) -> Array:
        if math.prod(self.shape) * self.dtype.itemsize > MAX_ARRAY_BYTES:
            raise DsiError(
                f"an array of the shape {self.shape} is past the limit of"
                f" {MAX_ARRAY_BYTES // 2**30} GiB"
            )
        return np.asarray(self.get(slice(None) if self.shape else ()))

    def span(self, start: int, stop: int) -> "LazyArray":
        rows = range(self.shape[0])[start:stop]
        shape = len(rows), *self.shape[1:]
        return LazyArray(shape, self.dtype, lambda some: self.get(_as_slice(rows[some])))

    def row(self, number: int) -> "LazyArray":
        return LazyArray(self.shape[1:], self.dtype, lambda some: self.get((number, some)))


def _as_slice(rows: range) -> slice:
    return slice(rows.start, rows.stop)


def is_picture(shape: Shape, dtype: np.dtype[Any]) -> bool:
    """Of one step. With four axes it is a stack of pictures."""
    if len(shape) not in (2, 3, 4) or dtype.kind not in "biuf":
        return False
    is_matrix = len(shape) == 2 and dtype.kind in "fi"
    return sorted(shape[-3:])[-2] >= (_SMALLEST_OF_FLOATS if is_matrix else _SMALLEST_PICTURE)


def steps_of(
    key: str, array: LazyArray, times: Array | None = None, names: Sequence[str] = ()
) -> Steps:
    """Pictures are read a few at a time. Signals without `names` are named after `key`."""
    steps, width = array.shape[0], math.prod(array.shape[1:])
    if array.is_camera:
        if steps > MAX_SOURCE_FRAMES or width * array.dtype.itemsize > MAX_FRAME_BYTES:
            raise DsiError(
                f"frames of the shape {array.shape} are past the limit of {MAX_SOURCE_FRAMES:,}"
                f" frames of {MAX_FRAME_BYTES // 2**30} GiB"
            )
        return timed(_pictures(array), times)
    if 4 * steps * width > MAX_EPISODE_BYTES:
        raise DsiError(f"is past the limit of {MAX_EPISODE_BYTES // 2**30} GiB an episode")
    if len(names) != width:
        names = [] if key == UNNAMED else [f"{key}[{place}]" for place in range(width)]
    return Signals(array.whole().reshape(steps, width), names, times)


def with_unread(recordings: list[Recording], keys: Iterable[str]) -> list[Recording]:
    """With a warning that names the streams which cannot be read."""
    if not (names := listed(keys)):
        return recordings
    warning = f"its {names} cannot be read, being neither numbers nor images in a known encoding"
    return [replace(each, warning=each.warning or warning) for each in recordings]


def timed(pictures: Iterable[Array], times: Array | None) -> Iterator[Moment]:
    for step, picture in enumerate(pictures):
        yield Moment(picture, None if times is None else float(times[step]))


def decoded(source: bytes | Path) -> Array:
    """An image as RGB or grey. Grey keeps its 16 or 32 bits, which is how depth is saved."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with Image.open(file, formats=["JPEG", "PNG", "BMP", "TIFF", "WEBP", "JPEG2000"]) as image:
        ImageOps.exif_transpose(image, in_place=True)
        is_grey = image.mode in ("L", "F") or image.mode.startswith("I")
        return np.asarray(image if is_grey else image.convert("RGB"))


def is_stack(steps: Array) -> bool:
    """Whether each step repeats the frames of the one before it, and adds the newest."""
    return np.array_equal(steps[1:, :-1], steps[:-1, 1:])


def _pictures(array: LazyArray) -> Iterator[Array]:
    at_once = _BYTES_READ_AT_ONCE // (math.prod(array.shape[1:]) * array.dtype.itemsize + 1) + 2
    for start in range(0, array.shape[0], at_once):
        block = array.span(start, start + at_once).whole()
        if block.ndim == 5:
            if not is_stack(block):
                raise DsiError(
                    f"its steps have the shape {block.shape[1:]}, and are no stack of the latest"
                    " frames; save each camera under a key of its own"
                )
            block = block[:, -1]
        yield from np.moveaxis(block, 1, -1) if _has_channels_first(block.shape[1:]) else block


def _has_channels_first(shape: Shape) -> bool:
    if len(shape) < 3 or shape[2] < _SMALLEST_PICTURE:
        return False
    return shape[0] < _SMALLEST_PICTURE or shape[0] < min(shape[1:])


def numbers(column: pyarrow.ChunkedArray) -> Array:
    """As (row, value), whether a cell is a number or a list of them. A null becomes NaN."""
    values = column.combine_chunks()
    if isinstance(values, pyarrow.ExtensionArray):
        values = values.storage
    while pyarrow.types.is_nested(values.type):
        if values.null_count or len(values.value_lengths().unique()) > 1:
            raise DsiError("its rows differ in shape")
        values = values.flatten()
    flat: Array = values.to_numpy(zero_copy_only=False)
    return flat.reshape(len(column), len(flat) // max(len(column), 1))
