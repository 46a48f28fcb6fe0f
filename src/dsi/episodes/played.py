"""An episode as an environment gave it, and how it becomes one that can be stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsi.episodes.record import Episode, Outcome
from dsi.episodes.streams import UNNAMED, Array

Levels = tuple[float, float]
"""The values that become 0 and 255."""

_OVERSHOOT = 0.05  # of colours between 0 and 1, as resizing leaves it


@dataclass(frozen=True)
class Played:
    """Its images may be floats or depths: their 256 levels depend on the other episodes too."""

    streams: dict[str, Array]
    actions: Array
    rewards: Array
    outcome: Outcome | None
    seed: int | None
    tags: dict[str, str]
    reset_state: str | None = None

    def raw_images(self) -> dict[str, Array]:
        streams = self.streams.items()
        return {name: each for name, each in streams if each.ndim > 2 and each.dtype != np.uint8}

    def episode(self, levels: Mapping[str, Levels]) -> Episode:
        frames = {name: as_frames(raw, *levels[name]) for name, raw in self.raw_images().items()}
        streams = self.streams | frames
        observed: dict[str, Any] = streams if list(streams) == [UNNAMED] else {"streams": streams}
        return Episode(
            **observed,
            outcome=self.outcome,
            actions=self.actions,
            rewards=self.rewards,
            seed=self.seed,
            tags=self.tags,
            reset_state=self.reset_state,
        )


def levels_of(episodes: Iterable[Played]) -> dict[str, Levels]:
    """One scale for each stream of images that are not uint8."""
    seen: dict[str, list[float]] = {}
    in_colour, fractional = set[str](), set[str]()
    for played in episodes:
        if not (images := played.raw_images()):
            break  # all episodes of a file have the same streams
        for name, raw in images.items():
            finite = raw[np.isfinite(raw)]
            seen.setdefault(name, []).extend([finite.min(), finite.max()] if finite.size else [])
            in_colour |= {name} if raw.shape[-1] == 3 else set()
            fractional |= {name} if (finite % 1).any() else set()
    levels = {}
    for name, values in seen.items():
        low, high = float(min(values, default=0)), float(max(values, default=0))
        if name in in_colour and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
            low, high = 0, 1
        elif low >= 0 and 1 < high <= 255 and (name in in_colour or name not in fractional):
            low, high = 0, 255
        levels[name] = low, high
    return levels


def as_frames(raw: Array, low: float, high: float) -> Array:
    frames = np.empty(raw.shape, np.uint8)
    for frame, image in zip(frames, raw, strict=True):
        scaled = (image.astype(np.float64) - low) * (255 / (high - low or 1))
        frame[:] = np.nan_to_num(scaled).clip(0, 255).round()
    return frames
