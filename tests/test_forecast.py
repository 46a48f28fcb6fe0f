"""The default detector with the few episodes that users bring, and how it scores."""

import csv
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from easy_problems import cliff_walks

import dsi
from benchmarks.field.synthetic import moving_square, sensors
from dsi.detectors.api import score_to_file
from dsi.detectors.forecast.camera import Camera
from dsi.detectors.forecast.settings import ForecastSettings
from dsi.detectors.forecast.turns import running_mean, running_turns, scores_of_turns
from dsi.detectors.optimiser import minimise
from dsi.pipeline.evaluation.causes import hit_rate
from dsi.pipeline.tasks.planted import ENDING, planted_episode

TINY = {"width": 0.125, "epochs": 1}


def sizes(turns, lead):
    scores = scores_of_turns(np.array(turns, float), lead)
    return scores / (1 - scores)


def hits(detector, episodes):
    known = [each for each in episodes if each.truth["cause"].any()]
    scores = [detector.score(each.observations).score for each in known]
    return hit_rate(scores, [each.truth["cause"] for each in known], 1).value


def planted(problem, form, seeds):
    return [planted_episode(problem, form, seed, str(seed)) for seed in seeds]


def test_a_turn_is_the_forecasts_change():
    assert running_turns(np.array([0.5, 0.5, -1, -1, 0]), 0) == pytest.approx([0, 0, -1.5, 0, 1])


def test_a_running_mean_halves_what_it_had_at_each_step():
    means = running_mean(np.array([8.0, 0, 0, 4, 0, 0]), span=1 / math.log(2))
    assert means == pytest.approx([8, 4, 2, 3, 1.5, 0.75])


def test_a_turn_gives_the_steps_before_it_under_half_its_size_and_none_after():
    assert sizes([0, 0, 2, 1], lead=0.25) == pytest.approx([0.9 / math.e**2, 0.9 / math.e, 2, 0])


def test_smoothing_prefers_a_lasting_turn_to_a_louder_flicker():
    forecasts = np.where(np.arange(100) < 60, 0.0, 1.0)
    forecasts[20] = 1.5
    assert [running_turns(forecasts, span).argmax() for span in (0, 5)] == [20, 60]


def test_a_camera_tells_where_things_are_under_any_lighting():
    frames = np.full((9, 10, 10, 3), 100, np.uint8)
    frames[range(9), 2, range(9)] = frames[range(9), 6, range(9)] = 200, 0, 0
    camera = Camera((10, 10, 3), ForecastSettings(strips=2))
    camera.fit([frames])
    boxes, strips = (each[7] for each in camera.signals(frames, frames[0]))
    # The root of the area, then left, right, top and bottom, from the middle of the picture.
    red = boxes.reshape(5, 2)[:, boxes[:2].argmin()]
    assert red == pytest.approx([2**0.5, 0.25, 0.25, -0.25, 0.15])
    assert strips == pytest.approx([0, 2**0.5, 0, -0.05, 1, 1, 0.25, 0.25])
    dimmed = (frames * [0.8, 1, 0.6]).astype(np.uint8)
    assert camera.signals(dimmed, dimmed[0])[0][7] == pytest.approx(boxes)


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
    assert detector.method == "forecast"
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


def test_it_finds_a_small_thing_that_moves():
    assert hits(dsi.fit(list(moving_square(120, seed=1))), moving_square(40, seed=2)) > 85


def test_it_learns_a_states_value():
    """A fair random walk on 0 … 6 ends at 6 with a probability of place / 6."""
    rng, walks = np.random.default_rng(0), []
    for _ in range(600):
        walks.append([3])
        while 0 < walks[-1][-1] < 6:
            walks[-1].append(walks[-1][-1] + rng.choice([-1, 1]))
    model = dsi.fit([dsi.Episode(np.eye(7)[each], bool(each[-1] == 6)) for each in walks])
    forecasts = np.concatenate([model.score(np.eye(7)[each]).prediction for each in walks[:60]])
    assert abs(forecasts - np.concatenate(walks[:60]) / 6).mean() < 0.06


@pytest.fixture(scope="module")
def cued():
    return dsi.fit(planted("single", "vectors", range(400)))


def test_it_remembers_a_brief_cue_in_successes_and_in_failures(cued):
    new = planted("single", "vectors", range(1000, 1100))
    for outcome in ("success", "failure"):
        assert hits(cued, [each for each in new if each.outcome == outcome]) > 80
    late = np.array([cued.score(each.observations).prediction[-ENDING - 1] for each in new])
    assert np.mean((late > 0.5) == [each.outcome == "success" for each in new]) > 0.9


def test_the_scores_file_has_each_classs_chance(cued, tmp_path):
    dsi.write_episodes(tmp_path / "e.h5", planted("single", "vectors", [0]))
    score_to_file(cued, tmp_path / "e.h5", tmp_path / "s.csv")
    row = next(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert list(row) == ["episode", "step", "score", "prediction", "p(failure)", "p(success)"]
    assert row["prediction"] == row["p(success)"]
    assert float(row["p(failure)"]) + float(row["p(success)"]) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "form"),
    [("pair", "vectors"), ("return", "video"), ("rare", "vectors"), ("rare", "video")],
)
def test_it_finds_harder_causes(problem, form):
    model = dsi.fit(planted(problem, form, range(1000)))
    assert hits(model, planted(problem, form, range(1000, 1600))) > 75


