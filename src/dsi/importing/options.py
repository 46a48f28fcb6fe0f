"""What a user may choose about an import."""

import re
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt, field_validator

from dsi.settings import Settings

_LARGEST_SIDE = 4096


class ImportOptions(Settings):
    keys: tuple[str, ...] = ()
    """One camera, or vectors to put side by side. By default a camera, or else all vectors."""
    size: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None
    """Frames shrink to the area of a square of this side, or become exactly (height, width)."""
    stride: PositiveInt | None = None
    blank: tuple[tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt], ...] = ()
    """Regions as (left, top, width, height), in the source's pixels."""
    encoder: str | None = None
    name_column: str | None = None
    outcome_column: str | None = None
    decimal: Literal[".", ","] | None = None
    skip_broken: bool = False

    @field_validator("size", mode="before")
    @classmethod
    def _size_as_typed(cls, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        if not (typed := re.fullmatch(r"\s*(\d+)\s*(?:[xX×]\s*(\d+)\s*)?", size)):
            raise ValueError(f"expected a number or HEIGHTxWIDTH, not {size!r}")
        return typed.groups() if typed[2] else typed[1]

    @field_validator("size")
    @classmethod
    def _size_within_limit(cls, size: int | tuple[int, int] | None) -> Any:
        if size and max(size if isinstance(size, tuple) else [size]) > _LARGEST_SIDE:
            raise ValueError(f"a side may have at most {_LARGEST_SIDE} pixels")
        return size

    @field_validator("keys", mode="before")
    @classmethod
    def _keys_as_typed(cls, keys: Any) -> Any:
        return [key.strip() for key in keys.split(",")] if isinstance(keys, str) else keys

    @field_validator("blank", mode="before")
    @classmethod
    def _regions_as_typed(cls, regions: Any) -> Any:
        if not isinstance(regions, list | tuple):
            return regions
        split = [each.split(",") if isinstance(each, str) else each for each in regions]
        if any(not isinstance(each, list | tuple) or len(each) != 4 for each in split):
            raise ValueError("each region needs four numbers: LEFT,TOP,WIDTH,HEIGHT")
        return split
