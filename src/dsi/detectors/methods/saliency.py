"""Saliency (Simonyan et al., 2014): the prediction's gradient, summed over a step's inputs."""

from collections.abc import Callable

from captum import attr
from torch import Tensor

from dsi.detectors.batches import Batch
from dsi.detectors.encoders import FrameEncoder
from dsi.detectors.peers import PredictingPeer, belief, stretched
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.runtime.device import cudnn_with, reproducible

Model = Callable[[Tensor], Tensor]
"""From (copy of the episode, step, ...) to one number a copy."""

_VALUES_AT_ONCE = 2**20


def _contrast(frames: Tensor) -> Tensor:
    """The unit of each frame's gradient. Under instance norm the raw one peaks on empty frames."""
    return frames.std((1, 2, 3), correction=0, keepdim=True).clamp(min=1 / 255)


class Saliency(PredictingPeer):
    method = "saliency"

    def attribute(self, model: Model, inputs: Tensor, copies_at_once: int) -> Tensor:
        sizes: Tensor = attr.Saliency(model).attribute(inputs)
        return sizes

    def _score(self, observations: Array) -> StepScores:
        steps = self.reader.encoder.rescale(Batch.alone(observations, self.device).observations)
        final = self._predict(steps[None])[0]
        unit = _contrast(steps) if isinstance(self.reader.encoder, FrameEncoder) else 1.0
        # cuDNN's LSTM has no gradient outside training.
        with reproducible(self.seed, self.device), cudnn_with(enabled=False):
            attributions = self.attribute(
                lambda copies: belief(self._predict(copies * unit), final),
                (steps / unit)[None].requires_grad_(),
                max(_VALUES_AT_ONCE // steps.numel(), 1),
            )
        return stretched(attributions[0].flatten(1).sum(1))

    def _predict(self, inputs: Tensor) -> Tensor:
        features = self.reader.encoder.layers(inputs.flatten(0, 1)).view(*inputs.shape[:2], -1)
        outputs: Tensor = self.head(self.reader.lstm(self.reader.normalise(features))[0][:, -1])
        return outputs


DETECTOR = Saliency
