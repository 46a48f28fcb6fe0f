"""The settings of `dsi-stable`. The defaults were chosen on GridWorld validation episodes."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dsi.detectors.paper.settings import MaskSettings
from dsi.detectors.settings import Width


class StableSettings(MaskSettings):
    epochs: PositiveInt = 8
    batch_size: PositiveInt = 16
    width: Width = 0.25
    learning_rate: PositiveFloat = 1e-3
    budget: float = Field(default=0.3, gt=0, lt=1)
    """The share of an episode that the mask is drawn toward."""
    budget_weight: NonNegativeFloat = 10.0
    weigh_by_change: bool = False
    """A step's score is how much change the mask lets through, not the mask alone."""
