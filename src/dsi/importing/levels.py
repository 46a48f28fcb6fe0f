"""Brings frames of floats or of more than 8 bits to bytes, alike in every episode."""

from collections.abc import Iterable

import numpy as np

from dsi.episodes.pictures import Levels, require_finite
from dsi.episodes.record import Array

_OVERSHOOT = 0.25  # of the range, as noise or sharpening leaves it
_ROUNDING = 1e-4  # of a level


class Survey:
    """The values that a camera's frames take."""

    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf
        self.is_colour = self.is_integer_type = False
        self._exact = {1.0, 255.0}
        """The whites under which every value so far is one of 256 levels."""

    def add(self, pictures: Iterable[Array]) -> None:
        for picture in pictures:
            require_finite(picture)
            values = picture.astype(float)
            self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
            self.is_colour = picture.shape[2:] in ((3,), (4,))
            self.is_integer_type = picture.dtype.kind in "iu"
            # Half precision holds k / 255 only roughly.
            rounding = 1000 * _ROUNDING if picture.dtype == np.float16 else _ROUNDING
            for white in list(self._exact):
                levels = values * (255 / white)
                if np.abs(levels - np.rint(levels)).max() > rounding:
                    self._exact.remove(white)

    def levels(self) -> tuple[Levels, bool]:
        """And whether they are the usual ones of a picture, so that there is nothing to report."""
        low, high = float(self.low), float(self.high)
        for white in (255.0,) if self.is_integer_type else (1.0, 255.0):
            if white in self._exact and low >= 0 and high <= white:
                return Levels(0, white), True
            margin = white * _OVERSHOOT
            if self.is_colour and low >= -margin and white / 16 < high <= white + margin:
                return Levels(0, white), True
        return Levels(low, high if high > low else low + 1), False
