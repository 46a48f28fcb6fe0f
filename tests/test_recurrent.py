"""The default detector's design for many episodes."""

import csv
import logging
import re

import numpy as np
import pytest
import torch
from easy_problems import cliff_walks

import dsi
from dsi.detectors.api import score_to_file
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.networks.patches import is_mostly_still
from dsi.detectors.networks.small import SmallEncoder
from dsi.pipeline.evaluation.causes import hit_rate
from dsi.pipeline.tasks.planted import ENDING, planted_episode

TINY = {"width": 0.125, "epochs": 2}


def planted(problem, form, seeds):
    return [planted_episode(problem, form, seed, str(seed)) for seed in seeds]


def fitted(folder, episodes, seed=0, design="recurrent", **settings):
    dsi.write_episodes(folder / "train.h5", episodes)
    return dsi.fit(folder / "train.h5", seed=seed, settings={"design": design, **settings})


def hits(detector, episodes):
    known = [each for each in episodes if each.truth["cause"].any()]
    scores = [detector.score(each.observations).score for each in known]
    return hit_rate(scores, [each.truth["cause"] for each in known], 1).value


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    episodes = planted("single", "vectors", range(600))
    return fitted(tmp_path_factory.mktemp("fit"), episodes, design="auto")


def test_it_is_the_default_and_finds_the_cause_of_successes_and_of_failures(detector):
    assert (detector.method, detector.settings.design) == ("forecast", "recurrent")
    new = planted("single", "vectors", range(1000, 1200))
    for outcome in ("success", "failure"):
        assert hits(detector, [each for each in new if each.outcome == outcome]) > 90


@pytest.mark.parametrize(
    ("problem", "form"),
    [("pair", "vectors"), pytest.param("return", "video", marks=pytest.mark.slow)],
)
def test_it_finds_harder_causes(tmp_path, problem, form):
    model = fitted(tmp_path, planted(problem, form, range(600)))
    assert hits(model, planted(problem, form, range(1000, 1200))) > 75


@pytest.mark.slow
@pytest.mark.parametrize(("form", "count"), [("vectors", 600), ("video", 1000)])
def test_it_finds_the_cause_of_rare_failures(tmp_path, form, count):
    model = fitted(tmp_path, planted("rare", form, range(count)))
    assert hits(model, planted("rare", form, range(1000, 1600))) > 75


def test_it_is_not_chosen_where_episodes_end_at_their_cause(tmp_path):
    episodes = list(cliff_walks(560, seed=0))
    model = fitted(tmp_path, episodes[:500], design="auto", epochs=10)
    assert model.settings.design == "stepwise"
    assert hits(model, episodes[500:]) > 90


def test_the_early_forecast_is_the_base_rate_though_failures_are_short(tmp_path):
    episodes = list(cliff_walks(200, seed=0))
    model = fitted(tmp_path, episodes)
    early = np.mean([model.score(each.observations[:2]).prediction for each in episodes])
    assert early == pytest.approx(np.mean([e.outcome == "success" for e in episodes]), abs=0.07)


def test_the_prediction_says_whether_the_cause_helped_or_hurt(detector):
    new = planted("single", "vectors", range(1000, 1100))
    late = [detector.score(each.observations).prediction[-ENDING - 1] for each in new]
    assert np.mean((np.array(late) > 0.5) == [each.outcome == "success" for each in new]) > 0.9


def test_a_return_is_predicted_in_its_own_units(tmp_path):
    values = np.random.default_rng(0).uniform(100, 200, 200)
    model = fitted(tmp_path, [dsi.Episode(np.full((3, 1), each), each) for each in values])
    assert model.score(np.full((3, 1), 120.0)).prediction[-1] == pytest.approx(120, abs=10)


def test_a_prediction_never_depends_on_later_steps(detector):
    observations = planted_episode("single", "vectors", 5000, "").observations
    whole, start = (detector.score(each).prediction for each in (observations, observations[:9]))
    assert start == pytest.approx(whole[:9], abs=1e-5)


def test_the_scores_file_has_each_classs_chance(detector, tmp_path):
    dsi.write_episodes(tmp_path / "e.h5", planted("single", "vectors", [0]))
    score_to_file(detector, tmp_path / "e.h5", tmp_path / "s.csv")
    row = next(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert list(row) == ["episode", "step", "score", "prediction", "p(failure)", "p(success)"]
    assert row["prediction"] == row["p(success)"]
    assert float(row["p(failure)"]) + float(row["p(success)"]) == pytest.approx(1)


def test_on_noise_it_stops_by_itself_and_keeps_weights_that_memorised_nothing(tmp_path, caplog):
    noise = np.random.default_rng(0).normal(size=(120, 10, 50))
    with caplog.at_level(logging.INFO):
        model = fitted(tmp_path, [dsi.Episode(x, i % 2 == 0) for i, x in enumerate(noise)])
    assert int(re.search(r"stopped after (\d+) updates", caplog.text)[1]) < 600  # of 1300
    assert np.mean([abs(model.score(each).prediction[-1] - 0.5) for each in noise]) < 0.2


@pytest.mark.parametrize(
    ("shape", "settings"), [((1, 2), {}), ((70_000, 2), {}), ((3, 45, 83, 3), {"shrink": 2})]
)
def test_it_takes_any_length_and_frame_size(tmp_path, shape, settings):
    values = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    episodes = [dsi.Episode(each, index == 0) for index, each in enumerate(values)]
    model = fitted(tmp_path, episodes, **TINY | settings | {"epochs": 1})
    assert np.isfinite(model.score(values[0]).score).sum() == shape[0]
    assert model.batch_size == (1 if shape[0] > 2**16 else 8)
    assert all(torch.isfinite(each).all() for each in model.state_dict().values())


@pytest.mark.parametrize("shape", [(45, 83, 3), (3, 2, 1), (40, 40, 4)])
def test_bytes_and_floats_are_cut_into_the_same_patches(shape):
    encoder = SmallEncoder(shape, ForecastSettings())
    frames = torch.randint(256, (2, *shape), dtype=torch.uint8)
    assert torch.equal(encoder.rescale(frames), encoder.rescale(frames.float()))


@pytest.mark.slow
def test_it_collapses_in_none_of_ten_seeds(tmp_path, caplog):
    new = planted("single", "video", range(5000, 5100))
    for seed in range(10):
        assert hits(fitted(tmp_path, planted("single", "video", range(1000)), seed), new) >= 90
    assert "collapsed" not in caplog.text


@pytest.mark.parametrize("shape", [(40, 40, 1), (31, 45, 3)])
def test_a_still_picture_read_by_its_changes_gives_the_same_features_and_gradients(shape):
    rng = np.random.default_rng(0)
    frames = np.repeat(rng.integers(256, size=(1, *shape), dtype=np.uint8), 90, 0)
    for step, frame in enumerate(frames):
        frame[step % 31, step // 3] = 255
    frames = torch.from_numpy(frames)
    assert is_mostly_still(frames, 4)
    assert not is_mostly_still(torch.randint_like(frames, 256), 4)
    encoder = SmallEncoder(shape, ForecastSettings())
    encoder.mean.uniform_(0, 255)
    encoder.scale.uniform_(0, 0.02)
    found = []
    for features in (encoder(frames), encoder(frames.float())):
        gradients = torch.autograd.grad(features.square().mean(), list(encoder.parameters()))
        found.append([features, *gradients])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
