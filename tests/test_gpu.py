import numpy as np
import pytest
from easy_problems import planted_episodes

import dsi
from dsi.agents.dqn.settings import DqnSettings
from dsi.agents.dqn.trainer import Training
from dsi.detectors.api import detector_class
from dsi.detectors.data import DataSummary
from dsi.experiments.sections import ALL_PEERS
from dsi.settings import Settings
from dsi.tasks.dqn_games import doorkey

pytestmark = pytest.mark.gpu

VARIANTS = [
    ("dsi", {}),
    ("dsi", {"network": "3dcnn"}),
    ("dsi", {"mixed_precision": True}),
    ("dsi", {"mixed_precision": True, "compile_encoder": True}),
    ("dsi-stable", {}),
    ("forecast", {}),
    *((peer, {}) for peer in ALL_PEERS),
]


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    path = tmp_path_factory.mktemp("gpu") / "train.h5"
    dsi.write_episodes(path, planted_episodes(64, seed=0))
    return path


@pytest.mark.parametrize(("method", "settings"), VARIANTS)
def test_a_gpu_fit_repeats_and_scores_alike_on_the_cpu(episodes, tmp_path, method, settings):
    settings = {"epochs": 2, "width": 0.25, "batch_size": 16, **settings}
    first, second = (dsi.fit(episodes, method, settings=settings) for _ in range(2))
    assert first.device.type == "cuda"
    frames = next(planted_episodes(1, seed=1)).observations
    scores = first.score(frames).score
    np.testing.assert_array_equal(second.score(frames).score, scores)

    first.save(tmp_path / "model")
    on_cpu = dsi.load_model(tmp_path / "model").cpu()
    np.testing.assert_allclose(on_cpu.score(frames).score, scores, atol=0.01)


def test_dqn_trains_on_the_gpu_with_a_detector_beside_it(tmp_path):
    detector = detector_class("frame-difference")(
        Settings(), DataSummary(observation_shape=(20, 20, 3)), 0
    )
    training = Training(doorkey.GAME, DqnSettings(evaluations=1), detector, seed=0)
    run = training.train(2000, tmp_path / "resume")
    assert next(training.network.parameters()).is_cuda
    assert training.algorithm.chosen.sum() == 32 * run.updates > 0
