"""The settings of the Deep State Identifier. The defaults are the paper's."""

from typing import Literal

from pydantic import NonNegativeFloat

from dsi.detectors.settings import OptionalStopping


class MaskSettings(OptionalStopping):
    """What `dsi` and `dsi-stable` share."""

    importance_weight: NonNegativeFloat = 1.0
    compactness_weight: NonNegativeFloat = 5e-3
    reverse_weight: NonNegativeFloat = 2.0
    orthogonal_weight: NonNegativeFloat = 0.0
    l1: Literal["matrix", "episode"] = "matrix"
    reverse_loss: Literal["outcome", "squared"] = "outcome"
    """For classes: cross-entropy to the uniform guess, or the squared distance from it."""


class DsiSettings(MaskSettings):
    network: Literal["cnn-lstm", "3dcnn"] = "cnn-lstm"
