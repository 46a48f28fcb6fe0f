"""The settings of the Deep State Identifier. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dsi.detectors.settings import TrainingSettings

Width = Annotated[float, Field(ge=1 / 16, le=4)]


class MaskSettings(TrainingSettings):
    """What `dsi` and `dsi-stable` share."""

    width: Width = 1.0
    """Scales the number of channels and hidden units."""
    shrink: PositiveInt = 1
    """Frames are first averaged over squares of this side."""
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 1e-4
    importance_weight: NonNegativeFloat = 1.0
    compactness_weight: NonNegativeFloat = 5e-3
    reverse_weight: NonNegativeFloat = 2.0
    orthogonal_weight: NonNegativeFloat = 0.0
    l1: Literal["matrix", "episode"] = "matrix"
    reverse_loss: Literal["outcome", "squared"] = "outcome"
    """For classes: cross-entropy to the uniform guess, or the squared distance from it."""


class DsiSettings(MaskSettings):
    network: Literal["cnn-lstm", "3dcnn"] = "cnn-lstm"
