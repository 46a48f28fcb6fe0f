import csv
import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from checkouts import copy_checkout, snakemake, succeeded
from easy_problems import planted_episodes
from programs import ROOT, run

import dsi
from dsi.detectors.base import Ensemble
from dsi.detectors.forecast import stepwise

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
    names = ["checks.json", "model.safetensors", "moments.csv", "report.html", "scores.csv"]
    assert sorted(each.name for each in out.iterdir()) == names
    assert json.loads((out / "checks.json").read_text())["verdict"] == "supported"
    tops = {row["episode"]: int(row["step"]) for row in rows_of(out / "moments.csv")[::-1]}
    gusts = rows_of(tmp_path / "gusts.csv")
    hits = {row["episode"] for row in gusts if abs(tops[row["episode"]] - int(row["step"])) <= 3}
    assert len(hits) > 0.7 * len({row["episode"] for row in gusts})
    assert len(rows_of(tmp_path / "new.csv")) == len(rows_of(tmp_path / "runs/run0_state.csv"))


@pytest.fixture
def trainings(monkeypatch):
    """For each fold's model, the numbers of the episodes that it trained on."""
    seen, train = [], stepwise.fit_parts

    def spy(parts, lessons):
        train(parts, lessons)
        seen.extend([int(n[1:]) for n in np.array(x.episodes.names)[x.trains]] for x in lessons)

    monkeypatch.setattr(stepwise, "fit_parts", spy)
    return seen


def test_an_episode_is_scored_only_by_models_that_never_saw_its_group(trainings, tmp_path):
    episodes = vectors(30, returns=True)
    episodes[0] = replace(episodes[0], outcome=None)
    found = dsi.explain(episodes, group="day", folds=3, settings=BRIEF, output=tmp_path)
    model = dsi.load_model(tmp_path / "model.safetensors")
    assert len(trainings) == len(model.members) == 6
    days = [{number % 5 for number in numbers} for numbers in trainings]
    for number, episode in enumerate(episodes):
        held_out = [
            m for m, seen in zip(model.members, days, strict=True) if number % 5 not in seen
        ]
        assert len(held_out) == 2
        expected = Ensemble(held_out, 0) if number else model
        np.testing.assert_allclose(
            found.scores[episode.name].score, expected.score(episode.observations).score, 1e-5
        )
    warnings = json.loads((tmp_path / "checks.json").read_text())["warnings"]
    assert "have no outcome: e0" in warnings[0]


def test_an_interrupted_run_goes_on_and_keeps_the_earlier_result(trainings, tmp_path, monkeypatch):
    explain = partial(dsi.explain, vectors(12), folds=3, settings=BRIEF, output=tmp_path)
    explain()
    whole, train = (tmp_path / "scores.csv").read_text(), stepwise.fit_parts

    def interrupt_the_second_seed(*arguments):
        if len(trainings) == 6 + 3:
            raise KeyboardInterrupt
        return train(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(stepwise, "fit_parts", interrupt_the_second_seed)
        with pytest.raises(KeyboardInterrupt):
            explain()
    assert (tmp_path / "scores.csv").read_text() == whole
    explain()
    assert len(trainings) == 6 + 3 + 3
    assert (tmp_path / "scores.csv").read_text() == whole


def test_a_group_of_one_episode_is_a_fold_like_any_other():
    episodes = [replace(e, tags={"day": str(min(n, 1))}) for n, e in enumerate(vectors(12))]
    found = dsi.explain(episodes, group="day", settings=BRIEF)
    assert found.folds["e0"][0] != found.folds["e1"][0] == found.folds["e2"][0]
    assert all(np.isfinite(each.score).all() for each in found.scores.values())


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
        ([False] * 8, {}, "only one outcome"),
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
