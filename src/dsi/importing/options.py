"""What a user may choose about an import."""

import re
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from dsi.settings import Settings

_LARGEST_SIDE = 4096


class ImportOptions(Settings):
    keys: tuple[str, ...] = ()
    """The streams that the detector reads. By default one camera, or else all vectors."""
    show: tuple[str, ...] = ()
    """Streams for the page only."""
    size: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None
    """Frames shrink to the area of a square of this side, or become exactly (height, width)."""
    stride: PositiveInt | None = None
    thinning: Literal["extremes", "samples"] = "extremes"
    """What a step keeps of the signals' rows since the step before."""
    rate: PositiveFloat | Literal["any"] | None = None
    """Steps a second, to which faster recordings are thinned. By default the first one's."""
    blank: tuple[tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt], ...] = ()
    """Regions as (left, top, width, height), in the source's pixels."""
    blank_size: tuple[PositiveInt, PositiveInt] | None = None
    """The (height, width) of the frames that `blank` refers to. By default the first episode's."""
    ranges: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """By key, or "" for all, the values of black and white in frames that are not bytes."""
    encoder: str | None = None
    rows: Literal["episodes", "steps"] | None = None
    """What the first axis of an array counts."""
    ends: tuple[str, ...] = ()
    """The arrays that mark where episodes end."""
    time_column: str | None = None
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "days"] | None = None
    name_column: str | None = None
    outcome_column: str | None = None
    success: str | None = None
    """The outcome that is the success, where its name does not tell for certain."""
    decimal: Literal[".", ","] | None = None
    skip_broken: bool = False

    @field_validator("success", mode="before")
    @classmethod
    def _success_as_text(cls, success: Any) -> Any:
        return str(success).removesuffix(".0") if isinstance(success, int | float) else success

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

    @field_validator("keys", "show", "ends", mode="before")
    @classmethod
    def _keys_as_typed(cls, keys: Any) -> Any:
        typed = keys.split(",") if isinstance(keys, str) else None
        return keys if typed is None else [key.strip() for key in typed if key.strip()]

    @field_validator("ranges", mode="before")
    @classmethod
    def _ranges_as_typed(cls, ranges: Any) -> Any:
        typed = [ranges] if isinstance(ranges, str) else ranges
        if not isinstance(typed, list | tuple) or not all(isinstance(x, str) for x in typed):
            return ranges
        spans = {key: span.split(",") for key, _, span in (x.rpartition("=") for x in typed)}
        if any(len(span) != 2 for span in spans.values()):
            raise ValueError("each range needs two numbers: [KEY=]LOW,HIGH")
        return spans

    @field_validator("ranges")
    @classmethod
    def _ranges_rise(cls, ranges: dict[str, tuple[float, float]]) -> Any:
        if any(low >= high for low, high in ranges.values()):
            raise ValueError("LOW must be less than HIGH")
        return ranges

    @field_validator("blank", mode="before")
    @classmethod
    def _regions_as_typed(cls, regions: Any) -> Any:
        if not isinstance(regions, list | tuple):
            return regions
        split = [each.split(",") if isinstance(each, str) else each for each in regions]
        if any(not isinstance(each, list | tuple) or len(each) != 4 for each in split):
            raise ValueError("each region needs four numbers: LEFT,TOP,WIDTH,HEIGHT")
        return split
