"""Turns a camera's frames into signals that say what is where. It learns without outcomes.

Every pixel gets the nearest colour of a small palette, in which rare colours have a large say.
Two families of signals follow:

- each colour's area, and the box that it covers. They follow a thing that has its own colour.
- in each vertical and horizontal strip, the area that differs from the usual picture, and where
  along the strip it lies. They tell things of one colour apart, such as a ball and two paddles.
"""

import math
from collections.abc import Sequence

import numpy as np

from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.stored import Stored
from dsi.episodes.record import Array

_MOST_PIXELS, _PIXELS_AT_ONCE = 96**2, 2**19
_CODE_BITS = 16
_BLACK = 16  # added before levels are divided, so that a dark picture is not blown up
_BRIGHTNESS_WEIGHT = 0.6  # shading changes a thing's brightness more than its hue
_RARITY = 0.25  # a colour's weight in the palette is its count to this power
_DISTINCT = 8  # levels, between colours that count as different


class Camera(Stored):
    first_frame: Array
    """The usual one. An episode's lighting is measured against it."""
    palette: Array
    """By a pixel's code, the number of its colour."""
    background: Array
    """By pixel, its usual colour."""
    differ: Array
    """By two colours, whether they are distinct."""

    def __init__(self, shape: tuple[int, ...], settings: ForecastSettings) -> None:
        super().__init__()
        self.settings, self.channels = settings, min(shape[2], _CODE_BITS)
        self.stride = max(settings.shrink, math.ceil(math.sqrt(shape[0] * shape[1] / _MOST_PIXELS)))
        self.bits = min(_CODE_BITS // self.channels, 8)

    def fit(self, clips: Sequence[Array]) -> None:
        """`clips` hold some frames of some episodes, each beginning with its first."""
        from sklearn.cluster import KMeans

        self.first_frame = np.median([self._pixels(clip[:1])[0] for clip in clips], 0) + _BLACK
        codes = np.concatenate([self._codes(clip, clip[0]) for clip in clips])
        counts = np.bincount(codes.ravel(), minlength=2 ** (self.bits * self.channels))
        levels = np.arange(len(counts))[:, None] >> self.bits * np.arange(self.channels)
        levels = levels % 2**self.bits << 8 - self.bits
        points = levels - (1 - _BRIGHTNESS_WEIGHT) * levels.mean(1, keepdims=True)
        seen, wanted = counts > 0, self.settings.colours or ForecastSettings().colours
        clusters = KMeans(min(wanted, int(seen.sum())), n_init=2, random_state=0)
        clusters.fit(points[seen], sample_weight=counts[seen] ** _RARITY)
        self.palette, centres = clusters.predict(points).astype(np.uint8), clusters.cluster_centers_
        self.differ = np.linalg.norm(centres[:, None] - centres, axis=2) > _DISTINCT
        colours = self.palette[codes]
        votes = [(colours == colour).sum(0) for colour in range(len(centres))]
        self.background = np.argmax(votes, 0).astype(np.uint8)

    @property
    def families(self) -> int:
        return bool(self.settings.colours) + bool(self.settings.strips)

    def signals(self, frames: Array, first: Array) -> list[Array]:
        """By family, (step, signal). `first` is the episode's first frame."""
        parts, at_once = [], math.ceil(_PIXELS_AT_ONCE / self.background.size)
        for start in range(0, len(frames), at_once):
            colours = self.palette.take(self._codes(frames[start : start + at_once], first))
            boxes = [self._boxes(colours)] if self.settings.colours else []
            parts.append(boxes + ([self._strips(colours)] if self.settings.strips else []))
        return [np.concatenate(family) for family in zip(*parts, strict=True)]

    def _pixels(self, frames: Array) -> Array:
        pixels = frames[:, :: self.stride, :: self.stride]
        if pixels.shape[3] == self.channels:
            return pixels
        return np.stack([x.max(3) for x in np.array_split(pixels, self.channels, 3)], 3)

    def _codes(self, frames: Array, first: Array) -> Array:
        """Each pixel as one number, under the usual lighting."""
        brightness, pixels = self.first_frame.max(2), self._pixels(frames)
        ratios = self.first_frame / (self._pixels(first[None])[0] + float(_BLACK))
        codes = np.zeros(pixels.shape[:3], np.uint16)
        for channel, gain in enumerate(np.median(ratios[brightness >= np.median(brightness)], 0)):
            lit = ((np.arange(256) + _BLACK) * gain - _BLACK).round().clip(0, 255).astype(np.uint16)
            codes += (lit >> 8 - self.bits << self.bits * channel).take(pixels[..., channel])
        return codes

    def _boxes(self, colours: Array) -> Array:
        """A box reaches a standard deviation from its centre, so two things give its corners."""
        (steps, height, width), count, edges = colours.shape, len(self.differ), []
        keys = colours + count * np.arange(steps)[:, None, None]
        for size, lines in (width, np.arange(width)), (height, np.arange(height)[:, None]):
            counts = np.bincount((keys * size + lines).ravel(), minlength=steps * count * size)
            area, centre, spread = _moments(counts.reshape(steps, count, size))
            edges += [centre - spread, centre + spread]
        return np.hstack([np.sqrt(area), *edges])

    def _strips(self, colours: Array) -> Array:
        pairs = colours.astype(np.uint16) + len(self.differ) * self.background.astype(np.uint16)
        unusual, signals = self.differ.astype(np.float32).take(pairs), []
        for picture in unusual, unusual.swapaxes(1, 2):
            size, count = picture.shape[2], self.settings.strips
            in_strip = np.arange(size)[:, None] * count // size == np.arange(count)
            area, centre, _ = _moments((picture @ in_strip.astype(np.float32)).swapaxes(1, 2))
            signals += [np.sqrt(area), centre]
        return np.hstack(signals)


def _moments(counts: Array) -> tuple[Array, Array, Array]:
    """Along the last axis, which runs from -0.5 to 0.5: the sum, the mean and the deviation."""
    places = (np.arange(counts.shape[-1]) + 0.5) / counts.shape[-1] - 0.5
    area, first, second = np.moveaxis(counts @ np.vander(places, 3, increasing=True), -1, 0)
    centre = first / np.maximum(area, 1)
    return area, centre, np.sqrt((second / np.maximum(area, 1) - centre**2).round(12).clip(0))
