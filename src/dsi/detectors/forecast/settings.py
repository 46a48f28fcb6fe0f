"""The default detector's settings: one configuration for every task."""

import math
from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from dsi.detectors.settings import Width
from dsi.settings import Settings

_STEPS_OF_A_SMALL_SET, _MOST_GROWTH = 6000, 2.5
_STEPS_ALIKE = 4  # neighbouring steps differ little, so an epoch visits one in so many


class ForecastSettings(Settings):
    for_scoring = ("smoothing", "lead", "ending", "precedence")

    epochs: PositiveInt = 100
    """At most. Only a low value shortens the training."""
    width: Width = 1.0
    """Scales the number of hidden units."""
    max_length: PositiveInt | None = None
    """Training episodes are cut to this."""
    shrink: PositiveInt = 1
    """Of a frame, only every so many pixels are read."""
    batch_size: PositiveInt = 96
    """In steps."""
    learning_rate: PositiveFloat = 1.5e-2
    weight_decay: NonNegativeFloat = 0.05
    discount: float | None = Field(default=None, gt=0, le=1)
    """If set, the model learns each state's discounted outcome instead, for `ShapeRewards`."""

    # Each of these is a part that `table_ablation` leaves out, with 0 or false.
    colours: int = Field(default=24, ge=0, le=64)
    strips: int = Field(default=6, ge=0, le=32)
    pairs: NonNegativeInt = 24
    drift: bool = True
    events: bool = True
    memory: bool = True
    bootstrap: float = Field(default=0.15, ge=0, le=10)
    """A step learns from its own later forecasts, about this share of an episode ahead."""
    sparsity: NonNegativeFloat = 2e-3

    # These matter only in scoring. The first three are shares of an episode's length.
    smoothing: float = Field(default=0.03, ge=0, le=1)
    """Forecasts are averaged over this much, before a step and from it on."""
    lead: float = Field(default=0.2, ge=0, le=1)
    """The steps before a turn share in its score, which falls by a factor of e in this much."""
    ending: float | None = Field(default=None, ge=0, le=1)
    """Turns in this last part count less. By default a tenth, if outcomes are known sooner."""
    precedence: float = Field(default=0.7, ge=0, le=1)
    """Each clear turn takes this share off the size of all later ones."""

    @model_validator(mode="after")
    def _sees_something(self) -> Self:
        if not self.colours and not self.strips:
            raise ValueError("colours and strips cannot both be 0")
        return self

    def updates(self, usual: int, steps: int, batch: int) -> int:
        """For a network that trains on `steps`: more data gets more, but never over `epochs`."""
        growth = min(max(math.sqrt(steps / _STEPS_OF_A_SMALL_SET), 1), _MOST_GROWTH)
        return min(round(usual * growth), math.ceil(self.epochs * steps / batch / _STEPS_ALIKE))
