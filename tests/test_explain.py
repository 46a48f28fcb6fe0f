import csv
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from checkouts import copy_checkout, snakemake, succeeded
from easy_problems import planted_episodes

import dsi

BRIEF = {"epochs": 1}


def vectors(count, **options):
    episodes = planted_episodes(count, seed=0, frames=False, **options)
    return [replace(e, name=f"e{n}", tags={"Day": f"d{n % 5}"}) for n, e in enumerate(episodes)]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


class Remembers(dsi.Detector):
    """It scores 1 in an episode that it was trained on, which it knows by its first signal."""

    method, trainings, fails_at = "remembers", 0, None

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.register_buffer("seen", torch.zeros(100))

    @classmethod
    def train_for(cls, data, episodes, settings, seed, resume):
        if cls.trainings == cls.fails_at:
            raise KeyboardInterrupt
        cls.trainings += 1
        model = cls(settings, data, seed)
        model.seen[[int(each.observations[0, 0]) for each in episodes]] = 1
        return model

    def _score(self, observations):
        return dsi.StepScores(np.full(len(observations), float(self.seen[int(observations[0, 0])])))


def numbered(numbers):
    """Noise whose first signal is its number. The odd ones succeed."""
    for place, number in enumerate(numbers):
        signals = np.random.default_rng(number).normal(size=(6, 3))
        signals[:, 0] = number
        yield dsi.Episode(signals, number % 2 == 1, f"e{place}", tags={"Day": f"d{place % 5}"})


remembering = partial(dsi.explain, method="test_explain:Remembers", folds=3)


def test_no_model_scores_an_episode_whose_day_or_copy_it_saw(tmp_path):
    """The episodes 20 to 22 are copies from other days, and the last has no outcome."""
    episodes = list(numbered([*range(20), 1, 6, 2]))
    episodes[-1] = replace(episodes[-1], outcome=None)
    found = remembering(episodes, group="day", output=tmp_path)
    assert not any(each.score.any() for each in found.scores.values())
    assert found.model.score(episodes[0].observations).score[0] == pytest.approx(2 / 3)
    days = [{tuple(found.folds[f"e{n}"]) for n in range(day, 22, 5)} for day in range(5)]
    assert list(map(len, days)) == [1] * 5
    assert days[0] == days[1] != days[2]
    assert found.checks["enough_episodes"].value == 20
    warnings = json.loads((tmp_path / "checks.json").read_text())["warnings"]
    assert "no outcome" in warnings[0]
    assert "copies" in warnings[-1]


def test_copies_of_noise_are_no_evidence():
    rng = np.random.default_rng(1)
    noise, won = list(rng.normal(size=(40, 15, 6))), list(rng.random(40) < 0.5)
    found = dsi.explain(noise * 2, won * 2, folds=2)
    assert found.verdict == "no-evidence"
    assert all(found.folds[str(n)] == found.folds[str(n + 40)] for n in range(40))
    with pytest.raises(dsi.DsiError, match="all episodes have the same observations"):
        dsi.explain(noise[:1] * 40, won)


def test_an_interrupted_run_goes_on_and_keeps_the_earlier_result(tmp_path, monkeypatch):
    explain = partial(remembering, list(numbered(range(12))), output=tmp_path)
    explain()
    whole = (tmp_path / "checks.json").read_text()
    monkeypatch.setattr(Remembers, "trainings", 0)
    monkeypatch.setattr(Remembers, "fails_at", 4)  # in the second seed
    with pytest.raises(KeyboardInterrupt):
        explain()
    assert (tmp_path / "checks.json").read_text() == whole
    Remembers.fails_at = None
    explain()
    assert Remembers.trainings == 4 + 3
    assert (tmp_path / "checks.json").read_text() == whole


def test_only_a_certain_or_named_success_makes_a_moment_help_or_hurt(tmp_path):
    runs = np.random.default_rng(0).normal(0, 0.2, (40, 10, 2))
    runs[::2, 5:, 0] += 3
    explain = partial(dsi.explain, list(runs), ["jammed", "no_fault"] * 20, folds=2)
    unsure = explain(output=tmp_path)
    assert {each.effect for found in unsure.moments.values() for each in found} == {"differs"}
    assert not unsure.alarm
    assert "--success" in str(unsure)
    assert '"bestKind":null' in (tmp_path / "report.html").read_text()
    named = explain(success="no_fault", output=tmp_path)
    assert {named.moments[str(n)][0].effect for n in range(0, 40, 2)} == {"hurt"}
    assert (named.alarm.caught, named.groups[-1].outcome) == (20, "no_fault")
    assert '"bestKind":"no_fault"' in (tmp_path / "report.html").read_text()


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
    assert "explain_dataset" in str(snakemake(checkout, "datasets", "-n"))
