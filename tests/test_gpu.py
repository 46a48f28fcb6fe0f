"""On a GPU or, with --pretend-gpu, on a pretend one. `test_devices.py` starts the latter."""

import numpy as np
import pytest
import torch
from easy_problems import planted_episodes
from recordings import imported

import dsi
from dsi.detectors import learned
from dsi.detectors.api import detector_class, fit_to_file
from dsi.detectors.data import DataSummary
from dsi.pipeline.evaluation.accuracy import ablation, regression
from dsi.pipeline.experiments.sections import ALL_PEERS
from dsi.runtime.device import claim_device
from dsi.settings import Settings

pytestmark = pytest.mark.gpu

SMALL = {"epochs": 1, "width": 0.125, "batch_size": 8}
VARIANTS = [
    ("dsi", "frames", {}),
    ("dsi", "returns", {}),
    ("dsi", "frames", {"network": "3dcnn"}),
    ("dsi", "frames", {"shrink": 2}),
    pytest.param("dsi", "frames", {"mixed_precision": True}, marks=pytest.mark.real_gpu),
    pytest.param("dsi", "frames", {"compile_encoder": True}, marks=pytest.mark.real_gpu),
    ("dsi", "frames", {"early_stopping": True}),
    ("dsi-causal", "frames", {}),
    ("dsi-causal", "returns", {}),
    ("saliency", "frames", {"network": "small", "early_stopping": True}),
    ("forecast", "returns", {"discount": 0.9}),
    *((peer, "frames", {}) for peer in ALL_PEERS),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("gpu"), list(planted_episodes(12, seed=0))
    returns = list(planted_episodes(12, seed=0, frames=False, returns=True))
    streams = [{"camera": e.observations, "arm": e.observations[:, 9, 9] / 255} for e in frames]
    kinds = {
        "frames": frames,
        "returns": returns,
        "streams": [dsi.Episode(outcome=n % 2 == 0, streams=s) for n, s in enumerate(streams)],
    }
    for name, episodes in kinds.items():
        dsi.write_episodes(folder / name, episodes)
    return folder


def is_on_the_device(module):
    return {each.device for each in module.state_dict().values()} == {claim_device()}


def test_the_device_refuses_what_these_tests_look_for():
    there = torch.ones(2, device=claim_device())
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(2)
    with pytest.raises(TypeError, match="numpy"):
        np.asarray(there)


@pytest.mark.parametrize(("method", "kind", "settings"), VARIANTS)
def test_a_fit_scores_alike_when_loaded_and_on_the_cpu(files, tmp_path, method, kind, settings):
    fitted = dsi.fit(files / kind, method, settings=SMALL | settings)
    fitted.save(tmp_path / "model")
    loaded = dsi.load_model(tmp_path / "model")
    assert is_on_the_device(loaded)
    with dsi.EpisodeStore(files / kind) as store:
        episode = store.streams(0)
    scores = fitted.score(episode).score
    np.testing.assert_allclose(loaded.score(episode).score, scores, atol=1e-4)
    if method != "saliency-smoothgrad":  # each device draws its own noise
        np.testing.assert_allclose(loaded.cpu().score(episode).score, scores, atol=0.01)


@pytest.mark.real_gpu
@pytest.mark.filterwarnings("error:.*(deterministic|contiguous chunk of memory)")
@pytest.mark.parametrize(("method", "kind", "settings"), VARIANTS)
def test_a_fit_repeats(files, method, kind, settings):
    fits = [dsi.fit(files / kind, method, settings=SMALL | settings) for _ in range(2)]
    torch.testing.assert_close(*(each.state_dict() for each in fits), atol=0, rtol=0)


def test_an_interrupted_fit_goes_on_to_the_same_weights(files, tmp_path, monkeypatch):
    monkeypatch.setenv("DSI_CHECKPOINT_SECONDS", "0")
    settings, save = SMALL | {"epochs": 2}, learned.Training._save

    def fit(name):
        return fit_to_file(files / "returns", tmp_path / name, "dsi-causal", 0, settings, "")

    def save_and_stop(self):
        save(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(learned.Training, "_save", save_and_stop)
        fit("resumed")
    assert (tmp_path / "resumed.resume").exists()
    resumed, whole = (fit(name).cpu().state_dict() for name in ("resumed", "whole"))
    torch.testing.assert_close(resumed, whole)


@pytest.mark.parametrize(("method", "settings"), [("dsi", {}), ("rudder", {}), ("dsi-causal", {})])
def test_an_episode_may_be_longer_than_cudnn_allows(files, method, settings):
    fitted = dsi.fit(files / "returns", method, settings=SMALL | settings)
    assert len(fitted.score(np.ones((2**16, 8))).score) == 2**16


@pytest.mark.parametrize(("kind", "measure"), [("frames", ablation), ("returns", regression)])
def test_a_predictor_measures_as_on_the_cpu(files, kind, measure):
    fitted = dsi.fit(files / kind, "dsi", settings=SMALL)
    with dsi.EpisodeStore(files / kind) as store:
        there, here = measure(fitted, store), measure(fitted.cpu(), store)
    assert there["spread"].value == pytest.approx(here["spread"].value, abs=0.01)


def test_explain_scores_every_episode(files, tmp_path):
    options = {"method": "dsi-causal", "folds": 2, "settings": SMALL}
    found = dsi.explain(files / "streams", output=tmp_path, **options)
    assert len(found.scores) == 12
    assert is_on_the_device(dsi.load_model(tmp_path / "model.safetensors"))


def test_a_pretrained_encoder_gives_features(tmp_path, monkeypatch):
    from test_pretrained import FRAMES, tiny_model

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tiny_model(tmp_path / "dino")
    episode = imported(FRAMES, tmp_path, encoder=str(tmp_path / "dino"))["0"]
    assert episode.observations.shape == (3, 16)


def test_dqn_trains_with_a_detector_beside_it():
    from dsi.pipeline.agents.dqn import Training
    from dsi.pipeline.agents.settings import DqnSettings
    from dsi.pipeline.tasks.dqn_games import doorkey

    data = DataSummary(observation_shape=(20, 20, 3))
    detector = detector_class("frame-difference")(Settings(), data, 0)
    settings = DqnSettings(
        width=0.125, envs=2, buffer_size=200, learning_starts=20, evaluations=1, evaluation_games=1
    )
    training = Training(doorkey.GAME, settings, detector, seed=0)
    run = training.train(60)
    assert is_on_the_device(training.network)
    assert training.algorithm.chosen.sum() == 32 * run.updates > 0


@pytest.mark.parametrize("settings", [{}, {"discount": 0.9}])
def test_a_stream_follows_an_episode(files, settings):
    model = dsi.fit(files / "frames", settings=SMALL | settings)
    with dsi.EpisodeStore(files / "frames") as store:
        frames = store.observations(0)
    live = [reading.prediction for reading in map(model.stream(), frames)]
    assert live == pytest.approx(model.score(frames).prediction, abs=1e-2)
