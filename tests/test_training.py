import logging

import numpy as np
import pytest
import torch
from easy_problems import planted_episodes

import dsi
from dsi.detectors import learned
from dsi.detectors.api import detector_class, fit_to_file
from dsi.detectors.batches import Batch
from dsi.detectors.registry import method_names

TINY = {"width": 0.0625, "epochs": 2, "batch_size": 8}
FRAMES = next(planted_episodes(1, seed=9)).observations


def same_weights(first, second):
    return all(map(torch.equal, first.state_dict().values(), second.state_dict().values()))


@pytest.mark.parametrize("method", ["dsi", "forecast", "rationale-net", "edge"])
def test_the_seed_alone_decides_the_model(planted_file, method):
    before = torch.get_rng_state()
    first, again, other = (dsi.fit(planted_file, method, seed=n, settings=TINY) for n in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("method", method_names())
def test_a_saved_model_keeps_its_settings_and_scores(planted_file, tmp_path, method):
    learns = "epochs" in detector_class(method).settings_type.model_fields
    fitted = dsi.fit(planted_file, method, seed=3, settings=TINY if learns else {})
    fitted.save(tmp_path / "model")
    loaded = dsi.load_model(tmp_path / "model")
    assert (loaded.method, loaded.settings, loaded.seed) == (method, fitted.settings, 3)
    np.testing.assert_array_equal(loaded.score(FRAMES).score, fitted.score(FRAMES).score)
    for length in (1, 40):  # shorter and longer than any in training
        scores = loaded.score(np.resize(FRAMES, (length, *FRAMES.shape[1:]))).score
        assert scores.shape == (length,)
        assert ((scores >= 0) & (scores <= 1)).all()


@pytest.fixture(params=["dsi", "rudder"])
def method(request):
    return request.param


@pytest.fixture
def settings(method):
    return {**TINY, "early_stopping": True} if method == "rudder" else TINY


@pytest.fixture
def interrupted(planted_file, tmp_path, monkeypatch, method, settings):
    """Stops a fit of six batches at its fifth. Gives the model's path, and later updates."""
    model, updates, update = tmp_path / "model", [], learned.Training._update

    def counting(*arguments):
        updates.append(arguments)
        if len(updates) == stop_at:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setenv("DSI_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr(learned.Training, "_update", counting)
    stop_at = 5
    with pytest.raises(KeyboardInterrupt):
        fit_to_file(planted_file, model, method, 0, settings, "code")
    assert not model.exists()
    stop_at = None
    updates.clear()
    return model, updates


def test_a_resumed_fit_equals_an_uninterrupted_one(planted_file, interrupted, method, settings):
    model, updates = interrupted
    fit_to_file(planted_file, model, method, 0, settings, "code")
    assert len(updates) == 2
    assert same_weights(dsi.load_model(model), dsi.fit(planted_file, method, settings=settings))
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.parametrize(
    ("seed", "decay", "code"),
    [(1, {}, "code"), (0, {"weight_decay": 0.5}, "code"), (0, {}, "edited")],
)
def test_another_runs_checkpoint_is_not_resumed(
    planted_file, interrupted, method, settings, seed, decay, code
):
    model, updates = interrupted
    fit_to_file(planted_file, model, method, seed, settings | decay, code)
    assert len(updates) == 6


def test_a_collapsed_mask_is_reported(planted_file, caplog):
    crushing = {**TINY, "compactness_weight": 100, "l1": "episode", "learning_rate": 0.1}
    with caplog.at_level(logging.WARNING):
        dsi.fit(planted_file, "dsi", settings=crushing)
    assert "collapsed" in caplog.text


def test_a_loss_that_is_not_finite_stops_training(planted_file):
    with pytest.raises(dsi.DsiError, match=r"episodes.h5: the detector loss became (inf|nan)"):
        dsi.fit(planted_file, "dsi", settings={**TINY, "compactness_weight": 1e39})


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (["lost", "lost"], "only one outcome"),
        (["won", "lost", None], "1 episode.s. have no outcome, such as '2'"),
        ([f"{n}" for n in range(101)], "101 outcome classes"),
    ],
)
def test_outcomes_that_teach_nothing_are_refused(tmp_path, outcomes, cause):
    dsi.write_episodes(tmp_path / "e.h5", [dsi.Episode([[0.0]], each) for each in outcomes])
    with pytest.raises(dsi.DsiError, match=f"e.h5: .*{cause}"):
        dsi.fit(tmp_path / "e.h5")


def test_a_batch_past_the_size_limit_is_refused(planted_file):
    with pytest.raises(dsi.DsiError, match=r"past the limit of 4; lower batch_size"):
        dsi.fit(planted_file, "dsi", settings={"max_length": 1_000_000})


def test_ground_truth_does_not_reach_a_detector(planted_file, tmp_path):
    bare = [dsi.Episode(each.observations, each.outcome) for each in planted_episodes(24, seed=0)]
    dsi.write_episodes(tmp_path / "bare.h5", bare)
    assert same_weights(*(dsi.fit(f, settings=TINY) for f in (planted_file, tmp_path / "bare.h5")))


def test_held_out_episodes_have_every_class_and_are_never_trained_on(tmp_path, monkeypatch):
    episodes = [dsi.Episode([[n], [0.0]], n >= 6) for n in range(60)]
    dsi.write_episodes(tmp_path / "e.h5", episodes)
    trained, update = set(), learned.Training._update

    def noting(training, batch):
        trained.update(batch.observations[::2, 0].int().tolist())
        return update(training, batch)

    monkeypatch.setattr(learned.Training, "_update", noting)
    dsi.fit(tmp_path / "e.h5", "rudder", settings=TINY | {"early_stopping": True})
    held_out = set(range(60)) - trained
    assert (len(held_out), sum(n < 6 for n in held_out)) == (10, 1)


def test_on_noise_early_stopping_keeps_weights_that_memorised_nothing(tmp_path):
    noise = np.random.default_rng(0).normal(size=(120, 10, 50))
    dsi.write_episodes(tmp_path / "e.h5", [dsi.Episode(x, n % 2 == 0) for n, x in enumerate(noise)])
    settings = {"network": "small", "early_stopping": True, "epochs": 100, "batch_size": 16}
    model = dsi.fit(tmp_path / "e.h5", "rudder", settings=settings | {"learning_rate": 3e-3})
    chances = model.predict(Batch.of(noise, np.zeros(120), 1, model.device)).softmax(1)[:, 0]
    assert (chances - 0.5).abs().mean() < 0.2
