import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from checkouts import copy_checkout, snakemake, succeeded
from easy_problems import planted_episodes
from programs import ROOT, run

import dsi
from dsi.detectors.methods.forecast import Forecast

BRIEF = {"epochs": 1}


def vectors(count, **options):
    episodes = planted_episodes(count, seed=0, frames=False, **options)
    return [replace(e, name=f"e{n}", tags={"Day": f"d{n % 5}"}) for n, e in enumerate(episodes)]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_tutorial(tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    (tmp_path / "record.py").write_text(dict(blocks)["python"])
    commands = "".join(code for language, code in blocks if language == "sh")
    result = run("sh", "-ec", commands, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "verdict: supported" in result.stdout
    assert "not proof of cause" in result.stdout

    out = tmp_path / "explained"
    names = ["checks.json", "model.safetensors", "report.html", "scores.csv"]
    assert sorted(each.name for each in out.iterdir()) == names
    assert json.loads((out / "checks.json").read_text())["verdict"] == "supported"
    rows = sorted(rows_of(out / "scores.csv"), key=lambda row: float(row["score"]))
    tops = {row["episode"]: float(row["time"]) for row in rows}
    failures = [row for row in rows_of(tmp_path / "outcomes.csv") if row["outcome"] == "no"]
    misses = [10 * tops[row["episode"]] - int(row["dropped_at"]) for row in failures]
    assert np.mean(np.abs(misses) < 1.5) > 0.8
    assert len(rows_of(tmp_path / "new.csv")) == 60


@pytest.fixture
def trainings(monkeypatch):
    """The names of the episodes that each model was given."""
    seen, train = [], Forecast.train_for

    def spy(data, episodes, *rest):
        seen.append(episodes.names)
        return train(data, episodes, *rest)

    monkeypatch.setattr(Forecast, "train_for", spy)
    return seen


def test_an_episode_is_scored_only_by_models_that_never_saw_its_group(trainings, tmp_path):
    episodes = vectors(30, returns=True)
    episodes[0] = replace(episodes[0], outcome=None)
    found = dsi.explain(episodes, group="day", settings=BRIEF, output=tmp_path)
    model = dsi.load_model(tmp_path / "model.safetensors")
    assert len(trainings) == len(model.members) == 6
    days = [{int(name[1:]) % 5 for name in names} for names in trainings]
    for number, episode in enumerate(episodes):
        strangers = [
            m for m, seen in zip(model.members, days, strict=True) if number % 5 not in seen
        ]
        expected = [m.score(episode.observations).score for m in (strangers if number else [model])]
        assert len(strangers) == 2
        np.testing.assert_allclose(found.scores[episode.name].score, np.mean(expected, 0), 1e-5)
    assert (
        "have no outcome: e0" in json.loads((tmp_path / "checks.json").read_text())["warnings"][0]
    )


def test_an_interrupted_run_goes_on_and_keeps_the_earlier_result(trainings, tmp_path, monkeypatch):
    arrays, outcomes = zip(*((e.observations, e.outcome) for e in vectors(12)), strict=True)
    dsi.explain(arrays, outcomes, settings=BRIEF, output=tmp_path)
    whole, train = (tmp_path / "scores.csv").read_text(), Forecast.train_for

    def interrupt_the_fifth(*arguments):
        if len(trainings) == 6 + 4:
            raise KeyboardInterrupt
        return train(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Forecast, "train_for", interrupt_the_fifth)
        with pytest.raises(KeyboardInterrupt):
            dsi.explain(arrays, outcomes, settings=BRIEF, output=tmp_path)
    assert (tmp_path / "scores.csv").read_text() == whole
    dsi.explain(arrays, outcomes, settings=BRIEF, output=tmp_path)
    assert len(trainings) == 6 + 4 + 2
    assert (tmp_path / "scores.csv").read_text() == whole


def test_a_class_that_one_fold_lacks_does_not_break_it():
    episodes = vectors(12)
    episodes[0] = replace(episodes[0], outcome="crash")
    found = dsi.explain(episodes, settings=BRIEF)
    assert list(found.scores["e0"].chances) == ["crash", "failure", "success"]
    assert np.isfinite(found.scores["e0"].score).all()


@pytest.mark.parametrize(
    ("outcomes", "options", "cause"),
    [
        ([None] * 8, {}, "no episode has an outcome"),
        ([True] * 8, {}, "only one outcome"),
        ([1, 2, 3] + [None] * 5, {}, "3 episodes with an outcome are too few"),
        ([1, 2], {}, "2 outcomes for 8 episodes"),
        (None, {"group": "scene"}, "no column 'scene', only day"),
        (None, {"seeds": 1}, "seeds: "),
    ],
)
def test_it_says_why_it_cannot_learn_and_leaves_nothing(tmp_path, outcomes, options, cause):
    with pytest.raises(dsi.DsiError, match=cause):
        dsi.explain(vectors(8), outcomes, output=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_dataset_in_the_configuration_runs_through_the_pipeline(tmp_path):
    checkout = copy_checkout(tmp_path)
    (checkout / "my runs").mkdir()
    lines = ["episode,outcome,scene"]
    for each in vectors(12):
        np.save(checkout / "my runs" / each.name, each.observations)
        lines.append(f"{each.name},{each.outcome},{each.tags['Day']}")
    (checkout / "o.csv").write_text("\n".join(lines))
    dataset = "{source: my runs, outcomes: o.csv, group: scene, stride: 2, settings: {epochs: 1}}"
    with (checkout / "config.yaml").open("a") as config:
        config.write(f"datasets:\n  mine: {dataset}\n")
    succeeded(snakemake(checkout, "datasets", "--cores", 1))
    checks = json.loads((checkout / "results/datasets/mine/checks.json").read_text())
    assert (checks["options"]["group"], checks["import"]["stride"]) == ("scene", 2)
    assert "Nothing to be done" in str(snakemake(checkout, "datasets", "-n"))
    np.save(checkout / "my runs/e0", np.zeros((3, 8)))
    assert "dataset_explain" in str(snakemake(checkout, "datasets", "-n"))
