"""The small encoder of `dsi-causal` and the peers."""

import numpy as np
import pytest
import torch

from dsi.detectors.networks.patches import is_mostly_still
from dsi.detectors.networks.small import SmallEncoder
from dsi.detectors.settings import TrainingSettings


@pytest.mark.parametrize("shape", [(45, 83, 3), (3, 2, 1), (40, 40, 4)])
def test_bytes_and_floats_are_cut_into_the_same_patches(shape):
    encoder = SmallEncoder(shape, TrainingSettings())
    frames = torch.randint(256, (2, *shape), dtype=torch.uint8)
    assert torch.equal(encoder.rescale(frames), encoder.rescale(frames.float()))


@pytest.mark.parametrize("shape", [(40, 40, 1), (31, 45, 3)])
def test_a_still_picture_read_by_its_changes_gives_the_same_features_and_gradients(shape):
    rng = np.random.default_rng(0)
    frames = np.repeat(rng.integers(256, size=(1, *shape), dtype=np.uint8), 90, 0)
    for step, frame in enumerate(frames):
        frame[step % 31, step // 3] = 255
    frames = torch.from_numpy(frames)
    assert is_mostly_still(frames, 4)
    assert not is_mostly_still(torch.randint_like(frames, 256), 4)
    encoder = SmallEncoder(shape, TrainingSettings())
    encoder.mean.uniform_(0, 255)
    encoder.scale.uniform_(0, 0.02)
    found = []
    for features in (encoder(frames), encoder(frames.float())):
        gradients = torch.autograd.grad(features.square().mean(), list(encoder.parameters()))
        found.append([features, *gradients])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
