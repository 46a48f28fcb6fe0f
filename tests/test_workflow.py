"""A few tables through the workflow, and the plans of the rest. The path has a space."""

import json
import re
import shutil
from contextlib import contextmanager
from hashlib import sha256
from itertools import product

import pandas as pd
import pytest
import torch
import yaml
from checkouts import THE_LINE, copy_checkout, planned, snakemake, succeeded
from programs import ROOT, run

import dsi
from dsi.episodes.scores import read_scores
from dsi.pipeline.evaluation.metrics import read_metrics
from dsi.pipeline.experiments.sections import ALL_PEERS

BUILT = "table_f1", "figure1", "my-bridge"
BRIDGE = {"env": "own_code:Bridge", "policy": "own_code:hasty", "weights": ["weights"]}
BRIDGE["episodes"] = {"validation": 40, "test": 40}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = copy_checkout(tmp_path_factory.mktemp("few"))
    shutil.copy(ROOT / "tests/own_code.py", checkout)
    (checkout / "weights").write_text("of the policy")
    with (checkout / "config.yaml").open("a") as config:
        config.write(yaml.safe_dump({"tasks": {"my-bridge": BRIDGE}}))
    succeeded(snakemake(checkout, "--cores", 2, "--resources", "gpu=2", *BUILT))
    return checkout


@contextmanager
def appended(path, text):
    original = path.read_text()
    path.write_text(original + text)
    try:
        yield
    finally:
        path.write_text(original)


def test_an_entry_is_attacked_and_retrained_and_shown_in_every_format(checkout):
    results = checkout / "results/test"
    attack = pd.read_csv(results / "tables/table_my-bridge_attack.csv").query("metric == 'change'")
    changes = attack.set_index("Method")["mean"]
    assert {"forecast", "dsi", "dsi-causal"} < set(changes.index)
    # Only the middle step matters.
    assert changes["Best fixed window"] < changes["First steps"] == 0
    assert "| Adaptive: forecast |" in (results / "tables/table_my-bridge.md").read_text()
    assert r"\begin{tabular}" in (results / "tables/table_my-bridge.tex").read_text()
    assert (results / "figures/figure_my-bridge.png").read_bytes().startswith(b"\x89PNG")
    assert (results / "figures/figure_my-bridge.pdf").read_bytes().startswith(b"%PDF")


def test_all_has_a_complete_plan_and_says_what_it_leaves_out(checkout):
    output = succeeded(snakemake(checkout, "--dry-run", *THE_LINE.split()))
    for name in ("table3", "table_transfer", "table_seaquest", "table_leaderboard"):
        assert f"tables/{name}.csv" in output
    assert re.search("Table 5 was left out.*mujoco_assets", output)


def test_the_f1_table_has_the_blind_baselines_and_tells_a_collapse(checkout):
    table = pd.read_csv(checkout / "results/test/tables/table_f1.csv")
    table = table[table["metric"] == "published_f1_2"].set_index("Method")
    assert {"Random steps", "Frame difference", "Position prior", "dsi-causal"} < set(table.index)
    assert table.loc["dsi", "paper"] == 84.79
    assert table.loc[["All frames", "Random steps"], "collapsed_seeds"].tolist() == [1, 0]
    folder = checkout / "results/test/metrics/gridworld-s/seed0"
    blind, changes = (
        read_metrics(folder / method / "default/strict-f1.csv")
        for method in ("all-frames", "frame-difference")
    )
    assert changes["strict_f1"].value > blind["strict_f1"].value + 15
    assert changes["spread"].value > blind["spread"].value == 0


@pytest.mark.slow
def test_the_paper_preset_has_a_complete_plan(checkout):
    jobs = planned(checkout, "all", "--config", "preset=paper")
    assert sum(rule.startswith("train_pong") for rule in jobs) == 12
    assert jobs["retrain_seaquest"] == 5 * 9


def test_a_table_builds_only_what_it_needs(checkout):
    jobs = planned(checkout, "table3", "--forceall")
    (shared,) = (rule for rule in jobs if rule.startswith("score_gridworld-s"))
    assert jobs == {
        **{"collect": 3, "fit": 11, "measure_predictor": 11, "measure": 5},
        **{"score": 4, "score_and_accuracy": 1, shared: 1},
        **{"table": 1, "table3": 1},
    }


def test_a_shared_job_gives_each_run_its_own_models_scores(checkout):
    results = checkout / "results/test"
    assert list(results.glob("logs/my-bridge/seed0/score_my-bridge_*.log"))
    with dsi.EpisodeStore(results / "episodes/my-bridge/seed0/test.h5") as episodes:
        for method in ("dsi", "dsi-causal", "forecast"):
            own = f"my-bridge/seed0/{method}/default"
            written = read_scores(results / f"scores/{own}/test.csv", episodes)[0]
            model = dsi.load_model(results / f"models/{own}.safetensors")
            assert written == pytest.approx(model.score(episodes.observations(0)).score, abs=1e-6)
            assert pd.read_csv(results / f"metrics/{own}/accuracy.csv")["method"].item() == method


