"""Integrated gradients (Sundararajan et al., 2017), from black frames or the mean vector."""

from captum import attr
from torch import Tensor

from dsi.detectors.methods.saliency import Model, Saliency

_POINTS_ON_THE_PATH = 25


class IntegratedGradients(Saliency):
    method = "saliency-integrated"

    def attribute(self, model: Model, inputs: Tensor, copies_at_once: int) -> Tensor:
        shares: Tensor = attr.IntegratedGradients(model).attribute(
            inputs, n_steps=_POINTS_ON_THE_PATH, internal_batch_size=copies_at_once
        )
        return shares


DETECTOR = IntegratedGradients
