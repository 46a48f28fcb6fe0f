"""The detectors really learn: on new episodes their top step is the planted one."""

import numpy as np
import pytest
from easy_problems import planted_episodes

import dsi
from dsi.detectors.settings import CausalSettings
from dsi.pipeline.evaluation.accuracy import accuracy
from dsi.pipeline.evaluation.metrics import RunName
from dsi.pipeline.experiments.sections import ALL_PEERS
from dsi.pipeline.stages.scores import score

BRISK = {"width": 0.125, "epochs": 12, "batch_size": 16, "learning_rate": 3e-3}
AS_IN_THE_PIPELINE = CausalSettings(epochs=20).for_a_peer().model_dump()


def misses(tmp_path, method, settings, **problem):
    """How many steps each held-out episode's top step lies from its cause."""
    dsi.write_episodes(tmp_path / "train.h5", planted_episodes(256, seed=0, **problem))
    detector = dsi.fit(tmp_path / "train.h5", method, settings=settings)
    detector.save(tmp_path / "model")
    return np.array(
        [
            abs(detector.score(each.observations).score.argmax() - each.truth["cause"].argmax())
            for each in planted_episodes(100, seed=1, **problem)
        ]
    )


@pytest.mark.parametrize("frames", [pytest.param(True, marks=pytest.mark.slow), False])
def test_dsi_learns_the_outcome_and_its_losses_pull_the_mask_apart(tmp_path, frames):
    """Where its mask settles between these two ends is down to the seed."""
    dsi.write_episodes(tmp_path / "train.h5", planted_episodes(256, seed=0, frames=frames))
    dsi.write_episodes(tmp_path / "test.h5", planted_episodes(50, seed=1, frames=frames))
    means = []
    for weight in (0, 10):
        settings = BRISK | {"width": 0.25, "epochs": 8, "compactness_weight": weight}
        detector = dsi.fit(tmp_path / "train.h5", "dsi", settings=settings)
        with dsi.EpisodeStore(tmp_path / "test.h5") as test:
            assert accuracy(detector, test)["accuracy"].value > 90
            at_causes = [detector.score(e.observations).score[e.truth["cause"]] for e in test]
        means.append(np.mean(at_causes))
    assert means[0] > 0.8
    assert means[1] < 0.2


def test_the_decoys_fool_frame_difference(tmp_path):
    assert np.mean(misses(tmp_path, "frame-difference", {}) <= 1) < 0.5


@pytest.mark.parametrize("frames", [pytest.param(True, marks=pytest.mark.slow), False])
@pytest.mark.parametrize("method", ALL_PEERS)
def test_a_peer_marks_the_planted_step(tmp_path, method, frames):
    from_end = 7 if method == "edge" else 0  # its weights belong to places, not to contents
    problem = {"frames": frames, "returns": True, "from_end": from_end}
    # Chance hits 22%. On video, the hits of edge-stepwise vary by tens of points with the seed.
    least = 0.5 if frames and method == "edge-stepwise" else 0.7
    assert np.mean(misses(tmp_path, method, AS_IN_THE_PIPELINE, **problem) <= 1) > least
    with dsi.EpisodeStore(tmp_path / "train.h5") as episodes:
        assert accuracy(dsi.load_model(tmp_path / "model"), episodes)["accuracy"].value > 60


def test_one_model_serves_every_kind_of_saliency(tmp_path, planted_file):
    settings = AS_IN_THE_PIPELINE | {"epochs": 1}
    for method in ("saliency", "saliency-integrated"):
        dsi.fit(planted_file, method, settings=settings).save(tmp_path / method)
    runs = [("saliency", ""), ("saliency", "saliency-integrated"), ("saliency-integrated", "")]
    for number, (model, method) in enumerate(runs):
        run = RunName(experiment="e", task="t", method=method or model, variant="v", seed=0)
        score(run, {}, tmp_path / model, planted_file, tmp_path / f"{number}.csv")
    plain, borrowed, own = ((tmp_path / f"{number}.csv").read_text() for number in range(3))
    assert plain != borrowed == own
