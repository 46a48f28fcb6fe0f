"""The detectors really learn: on new episodes their top step is the planted one."""

import numpy as np
import pytest
from easy_problems import planted_episodes

import dsi
from dsi.experiments.sections import ALL_PEERS

BRISK = {"width": 0.125, "epochs": 12, "batch_size": 16, "learning_rate": 3e-3}


def misses(tmp_path, method, settings, seed=0, **problem):
    """How many steps each held-out episode's top step lies from its cause."""
    dsi.write_episodes(tmp_path / "train.h5", planted_episodes(256, seed=0, **problem))
    detector = dsi.fit(tmp_path / "train.h5", method, seed=seed, settings=settings)
    return np.array(
        [
            abs(detector.score(each.observations).score.argmax() - each.truth["cause"].argmax())
            for each in planted_episodes(100, seed=1, **problem)
        ]
    )


@pytest.mark.parametrize(
    ("frames", "width", "l1"),
    [pytest.param(True, 0.125, 0.02, marks=pytest.mark.slow), (False, 0.25, 0.002)],
)
def test_dsi_marks_the_planted_frame(tmp_path, frames, width, l1):
    settings = {**BRISK, "width": width, "l1": "episode", "compactness_weight": l1}
    # The paper's method collapses on most seeds, and which ones depends on the CPU. Chance is 8%.
    runs = (
        misses(tmp_path, "dsi", settings, seed, frames=frames, returns=True) for seed in range(20)
    )
    assert any(np.mean(each == 0) > 0.8 for each in runs)


@pytest.mark.parametrize(
    ("frames", "returns"),
    [(True, False), pytest.param(False, False, marks=pytest.mark.slow), (False, True)],
)
def test_dsi_stable_marks_a_change_beside_the_planted_frame(tmp_path, frames, returns):
    settings = {**BRISK, "budget": 0.15}
    assert (
        np.mean(misses(tmp_path, "dsi-stable", settings, frames=frames, returns=returns) <= 1) > 0.9
    )


def test_the_decoys_fool_frame_difference(tmp_path):
    assert np.mean(misses(tmp_path, "frame-difference", {}) <= 1) < 0.5


@pytest.mark.parametrize("frames", [pytest.param(True, marks=pytest.mark.slow), False])
@pytest.mark.parametrize("method", ALL_PEERS)
def test_a_peer_marks_the_planted_step(tmp_path, method, frames):
    from_end = 7 if method == "edge" else 0  # its weights belong to places, not to contents
    problem = {"frames": frames, "returns": True, "from_end": from_end}
    runs = (misses(tmp_path, method, BRISK, seed, **problem) for seed in range(3))
    assert any(np.mean(each <= 1) > 0.7 for each in runs)  # chance is 22%
