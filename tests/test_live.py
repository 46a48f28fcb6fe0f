"""`model.stream()` and its alarm."""

import copy
import gc
import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from easy_problems import cliff_walks, planted_episodes
from programs import run

import dsi
from benchmarks.field.synthetic import sensors
from dsi.detectors.live import Alarm, fewest_successes
from dsi.explaining.fitting import score_recordings

TINY = {"width": 0.25, "epochs": 3}


def followed(model, observations):
    stream = model.stream()
    return [stream(each) for each in observations]


def by_step(streams):
    return [dict(zip(streams, step, strict=True)) for step in zip(*streams.values(), strict=True)]


def episodes_of(kind):
    episodes = list(planted_episodes(30, 0, frames=kind == "frames", returns=kind == "returns"))
    if kind == "three classes":
        return [replace(each, outcome="abc"[n % 3]) for n, each in enumerate(episodes)]
    return episodes


@pytest.mark.parametrize("kind", ["frames", "returns", "three classes"])
def test_a_stream_forecasts_what_scoring_the_whole_episode_does(kind):
    episodes = episodes_of(kind)
    model = dsi.fit(episodes, settings=TINY)
    stream = model.stream()
    longer = np.concatenate([each.observations for each in episodes[:3]])
    for observations in (longer, episodes[4].observations):
        stream.reset()
        whole, readings = model.score(observations), list(map(stream, observations))
        assert np.ptp(whole.prediction) > 1e-3
        assert [each.prediction for each in readings] == pytest.approx(whole.prediction, abs=1e-4)
        for name, chances in whole.chances.items():
            assert [each.chances[name] for each in readings] == pytest.approx(chances, abs=1e-4)


def test_raw_streams_are_picked_shrunk_blanked_and_skipped_as_the_recordings_were(tmp_path):
    rng, episodes = np.random.default_rng(0), []
    for each in planted_episodes(24, 0):
        # Whole multiples of its shrunken shape, so a larger camera shrinks to the same pixels.
        camera = each.observations.repeat(2, 1).repeat(8, 2) / np.float32(255)
        noise = rng.normal(size=(len(each), 2))
        episodes.append({"spare": noise, "arm": camera[:, 20, 80] + 0.0, "camera": camera})
    options = {"keys": "camera,arm", "size": 24, "stride": 2, "blank": ["0,0,30,20"]}
    dsi.import_episodes(episodes, tmp_path / "all.h5", [True, False] * 12, options=options)
    dsi.fit(tmp_path / "all.h5", settings=TINY).save(tmp_path / "model")
    model = dsi.load_model(tmp_path / "model")
    with dsi.EpisodeStore(tmp_path / "all.h5") as store:
        whole = model.score(store.streams(0)).prediction
    live = [each.prediction for each in followed(model, by_step(episodes[0]))]
    assert np.ptp(whole) > 1e-3
    assert live == pytest.approx(whole.repeat(2)[: len(live)], abs=1e-4)
    larger = episodes[0] | {"camera": episodes[0]["camera"].repeat(2, 1).repeat(2, 2)}
    assert [each.prediction for each in followed(model, by_step(larger))] == pytest.approx(
        live, abs=1e-4
    )


def test_a_model_scores_the_raw_videos_that_it_was_fitted_on_unless_it_thinned_them(tmp_path):
    videos = list(np.random.default_rng(0).integers(0, 256, (2, 9, 80, 96, 3), np.uint8))
    options = {"blank": ["0,0,30,20"]}
    dsi.import_episodes(videos, tmp_path / "all.h5", [True, False], options=options)
    model = dsi.fit(videos, "frame-difference", options=options)
    with dsi.EpisodeStore(tmp_path / "all.h5") as store:
        stored = store.observations(0)
    assert stored.shape[1] < 80
    assert np.array_equal(model.score(videos[0]).score, model.score(stored).score)
    with pytest.raises(dsi.DsiError, match=r"shape \(80, 96, 3\), but the model was fitted on"):
        dsi.fit(videos, "frame-difference", options={"stride": 2}).score(videos[0])


def test_a_stream_keeps_no_more_as_it_goes_on_and_survives_a_reused_buffer_and_a_bad_step():
    episodes = list(cliff_walks(30, 0))
    model = dsi.fit(episodes, settings=TINY)
    stream, buffer, steps = model.stream(), np.zeros(4, np.float32), episodes[0].observations
    for step in steps:
        buffer[:] = step
        reading = stream(buffer)
        for bad, cause in (np.zeros(5), r"shape \(5,\).*\(4,\)"), (buffer * np.nan, "NaN"):
            with pytest.raises(dsi.DsiError, match=cause):
                stream(bad)
    assert reading.prediction == pytest.approx(model.score(steps).prediction[-1], abs=1e-5)
    tracemalloc.start()
    for _ in range(300):
        stream(buffer)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 20_000  # one small array a step would take more


def test_a_model_that_forecasts_nothing_cannot_run_live(planted_file):
    with pytest.raises(dsi.DsiError, match="frame-difference model forecasts no outcome"):
        dsi.fit(planted_file, "frame-difference").stream()


def with_risks(*risks):
    risks = np.array(risks)
    return dsi.StepScores(0 * risks, 1 - risks, {"failure": risks, "success": 1 - risks})


