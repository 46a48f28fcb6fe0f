"""The paper's pair of networks, and the loss that ties them together.

A return predictor G learns the outcome y from an episode s. A detector D learns a mask m = D(s):

    importance · loss(G(m·s), y) + compactness · ‖m‖₁ + reverse · loss(G((1-m)·s), confused)
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeVar

from torch import Tensor, nn
from torch.optim import Optimizer

from dsi.detectors.batches import Batch
from dsi.detectors.learned import TrainingT
from dsi.detectors.paper import losses
from dsi.detectors.paper.settings import MaskSettings
from dsi.detectors.stopping import Predicting

MaskSettingsT = TypeVar("MaskSettingsT", bound=MaskSettings)


class HasMask(Predicting[TrainingT]):
    @abstractmethod
    def mask(self, batch: Batch) -> Tensor:
        """D: (episode, step) in [0, 1], and zero past an episode's end."""

    @abstractmethod
    def predict(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        """G: class logits, or a standardised return."""


class MaskingDetector(HasMask[MaskSettingsT]):
    predictor: nn.Module
    masker: nn.Module

    def optimisers(self) -> dict[str, Optimizer]:
        return {
            "detector": self.adam(self.masker.parameters()),
            "predictor": self.adam(self.predictor.parameters()),
        }

    def detector_loss(
        self, mask: Tensor, predict: Callable[[Tensor], Tensor], targets: Tensor
    ) -> Tensor:
        """`predict` gives G's outputs under a mask."""
        settings = self.settings
        l1 = losses.matrix_l1 if settings.l1 == "matrix" else losses.episode_l1
        self.predictor.requires_grad_(False)  # D's step needs no gradients for G's weights
        loss = (
            settings.importance_weight * losses.outcome_loss(predict(mask), targets)
            + settings.compactness_weight * l1(mask)
            + settings.orthogonal_weight * losses.overlap(mask)
        )
        if settings.reverse_weight:
            confusion = losses.confusion_loss(predict(1 - mask), settings.reverse_loss == "squared")
            loss = loss + settings.reverse_weight * confusion
        self.predictor.requires_grad_(True)
        return loss