def jolts(count, seed, then):
    """In a failure the first signal jumps for one step. `then` adds what follows from it."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        signals, step, fails = rng.normal(size=(30, 4)), int(rng.integers(5, 18)), number % 3 == 0
        if fails:
            signals[step, 0] += 6
            then(signals, step)
        yield dsi.Episode(signals, not fails, truth={"cause": (np.arange(30) == step) & fails})


def drift(signals, step):
    signals[step + 4 :, 1] += 0.7 * np.arange(1, 27 - step)


@pytest.mark.parametrize("count", [100, 500])
def test_a_cause_beats_its_larger_symptom_at_any_number_of_episodes(count):
    assert hits(dsi.fit(list(jolts(count, 0, drift))), jolts(150, 1, drift)) > 80


def test_it_finds_an_impact_that_lasts_one_step_in_600():
    rng = np.random.default_rng(0)
    runs, steps = rng.normal(size=(80, 600, 2)), rng.integers(100, 500, 80)
    runs[range(0, 80, 2), steps[::2], 0] += 30
    model = dsi.fit(list(runs[:40]), outcomes=[False, True] * 20)
    tops = [model.score(each).score.argmax() for each in runs[40::2]]
    assert np.mean(abs(tops - steps[40::2]) <= 1) >= 0.7


def test_a_few_wild_readings_change_little():
    episodes = list(jolts(100, 0, drift))
    episodes[3].observations[7, 0] = episodes[10].observations[2, 0] = -9999
    assert hits(dsi.fit(episodes), jolts(150, 1, drift)) > 80


def test_it_learns_a_gap_between_two_signals_that_wander_together():
    def episodes(count, seed):
        rng = np.random.default_rng(seed)
        for number in range(count):
            signals = rng.normal(0, 3, (30, 1)).cumsum(0) + rng.normal(0, 0.1, (30, 2))
            step, fails = rng.integers(5, 25), number % 2 == 0
            signals[step:, 0] += fails * rng.choice([-1, 1])
            yield dsi.Episode(signals, not fails, truth={"cause": (np.arange(30) == step) & fails})

    with_pairs, without = (dsi.fit(list(episodes(80, 0)), settings={"pairs": n}) for n in (24, 0))
    assert hits(with_pairs, episodes(60, 1)) > 85 > 60 > hits(without, episodes(60, 1))


def test_taught_moments_move_the_marks_of_other_episodes_and_the_model_keeps_them(tmp_path):
    def announce(signals, step):
        """What a person would mark: a switch three steps before the jolt."""
        signals[step - 3 :, 2] += 8
        signals[step:, 0] += 6

    episodes = list(jolts(90, 0, announce))
    rng = np.random.default_rng(1)
    for each in episodes:  # successes switch too, so outcomes say nothing of it
        each.observations[rng.integers(2, 15) :, 2] += 8 * (each.outcome == "success")
    meant = {str(n): e.truth["cause"].argmax() - 3 for n, e in enumerate(episodes) if n % 3 == 0}
    rows = [f"{name},{step}\n" for name, step in meant.items()]
    (tmp_path / "known.csv").write_text("episode,step\n" + "".join(rows[:10]))

    def share(scores_of):
        return np.mean([abs(scores_of(n).score.argmax() - meant[n]) <= 1 for n in list(meant)[10:]])

    assert share(dsi.explain(episodes, folds=3).scores.get) < 0.2
    taught = dsi.explain(episodes, folds=3, teach=tmp_path / "known.csv", output=tmp_path / "out")
    assert share(taught.scores.get) > 0.8
    model = dsi.load_model(tmp_path / "out/model.safetensors")
    assert share(lambda name: model.score(episodes[int(name)].observations)) > 0.8


def test_a_taught_episode_is_scored_by_models_that_were_not_taught_it(tmp_path):
    episodes, options = list(jolts(30, 0, drift)), {"folds": 2, "settings": {"epochs": 10}}
    (tmp_path / "known.csv").write_text("episode,step\n0,27\n")
    plain = dsi.explain(episodes, **options)
    taught = dsi.explain(episodes, teach=tmp_path / "known.csv", **options)
    is_same = {
        n: np.array_equal(plain.scores[n].score, taught.scores[n].score) for n in plain.scores
    }
    assert is_same == {name: folds == plain.folds["0"] for name, folds in plain.folds.items()}
    with pytest.raises(dsi.DsiError, match="only the method forecast can be taught"):
        dsi.explain(episodes, method="random", teach=tmp_path / "known.csv")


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


@pytest.mark.parametrize(
    "shape", [(1, 2), (70_000, 2), (3, 300), (3, 1, 1), (3, 45, 83, 3), (3, 20, 20, 18)]
)
def test_it_takes_any_length_and_frame_size(shape):
    values = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    model = dsi.fit([dsi.Episode(each, n == 0) for n, each in enumerate(values)], settings=TINY)
    assert np.isfinite(model.score(values[0]).score).sum() == shape[0]
    assert not any(each.isnan().any() for each in model.state_dict().values())
