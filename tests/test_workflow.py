"""The whole workflow, in a copy of the checkout whose path has a space."""

import json
import re
import shutil
from contextlib import contextmanager
from hashlib import sha256
from itertools import product

import pandas as pd
import pytest
import torch
from checkouts import planned, snakemake, succeeded
from programs import run

import dsi
from dsi.episodes.scores import read_scores
from dsi.experiments.sections import ALL_PEERS

THE_LINE = "--cores 4 --resources gpu=4 all"


@pytest.fixture(scope="module")
def checkout(gridworld_checkout):
    output = succeeded(snakemake(gridworld_checkout, *THE_LINE.split()))
    (gridworld_checkout / "output.txt").write_text(output)
    return gridworld_checkout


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
    table = pd.read_csv(tables / "table_seaquest_n.csv").set_index(["Lookahead", "metric"])["mean"]
    for shares in (table["Adaptive: dsi"], table["Adaptive: forecast"]):
        assert shares[["n1", "n2", "n3", "n4", "n5"]].sum() == pytest.approx(100)
        assert 1 < shares["mean_n"] < 5
    assert "too small to rank anything" in (tables / "table_seaquest.md").read_text()


def test_the_default_detector_has_a_row_wherever_the_papers_has(checkout):
    tables = [each.read_text() for each in (checkout / "results/test/tables").glob("*.md")]
    with_dsi = [each for each in tables if re.search(r"\| (Adaptive: )?dsi\b", each)]
    assert len(with_dsi) >= 9
    assert all(re.search(r"\| (Adaptive: )?forecast\b", each) for each in with_dsi)


def test_the_leaderboard_has_the_blind_baselines_and_the_training_time(checkout):
    table = pd.read_csv(checkout / "results/test/tables/table_leaderboard.csv")
    results = table[table["metric"] == "result"]
    for _, rows in results.groupby(["Task", "Measure"]):
        assert {"forecast", "Random steps", "Last steps", "Frame difference"} < set(rows["Method"])
        assert rows["mean"].is_monotonic_decreasing
    assert set(table.loc[table["metric"] == "training_seconds", "Method"]) == {"forecast"}
    assert {"One cause, vectors", "Pong"} <= set(results["Task"])


def test_an_ablation_of_the_scoring_reuses_the_model(checkout):
    folder = checkout / "results/test"
    models = folder.glob("models/planted-single-vectors/seed0/forecast/*.safetensors")
    assert {each.stem for each in models} == {
        "default",
        "recurrent",
        "no-standardising",
        "no-noise",
        "no-side-task",
    }
    scores = folder / "scores/planted-single-vectors/seed0/forecast"
    whole, ablated = (pd.read_csv(scores / each / "test.csv") for each in ("default", "no-lead"))
    assert whole["prediction"].equals(ablated["prediction"])
    assert (ablated["score"] <= whole["score"]).all()
    assert ablated["score"].mean() < whole["score"].mean()


def test_the_paper_preset_has_a_complete_plan(checkout):
    jobs = planned(checkout, "all", "--config", "preset=paper")
    assert sum(rule.startswith("train_pong") for rule in jobs) == 12
    assert jobs["retrain_seaquest"] == 5 * 9


def test_a_second_run_does_nothing(checkout):
    assert "Nothing to be done" in snakemake(checkout, *THE_LINE.split()).stderr


def test_a_table_builds_only_what_it_needs(checkout):
    assert planned(checkout, "table3", "--forceall") == {
        **{"collect": 2, "fit": 8, "measure_predictor": 8, "measure": 1},
        **{"table": 1, "table3": 1},
    }


def test_a_changed_setting_reruns_only_what_depends_on_it(checkout):
    with appended(checkout / "config.yaml", "gridworld: {epochs_3dcnn: 2}\n"):
        jobs = planned(checkout, "all")
    assert jobs["fit"] == 4
    assert not {"collect", "blind_scores", "attack"} & set(jobs)


def test_an_edited_module_reruns_only_what_imports_it(checkout):
    module = checkout / "src/dsi/evaluation/ranking.py"
    with appended(module, '# a comment\n"""A docstring."""\n'):
        assert planned(checkout, "all") == {}
    with appended(module, "CHANGED = True\n"):
        assert planned(checkout, "all") == {"measure": 8, "table": 1, "report": 1, "all": 1}


