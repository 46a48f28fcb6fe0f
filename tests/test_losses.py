from math import exp, log

import pytest
import torch

from dsi.detectors import losses
from dsi.detectors.api import detector_class
from dsi.detectors.data import DataSummary
from dsi.detectors.methods import dsi as paper
from dsi.detectors.settings import DsiSettings

MASK = torch.tensor([[1.0, 0.5, 0.0], [0.5, 0.25, 1.0]])
THREE_TO_ONE = torch.tensor([[log(3), 0.0]])


def test_the_two_compactness_losses():
    assert paper.matrix_l1(MASK) == 1.5 == torch.linalg.norm(MASK, ord=1)
    assert losses.episode_l1(MASK) == (1.5 + 1.75) / 2


def test_overlap_counts_each_pair_once_and_averages_over_all_entries():
    assert paper.overlap(MASK) == (0.5 + 0.125) / 4


def test_outcome_loss():
    assert losses.outcome_loss(THREE_TO_ONE, torch.tensor([1])) == pytest.approx(log(4))
    returns = torch.tensor([[0.5], [3.0]])
    assert losses.outcome_loss(returns, torch.zeros(2)) == (0.125 + 2.5) / 2


def test_confusion_loss():
    assert paper.confusion_loss(THREE_TO_ONE) == pytest.approx((log(4 / 3) + log(4)) / 2)
    assert paper.confusion_loss(THREE_TO_ONE, squared=True) == pytest.approx(1 / 16)
    assert paper.confusion_loss(torch.tensor([[-3.0]])) == 2.5


@pytest.mark.parametrize(("l1", "norm"), [("matrix", 1.5), ("episode", 1.625)])
def test_the_detector_loss_weighs_its_terms(l1, norm):
    settings = DsiSettings(width=1 / 16, importance_weight=3, orthogonal_weight=7, l1=l1)
    data = DataSummary(observation_shape=(2,), longest=3, classes=("a", "b"))

    def predict(mask):  # logits (1, 0) for the mask, and (0, 0) for its reverse
        return torch.stack([mask[0, 0], torch.tensor(0.0)]).expand(2, 2)

    loss = detector_class("dsi")(settings, data, 0).detector_loss(
        MASK, predict, torch.tensor([0, 0])
    )
    assert loss == pytest.approx(3 * log(1 + exp(-1)) + 0.005 * norm + 2 * log(2) + 7 * 0.15625)
