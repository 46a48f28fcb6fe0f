"""SmoothGrad (Smilkov et al., 2017): saliency, averaged over noisy copies of the episode."""

from captum import attr
from torch import Tensor

from dsi.detectors.methods.saliency import Model, Saliency

_COPIES = 25
_NOISE = 0.15  # of a step's standard deviation


class SmoothGrad(Saliency):
    method = "saliency-smoothgrad"

    def attribute(self, model: Model, inputs: Tensor, copies_at_once: int) -> Tensor:
        sizes: Tensor = attr.NoiseTunnel(attr.Saliency(model)).attribute(
            inputs,
            nt_samples=_COPIES,
            nt_samples_batch_size=copies_at_once,
            stdevs=_NOISE * float(inputs.detach().flatten(2).std(2, correction=0).mean()),
        )
        return sizes


DETECTOR = SmoothGrad
