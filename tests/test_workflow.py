"""The whole workflow, in a copy of the checkout whose path has a space."""

import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
from conftest import ROOT, run

import dsi
from dsi.episodes.scores import read_scores

THE_LINE = "--cores 4 --resources gpu=4 all"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("workflow") / "my checkout"
    for folder in ("src", "workflow", "envs"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "Snakefile", copy)
    config = (ROOT / "config.yaml").read_text()
    (copy / "config.yaml").write_text(re.sub(r"(?m)^preset: .*", "preset: test", config))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(copy / "src"))
        result = run("snakemake", *THE_LINE.split(), cwd=copy)
        assert result.returncode == 0, result.stderr[-4000:]
        yield copy


def planned(checkout, *arguments):
    """The number of jobs of each rule that would run."""
    result = run("snakemake", "--dry-run", "--cores", 4, *arguments, cwd=checkout)
    assert result.returncode == 0, result.stderr
    counts = re.findall(r"(?m)^(\w+) +(\d+)$", result.stdout + result.stderr)
    return {rule: int(count) for rule, count in counts if rule != "total"}


@contextmanager
def appended(path, text):
    original = path.read_text()
    path.write_text(original + text)
    try:
        yield
    finally:
        path.write_text(original)


def test_every_exhibit_is_written_in_every_format_and_shown_in_the_report(checkout):
    results = checkout / "results/test"
    report = (results / "report.html").read_text()
    names = re.findall(r'<section id="(\w+)"', report)
    assert {"table_f1", "table3", "table4", "figure1", "table_attack", "figure_a3c"} <= set(names)
    for name in names:
        if name.startswith("table"):
            assert r"\begin{tabular}" in (results / f"tables/{name}.tex").read_text()
            assert "| Seeds |" in (results / f"tables/{name}.md").read_text()
            assert pd.read_csv(results / f"tables/{name}.csv")["mean"].notna().all()
        else:
            assert (results / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
            assert (results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert not re.search(r'(src|href)="(?!data:|#)', report)


def test_the_f1_table_has_the_blind_baselines_and_tells_a_collapse(checkout):
    table = pd.read_csv(checkout / "results/test/tables/table_f1.csv")
    table = table[table["metric"] == "published_f1_2"].set_index("Method")
    assert {"Random scores", "Frame difference", "Position prior", "dsi-stable"} < set(table.index)
    assert table.loc["dsi", "paper"] == 84.79
    assert table.loc[["All frames", "Random scores"], "collapsed_seeds"].tolist() == [1, 0]
    assert (table["mean"] >= table.loc["All frames", "mean"]).all()


def test_a_policy_trained_in_the_run_is_played(checkout):
    table = pd.read_csv(checkout / "results/test/tables/table_policies.csv")
    scores = table[table["metric"] == "game_score"].set_index("Role")["mean"]
    assert scores["demonstration"] < -15 < 0 < scores["main"]


def test_transfer_scores_another_policys_episodes_with_the_training_tasks_model(checkout):
    results = checkout / "results/test"
    with dsi.EpisodeStore(results / "episodes/pong-m/seed0/train.h5") as training:
        assert len(set(training.provenance["policy"])) == 2
        training_seeds = {each.seed for each in training}
    with dsi.EpisodeStore(results / "episodes/pong-other-steps/seed0/test.h5") as attacked:
        assert attacked.provenance["policy"] not in training.provenance["policy"]
        assert not training_seeds & {each.seed for each in attacked}
        scores = results / "scores/pong-other-steps/seed0/dsi/from-pong-m/test.csv"
        written, frames = read_scores(scores, attacked)[0], attacked.observations(0)
    model = dsi.load_model(results / "models/pong-m/seed0/dsi/default.safetensors")
    assert written == pytest.approx(model.score(frames).score, abs=1e-6)


def test_a_fitted_detector_steers_a_retraining_on_seaquest(checkout):
    tables = checkout / "results/test/tables"
    shares = pd.read_csv(tables / "table_seaquest_n.csv").set_index("metric")["mean"]
    assert shares[["n1", "n2", "n3", "n4", "n5"]].sum() == pytest.approx(100)
    assert 1 < shares["mean_n"] < 5
    assert "too small to rank anything" in (tables / "table_seaquest.md").read_text()


def test_the_paper_preset_has_a_complete_plan(checkout):
    jobs = planned(checkout, "all", "--config", "preset=paper")
    assert sum(rule.startswith("train_pong") for rule in jobs) == 12
    assert (jobs["collect_seaquest"], jobs["retrain_seaquest"]) == (100, 5 * 8)


def test_a_second_run_does_nothing(checkout):
    assert "Nothing to be done" in run("snakemake", *THE_LINE.split(), cwd=checkout).stderr


def test_a_table_builds_only_what_it_needs(checkout):
    assert planned(checkout, "table3", "--forceall") == {
        **{"gridworld_collect": 2, "fit": 7, "ablation": 7, "length_accuracy": 1},
        **{"table": 1, "table3": 1},
    }


def test_a_changed_setting_reruns_only_what_depends_on_it(checkout):
    with appended(checkout / "config.yaml", "gridworld: {epochs_3dcnn: 2}\n"):
        jobs = planned(checkout, "all")
    assert jobs["fit"] == 4
    assert not {"gridworld_collect", "detour_auc", "fit_blind"} & set(jobs)


def test_an_edited_module_reruns_only_what_imports_it(checkout):
    module = checkout / "src/dsi/evaluation/ranking.py"
    with appended(module, "# a comment\n"):
        assert planned(checkout, "all") == {}
    with appended(module, "CHANGED = True\n"):
        assert planned(checkout, "all") == {"detour_auc": 7, "table": 1, "report": 1, "all": 1}


def test_a_mistyped_key_stops_the_run_with_a_short_message(checkout):
    result = run("snakemake", "--cores", 1, "--config", "sedes=2", cwd=checkout)
    assert result.returncode != 0
    assert "unknown key 'sedes'; allowed:" in result.stderr
    assert "Traceback" not in result.stderr