def test_a_changed_setting_reruns_only_what_depends_on_it(checkout):
    with appended(checkout / "config.yaml", "gridworld: {epochs_3dcnn: 2}\n"):
        jobs = planned(checkout, *BUILT)
    assert jobs["fit"] == 1
    assert not {"collect", "blind_scores", "attack_my-bridge_default"} & set(jobs)


def test_an_edited_module_reruns_only_what_imports_it_and_a_comment_nothing(checkout):
    module = checkout / "src/dsi/pipeline/evaluation/window.py"
    with appended(module, '# a comment\n"""A docstring."""\n'):
        assert planned(checkout, *BUILT) == {}
    with appended(module, "CHANGED = True\n"):
        assert planned(checkout, *BUILT) == {
            "window": 1,
            "attack_my-bridge_default": 1,
            "table": 1,
            "my-bridge": 1,
        }


def test_a_mistyped_key_stops_the_run_with_a_short_message(checkout):
    result = snakemake(checkout, "--cores", 1, "--config", "sedes=2")
    assert result.returncode != 0
    assert "unknown key 'sedes'; allowed:" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_table_is_traced_to_its_commit_settings_seeds_versions_and_hardware(checkout):
    trace = json.loads(
        (checkout / "results/test/provenance/table_my-bridge_attack.json").read_text()
    )
    assert trace["commits"] == [run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()]
    assert trace["seeds"] == [0]
    assert {f"torch {torch.__version__}", f"pandas {pd.__version__}"} < set(trace["libraries"])
    assert trace["hardware"][0]["cpu"]
    assert trace["given_files"] == {"weights": sha256(b"of the policy").hexdigest()}
    jobs = {job["job"]: job for job in trace["jobs"]}
    assert {"collect.episodes", "detect.fit", "detect.score_each", "draw.table"} < set(jobs)
    assert "gridworld" not in json.dumps(trace["jobs"])
    assert jobs["replay.attack"]["visible_gpus"] == ""
    fits = (job for job in trace["jobs"] if job["job"] == "detect.fit")
    (fit,) = (job for job in fits if job["options"]["method"] == "dsi")
    assert (fit["options"]["settings"]["width"], fit["threads"]) == (0.0625, "1")


def test_the_reference_has_the_chosen_tables_and_figures_with_their_numbers_and_their_run(checkout):
    chosen = "reference=[table_f1, figure1]"
    succeeded(snakemake(checkout, "reference", "--cores", 2, "--config", chosen))
    folder = checkout / "results/reference"
    numbers = pd.read_csv(folder / "metrics.csv").query("metric == 'strict_f1'")
    table = pd.read_csv(folder / "tables/table_f1.csv").set_index(["Method", "metric"])
    shown = table.loc[("dsi-causal", "strict_f1"), "mean"]
    assert numbers.set_index("method").loc["dsi-causal", "value"] == pytest.approx(shown)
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


def test_snakemakes_own_report_has_the_tables_and_figures(checkout):
    succeeded(snakemake(checkout, *BUILT, "--report", "own.html"))
    report = (checkout / "own.html").read_text()
    assert all(name in report for name in ("table_f1.csv", "table_f1.json", "figure1.png"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_log_says_that_a_training_ran_on_the_cpu_and_kept_to_its_threads(checkout):
    log = (checkout / "results/test/logs/gridworld-s/seed0/dsi/default/fit.log").read_text()
    assert "no GPU found: running on the CPU with 1 thread(s)" in log


def test_a_retry_asks_for_more_up_to_the_clusters_limit(checkout):
    model = "results/test/models/gridworld-s/seed0/dsi/default.safetensors"
    retry = "--dry-run", "--force", "--attempt", 3, "--config", "slurm={max_runtime: 25}"
    requested = re.search(r"resources: (.*)", succeeded(snakemake(checkout, model, *retry)))[1]
    assert {"gpu=1", "mem_mb=6000", "runtime=25"} < set(requested.split(", "))


def test_the_peers_join_the_pong_and_gridworld_tables_from_standard_up(checkout):
    plan = "table_f1", "table_attack", "--dry-run", "--config", "preset=standard"
    output = succeeded(snakemake(checkout, *plan))
    for task, peer in product(("gridworld-s", "pong-s"), ALL_PEERS):
        assert f"metrics/{task}/seed0/{peer}/default/" in output
    assert "models/pong-s/seed0/saliency/" in output
    assert "models/pong-s/seed0/saliency-" not in output


def test_every_kind_of_retraining_is_planned_with_what_steers_it(checkout):
    jobs = planned(checkout, "table_minigrid", "--config", "preset=standard")
    # Each of five datasets has dsi-causal, forecast, the discounted value and random scores.
    assert (jobs["retrain_minigrid"], jobs["fit"], jobs["fit_blind"]) == (100, 15, 5)
    assert not [rule for rule in jobs if rule.startswith("train_")]
