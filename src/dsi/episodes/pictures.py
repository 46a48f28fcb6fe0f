"""What is done to a camera's pictures, alike in an import and in a live stream."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from dsi.episodes.streams import Array
from dsi.errors import DsiError

Size = int | tuple[int, int]
Region = tuple[int, int, int, int]

_SHARE_SOLID_OR_CLEAR = 0.9


class Levels(NamedTuple):
    black: float
    white: float

    def as_bytes(self, picture: Array) -> Array:
        require_finite(picture)
        scaled = (picture.astype(float) - self.black) * (255 / (self.white - self.black))
        return np.asarray(np.rint(scaled).clip(0, 255).astype(np.uint8))


def scales_in(provenance: Mapping[str, Any]) -> dict[str, Levels]:
    """By stream, of the frames that were not bytes when they were recorded or imported."""
    found = (provenance.get("import") or {}).get("ranges", {}) | provenance.get("ranges", {})
    return {key: Levels(*span) for key, span in found.items() if key}


def require_finite(picture: Array) -> None:
    if picture.dtype.kind == "f" and not np.isfinite(picture).all():
        raise DsiError("its frames have a NaN or infinite value")


def has_alpha(picture: Array) -> bool:
    """Four channels may also be a stack of grey frames, colour with depth, or a game's layers."""
    if picture.shape[2:] != (4,):
        return False
    last = picture[..., 3]
    is_mask = (last == 255).any() and np.isin(last, (0, 255)).mean() >= _SHARE_SOLID_OR_CLEAR
    return bool((last == 255).all() or (is_mask and len(np.unique(picture[..., :3])) > 2))


def target_shape(shape: tuple[int, ...], size: Size | None) -> tuple[int, int]:
    if isinstance(size, tuple):
        return size
    scale = min(size / math.sqrt(shape[0] * shape[1]), 1) if size else 1
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)


def resized(picture: Array, height: int, width: int) -> Array:
    if picture.shape[:2] == (height, width):
        return np.atleast_3d(picture)
    planes = np.moveaxis(np.atleast_3d(picture), -1, 0)
    images = [
        Image.fromarray(each).resize((width, height), Image.Resampling.BOX) for each in planes
    ]
    return np.stack([np.asarray(each) for each in images], axis=-1)


def blank(frames: Array, source_shape: tuple[int, ...], regions: Sequence[Region]) -> None:
    """Blacken `regions`, which are given in the pixels of the source, in place."""
    source, target = np.array(source_shape[:2]), np.array(frames.shape[1:3])
    margin = int(any(source != target))  # resizing smears a region into its neighbours
    for left, top, width, height in regions:
        if top >= source[0] or left >= source[1]:
            raise DsiError(
                f"the blank region at {left},{top} lies outside its frames, which are"
                f" {source[1]} wide and {source[0]} high"
            )
        start = (np.array([top, left]) * target // source - margin).clip(0)
        stop = -(-np.array([top + height, left + width]) * target // source) + margin
        frames[:, start[0] : stop[0], start[1] : stop[1]] = 0