def test_a_mistyped_key_stops_the_run_with_a_short_message(checkout):
    result = snakemake(checkout, "--cores", 1, "--config", "sedes=2")
    assert result.returncode != 0
    assert "unknown key 'sedes'; allowed:" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_table_is_traced_to_its_commit_settings_seeds_versions_and_hardware(checkout):
    trace = json.loads((checkout / "results/test/provenance/table_attack.json").read_text())
    assert trace["commits"] == [run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()]
    assert trace["seeds"] == [0]
    assert {f"torch {torch.__version__}", f"pandas {pd.__version__}"} < set(trace["libraries"])
    assert trace["hardware"][0]["cpu"]
    policy = "workflow/resources/pong/seed0.safetensors"
    assert trace["given_files"] == {policy: sha256((checkout / policy).read_bytes()).hexdigest()}
    jobs = {job["job"]: job for job in trace["jobs"]}
    assert {"collect.episodes", "detect.fit", "detect.score", "draw.table"} < set(jobs)
    assert "gridworld" not in json.dumps(trace["jobs"])
    assert jobs["replay.attack"]["visible_gpus"] == ""
    (fit,) = (job for job in trace["jobs"] if job["options"].get("method") == "dsi")
    assert (fit["options"]["settings"]["shrink"], fit["threads"]) == (3, "1")


def test_the_reference_has_the_chosen_exhibits_with_their_numbers_and_their_run(checkout):
    chosen = "reference=[table_f1, figure1]"
    succeeded(snakemake(checkout, "reference", "--cores", 2, "--config", chosen))
    folder = checkout / "results/reference"
    numbers = pd.read_csv(folder / "metrics.csv").set_index(["method", "variant", "metric"])
    table = pd.read_csv(folder / "tables/table_f1.csv").set_index(["Method", "metric"])
    shown = table.loc[("dsi-stable", "strict_f1"), "mean"]
    assert numbers.loc[("dsi-stable", "default", "strict_f1"), "value"] == pytest.approx(shown)
    assert (folder / "figures/figure1.png").is_file()
    commit = run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()
    assert json.loads((folder / "run.json").read_text())["commits"] == [commit]
    assert "Not part of this run: table3," in (folder / "report.html").read_text()
    # As on a fresh clone: the published files are there, and nothing that lies behind them.
    shutil.copytree(folder, checkout / "cloned/reference")
    jobs = planned(checkout, "reference", "--config", chosen, "results=cloned")
    assert {"fit", "reference_numbers", "reference_report"} < set(jobs)


def test_the_scheduler_wakes_only_when_a_job_ends(checkout):
    folder = "elsewhere/test/episodes/gridworld-s/seed0"
    files = [f"{folder}/{split}.h5" for split in ("train", "validation", "test")]
    options = "--verbose", "--cores", 1, "--config", "results=elsewhere"
    assert succeeded(snakemake(checkout, *files, *options)).count("Ready jobs:") == len(files)


def test_snakemakes_own_report_has_the_exhibits(checkout):
    succeeded(snakemake(checkout, "gridworld", "--report", "own.html"))
    report = (checkout / "own.html").read_text()
    assert all(name in report for name in ("table3.csv", "table3.json", "figure2.png"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_log_says_that_a_training_ran_on_the_cpu_and_kept_to_its_threads(checkout):
    log = (checkout / "results/test/logs/gridworld-s/seed0/dsi/default/fit.log").read_text()
    assert "no GPU found: running on the CPU with 1 thread(s)" in log


def test_a_retry_asks_for_more_up_to_the_clusters_limit(checkout):
    model = "results/test/models/gridworld-s/seed0/dsi/default.safetensors"
    retry = "--dry-run", "--force", "--attempt", 3, "--config", "slurm={max_runtime: 25}"
    requested = re.search(r"resources: (.*)", succeeded(snakemake(checkout, model, *retry)))[1]
    assert {"gpu=1", "mem_mb=6000", "runtime=25"} < set(requested.split(", "))


def test_without_the_mujoco_files_all_says_how_to_add_table5(checkout):
    for file in ("output.txt", "results/test/report.html"):
        assert re.search("Table 5 was left out.*mujoco_assets", (checkout / file).read_text())


def test_with_the_mujoco_files_all_includes_table5(checkout, mujoco_clone, tmp_path):
    # Another folder, whose path has a space, so that the other tests still lack the files.
    elsewhere = "--config", f"results={tmp_path / 'my results'}"
    source = f"mujoco={json.dumps({'source': str(mujoco_clone)})}"
    succeeded(snakemake(checkout, "mujoco_assets", "--cores", 1, *elsewhere, source))
    jobs = planned(checkout, "all", *elsewhere)
    assert jobs["window"] > planned(checkout, "all", "--forceall")["window"]
    assert "mujoco_assets" not in jobs
    succeeded(snakemake(checkout, "table5", "--cores", 2, *elsewhere))
    table = pd.read_csv(tmp_path / "my results/test/tables/table5.csv").dropna(subset="paper")
    assert table["paper"].tolist() == [-45.10, -32.53, -48.03, -21.80]


def test_the_peers_join_the_pong_and_gridworld_tables_from_standard_up(checkout):
    plan = "table_f1", "table_attack", "--dry-run", "--config", "preset=standard"
    output = succeeded(snakemake(checkout, *plan))
    for task, peer in product(("gridworld-s", "pong-s"), ALL_PEERS):
        assert f"metrics/{task}/seed0/{peer}/default/" in output
