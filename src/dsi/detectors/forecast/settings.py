"""The default detector's settings: one configuration for every task."""

import math
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dsi.detectors.settings import TrainingSettings

_STEPS_OF_A_SMALL_SET, _MOST_GROWTH = 6000, 2
_STEPS_ALIKE = 4  # neighbouring steps differ little, so an epoch visits one in so many


class ForecastSettings(TrainingSettings):
    for_scoring = ("smoothing", "lead", "ending")

    design: Literal["auto", "stepwise", "recurrent"] = "auto"
    """`auto` chooses on held-out episodes. A fitted model names the one taken."""
    epochs: PositiveInt = 100
    """At most. Training stops by itself."""
    progress_weight: NonNegativeFloat = 1.0
    """Of an auxiliary loss: to tell how soon the episode will end."""

    discount: float | None = Field(default=None, gt=0, le=1)
    """If set, the model learns each state's discounted outcome instead, for `ShapeRewards`."""

    # These five belong to the recurrent design.
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    standardise: bool = True
    """Each pixel or feature is taken in units of its own variation, about its own mean."""
    noise: NonNegativeFloat = 0.5
    """Added to vectors in training, in those units, so that few are not learned by heart."""

    # These three are shares of an episode's length, and matter only in scoring.
    smoothing: float = Field(default=0.02, ge=0, le=1)
    """Forecasts are averaged over this much, before a step and from it on."""
    lead: float = Field(default=0.2, ge=0, le=1)
    """Before a turn, its score falls by a factor of e in this much."""
    ending: float | None = Field(default=None, ge=0, le=1)
    """Over this last part, a turn's weight falls to nothing. By default the model chooses."""

    def updates(self, usual: int, steps: int, batch: int) -> int:
        """For a stepwise network on `steps`: more data gets more, but never over `epochs`."""
        growth = min(max(math.sqrt(steps / _STEPS_OF_A_SMALL_SET), 1), _MOST_GROWTH)
        return min(round(usual * growth), math.ceil(self.epochs * steps / batch / _STEPS_ALIKE))
