import sys

import numpy as np
import pytest
import torch
from easy_problems import planted_episodes

import dsi
from dsi.detectors.api import detector_class, settings_of
from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.edge import ByPosition
from dsi.detectors.peers import belief

CPU = torch.device("cpu")
STEPS = [each.observations for each in planted_episodes(3, seed=0, frames=False)]


def untrained(method):
    kind = detector_class(method)
    data = DataSummary(observation_shape=(8,), longest=16, classes=("a", "b"))
    return kind(settings_of(method, {"width": 0.125}), data, seed=0)


def test_belief_follows_the_final_prediction():
    logits = torch.tensor([[1.0, 1.0], [3.0, 1.0], [1.0, 9.0]]).log()
    assert belief(logits, logits[-1]).tolist() == pytest.approx([0.5, 0.25, 0.9])
    returns = torch.tensor([[1.0], [-2.0]])
    assert belief(returns, returns[-1]).tolist() == [-1, 2]


def test_rudder_scores_the_rise_of_its_prediction():
    rudder = untrained("rudder")
    chances = torch.tensor([0.6, 0.4, 0.8, 0.9])  # rises by 0.1, -0.2, 0.4 and 0.1
    rudder.head.forward = lambda _: torch.stack([1 - chances, chances], 1).log()[None]
    assert rudder.score(STEPS[0][:4]).score == pytest.approx([0.5, 0, 1, 0.5], abs=1e-6)


@pytest.mark.parametrize("method", ["rudder", "saliency", "attention-rnn"])
def test_padding_changes_no_loss(method):
    detector = untrained(method)
    short, long = (Batch.of(STEPS, np.array([0, 1, 0]), steps, CPU) for steps in (1, 40))
    torch.testing.assert_close(dict(detector.losses(short)), dict(detector.losses(long)))


def test_edge_counts_its_weights_from_each_episodes_end():
    readout = ByPosition(steps=3, outputs=1)
    readout.weights.data = torch.tensor([[1.0], [2.0], [3.0]])
    present = torch.arange(4) < torch.tensor([[2], [4]])
    assert readout(None, present)[..., 0].tolist() == [[2, 1, 0, 0], [0, 3, 2, 1]]


def test_a_missing_library_is_named(planted_file, monkeypatch):
    monkeypatch.delitem(sys.modules, "dsi.detectors.methods.edge")
    monkeypatch.setitem(sys.modules, "gpytorch", None)
    with pytest.raises(dsi.DsiError, match=r"edge needs the package gpytorch, .* extra `peers`"):
        dsi.fit(planted_file, "edge")
