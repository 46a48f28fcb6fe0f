"""The default detector with the few episodes that users bring, and how it scores."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from easy_problems import cliff_walks

import dsi
from benchmarks.field.synthetic import moving_square, sensors
from dsi.detectors.forecast.turns import running_turns, scores_of_turns
from dsi.detectors.optimiser import minimise
from dsi.pipeline.evaluation.causes import hit_rate

TINY = {"width": 0.125, "epochs": 1}


def sizes(turns, ending=0, lead=0):
    scores = scores_of_turns(np.array(turns, float), ending, lead)
    return scores / (1 - scores)


def hits(detector, episodes):
    known = [each for each in episodes if each.truth["cause"].any()]
    scores = [detector.score(each.observations).score for each in known]
    return hit_rate(scores, [each.truth["cause"] for each in known], 1).value


def test_a_turn_is_the_forecasts_change():
    turns = running_turns(np.array([[0.5], [0.5], [-1], [-1], [0]]), np.zeros(1), span=0)
    assert turns[:, 0] == pytest.approx([0.5, 0, -1.5, 0, 1])


def test_a_turn_credits_the_steps_before_it_and_none_after():
    assert sizes([0, 0, 2, 1], lead=0.25) == pytest.approx([2 / math.e**2, 2 / math.e, 2, 0])


def test_the_ending_is_discounted():
    assert sizes([1, 0, 0, 0, 0, 0, 0, 3], ending=0.5) == pytest.approx([1, 0, 0, 0, 0, 0, 0, 0.75])


def test_smoothing_prefers_a_lasting_turn_to_a_louder_flicker():
    forecasts = np.where(np.arange(100) < 60, 0.0, 1.0)[:, None]
    forecasts[20] = 1.5
    tops = [running_turns(forecasts, np.zeros(1), span).argmax() for span in (0, 5)]
    assert tops == [20, 60]


def test_the_optimiser_fits_a_convolution_whose_input_has_its_channels_last():
    torch.manual_seed(0)
    learner, teacher = torch.nn.Conv2d(4, 3, 3), torch.nn.Conv2d(4, 3, 3).requires_grad_(False)
    frames = torch.randn(16, 8, 8, 4).movedim(3, 1)

    def loss(_):
        return (learner(frames) - teacher(frames)).square().mean()

    minimise(loss, learner.parameters(), 150, 0.02, 0)
    assert torch.allclose(learner.weight, teacher.weight, atol=0.01)


@pytest.fixture(scope="module")
def detector():
    return dsi.fit(list(cliff_walks(100, seed=0)))


def test_it_finds_a_cause_that_ends_the_episode(detector):
    assert (detector.method, detector.settings.design) == ("forecast", "stepwise")
    assert hits(detector, cliff_walks(100, seed=1)) > 90


def test_the_forecast_is_the_base_rate_of_the_episodes_that_last(detector):
    forecasts = [detector.score(e.observations).prediction for e in cliff_walks(200, seed=1)]
    assert np.mean([each[:5] for each in forecasts], 0) == pytest.approx([0.5] * 5, abs=0.07)
    assert np.mean([each[30] for each in forecasts if len(each) > 30]) > 0.9


def test_a_prediction_never_depends_on_later_steps(detector):
    observations = next(cliff_walks(1, seed=2)).observations
    whole, start = (detector.score(each).prediction for each in (observations, observations[:9]))
    assert start == pytest.approx(whole[:9], abs=1e-5)


def test_it_finds_a_small_drop_among_signals_at_their_own_levels():
    def raised(episodes):
        return [
            replace(each, observations=each.observations + np.float64(1e9)) for each in episodes
        ]

    assert hits(dsi.fit(raised(sensors(99, seed=1))), raised(sensors(90, seed=2))) > 85


@pytest.mark.slow
def test_it_finds_a_small_thing_that_moves():
    assert hits(dsi.fit(list(moving_square(300, seed=1))), moving_square(100, seed=2)) > 85


def test_it_learns_a_states_value_from_its_successors():
    """A fair random walk on 0 … 6 ends at 6 with a probability of place / 6."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(1500):
        places = [3]
        while 0 < places[-1] < 6:
            places.append(places[-1] + rng.choice([-1, 1]))
        episodes.append(dsi.Episode(np.eye(7)[places], bool(places[-1] == 6)))
    value = dsi.fit(episodes, settings=TINY | {"design": "stepwise"}).members[0].parts[-1]
    base_rate = value.blind.item()
    odds = np.exp(value.evidence(np.eye(7))[1:-1, 0, 0]) * base_rate / (1 - base_rate)
    assert odds / (1 + odds) == pytest.approx(np.arange(1, 6) / 6, abs=0.04)


def test_a_return_is_predicted_in_its_own_units():
    values = np.random.default_rng(0).uniform(100, 200, 100)
    model = dsi.fit([dsi.Episode(np.full((3, 1), each), each) for each in values])
    assert model.score(np.full((3, 1), 120.0)).prediction[-1] == pytest.approx(120, abs=10)


def test_from_successes_alone_it_marks_a_departure():
    model = dsi.fit([each for each in cliff_walks(60, seed=0) if each.outcome == "success"])
    assert hits(model, cliff_walks(60, seed=1)) > 80
    assert model.score(np.zeros((9, 4))).score.max() == 0


def test_it_reads_the_stream_that_tells():
    def with_a_camera(episode):
        camera = np.zeros((len(episode), 8, 8, 3), np.uint8)
        streams = {"camera": camera, "state": episode.observations}
        return dsi.Episode(streams=streams, outcome=episode.outcome, truth=episode.truth)

    model = dsi.fit(list(map(with_a_camera, cliff_walks(60, seed=0))), settings={"epochs": 20})
    new = [with_a_camera(each) for each in cliff_walks(40, seed=1) if each.outcome == "failure"]
    misses = [model.score(each.streams).score.argmax() - (len(each) - 2) for each in new]
    assert np.mean(np.abs(misses) <= 1) > 0.85


def test_scoring_settings_change_without_training(detector, tmp_path):
    detector.save(tmp_path / "model")
    changed = dsi.load_model(tmp_path / "model")
    changed.change_scoring({"lead": 0})
    observations = list(cliff_walks(2, seed=1))[1].observations
    before, after = detector.score(observations), changed.score(observations)
    assert after.prediction == pytest.approx(before.prediction)
    assert after.score[-4] < before.score[-4] / 2
    with pytest.raises(dsi.DsiError, match="'epochs' cannot be changed without training again"):
        changed.change_scoring({"epochs": 3})


@pytest.mark.parametrize("shape", [(1, 2), (70_000, 2), (3, 300), (3, 1, 1), (3, 45, 83, 3)])
def test_it_takes_any_length_and_frame_size(shape):
    values = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    model = dsi.fit([dsi.Episode(each, n == 0) for n, each in enumerate(values)], settings=TINY)
    assert np.isfinite(model.score(values[0]).score).sum() == shape[0]
    assert all(torch.isfinite(each).all() for each in model.state_dict().values())