def test_the_threshold_is_the_conformal_quantile_of_the_successes_peaks():
    successes = [with_risks(0, n / 100, 0) for n in range(1, 40)]
    alarm = Alarm.calibrated("success", successes, 0.05)
    assert alarm.threshold == pytest.approx(0.38)  # a fortieth takes one of two ranks above it
    assert alarm.first_step(with_risks(0.1, 0.2, 0.5, 0.1)) == 2
    assert alarm.first_step(successes[-2]) is None
    assert [fewest_successes(each) for each in (0.05, 0.01, 0.3)] == [19, 99, 3]


def test_the_alarm_of_an_explanation_keeps_its_rate_on_new_episodes(tmp_path):
    dsi.write_episodes(tmp_path / "runs.h5", sensors(99, 0))
    result = run("dsi", "explain", tmp_path / "runs.h5", "--false-alarms", "10%", "-o", tmp_path)
    report = json.loads((tmp_path / "checks.json").read_text())["alarm"]
    assert (report["false_alarms"], report["failures"]) == (0.1, 33)
    assert f"set for 10% false alarms catches {report['caught']} of 33" in result.stdout
    model, delays, false = dsi.load_model(tmp_path / "model.safetensors"), [], []
    for each in sensors(60, 1):
        alarms = [reading.alarm for reading in followed(model, each.observations)]
        assert alarms == sorted(alarms)
        if each.outcome == "success":
            false.append(alarms[-1])
        elif alarms[-1]:
            delays.append(alarms.index(True) - each.truth["cause"].argmax())
    assert np.mean(false) <= 0.15
    assert sum(0 <= each <= 3 for each in delays) >= 16  # of 20


def test_too_few_successes_set_no_alarm():
    found = dsi.explain(list(cliff_walks(20, 0)), settings=TINY)
    assert "5% false alarms need 19 successes, not 10" in found.alarm.says
    assert not followed(found.model, np.full((9, 4), -8.0))[-1].alarm


COLUMNS = ["torque", "angle", "speed", "load"]


def table_of(observations, rate=10):
    return pd.DataFrame(observations, columns=COLUMNS).assign(
        time=np.arange(len(observations)) / rate
    )


@pytest.fixture(scope="module")
def named():
    """A model of tables at ten rows a second, of which it keeps every second; and one more."""
    *episodes, new = cliff_walks(31, 0)
    tables, outcomes = [table_of(e.observations) for e in episodes], [e.outcome for e in episodes]
    return dsi.fit(
        tables, outcomes=outcomes, settings=TINY, options={"stride": 2}
    ), new.observations


def scored(model, source, folder, **options):
    score_recordings(model, source, options, folder / "scores.csv")
    return pd.read_csv(folder / "scores.csv").prediction.tolist()


def test_signals_are_taken_by_name_and_thinned_alike_live_and_in_scoring(named, tmp_path):
    model, backwards = named[0], table_of(named[1])[["time", *COLUMNS[::-1]]]
    expected = scored(model, [table_of(named[1])], tmp_path)
    assert np.ptp(expected) > 1e-3
    dsi.import_episodes([backwards], tmp_path / "new.h5")
    assert scored(model, tmp_path / "new.h5", tmp_path) == expected
    for steps in ([row for _, row in backwards.iterrows()], backwards.to_dict("records"), named[1]):
        live = [each.prediction for each in followed(model, steps)]
        assert live[::2] == pytest.approx(expected, abs=1e-4)
    assert model.score(backwards).prediction.tolist() == model.score(named[1]).prediction.tolist()
    with pytest.raises(dsi.DsiError, match="'load', which is missing"):
        model.score(backwards.drop(columns="load"))


def test_a_model_whose_import_kept_no_extremes_still_only_samples(named, tmp_path):
    model, steps = copy.deepcopy(named[0]), named[1]
    del model.provenance["import"]["thinning"]
    expected = pytest.approx(model.score(steps[::2]).prediction, abs=1e-4)
    assert scored(model, [table_of(steps)], tmp_path) == expected
    assert [each.prediction for each in followed(model, steps)][::2] == expected
    assert scored(named[0], [table_of(steps)], tmp_path) != expected


def test_scoring_converts_a_faster_rate_and_refuses_a_slower(named, tmp_path):
    model, steps = named
    dsi.import_episodes([table_of(steps.repeat(3, 0), 30)], tmp_path / "fast.h5")
    expected = scored(model, [table_of(steps)], tmp_path)
    for source in (tmp_path / "fast.h5", [table_of(steps.repeat(3, 0), 30)]):
        assert len(scored(model, source, tmp_path)) == len(expected)
    with pytest.raises(dsi.DsiError, match="2 steps a second, too few for 5"):
        scored(model, [table_of(steps, 2)], tmp_path)
    assert scored(model, [table_of(steps, 2)], tmp_path, rate="any") == expected


def test_streams_are_taken_by_name():
    def streams(steps):
        return {"arm": steps[:, :3], "grip": steps[:, 3]}

    episodes = list(cliff_walks(20, 0))
    given, steps = [streams(each.observations) for each in episodes], episodes[0].observations
    model = dsi.fit(given, outcomes=[each.outcome for each in episodes], settings=TINY)
    backwards, expected = {"grip": steps[:, 3:], "arm": steps[:, :3]}, model.score(steps).prediction
    assert model.score(backwards).prediction.tolist() == expected.tolist()
    live = [each.prediction for each in followed(model, by_step(backwards))]
    assert live == pytest.approx(expected, abs=1e-4)
