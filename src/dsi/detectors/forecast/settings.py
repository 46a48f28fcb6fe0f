"""The default detector's settings: one configuration for every task."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dsi.detectors.settings import TrainingSettings


class ForecastSettings(TrainingSettings):
    epochs: PositiveInt = 100
    """At most. Training stops by itself."""
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    standardise: bool = True
    """Each pixel or feature is taken in units of its own variation, about its own mean."""
    noise: NonNegativeFloat = 0.5
    """Added to vectors in training, in those units, so that few are not learned by heart."""
    progress_weight: NonNegativeFloat = 1.0
    """Of a side task: to tell how soon the episode will end."""

    # These three are shares of an episode's length, and matter only in scoring.
    smoothing: float = Field(default=0.02, ge=0, le=1)
    """Forecasts are averaged over this much, before a step and from it on."""
    lead: float = Field(default=0.2, ge=0, le=1)
    """Before a turn, its score falls by a factor of e in this much."""
    ending: float = Field(default=0.5, ge=0, le=1)
    """Over this last part, a turn's weight falls to nothing."""
