"""One entry of `tasks` through the workflow, and the plans of the rest. The path has a space."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from hashlib import sha256

import pandas as pd
import pytest
import torch
from checkouts import THE_LINE, configure, copy_checkout, planned, snakemake, succeeded
from programs import ROOT, run

import dsi
from dsi.episodes.scores import read_scores

BRIDGE = {"env": "own_code:Bridge", "policy": "own_code:hasty", "weights": ["weights"]}
BRIDGE |= {"episodes": {"validation": 40, "test": 40}, "lookaheads": ["dsi"]}
METHODS = {"dsi", "dsi-causal", "forecast"}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = copy_checkout(tmp_path_factory.mktemp("few"))
    shutil.copy(ROOT / "tests/own_code.py", checkout)
    (checkout / "weights").write_text("of the policy")
    configure(checkout, tasks={"my-bridge": BRIDGE})
    result = snakemake(checkout, "--verbose", "--cores", 1, "--resources", "gpu=1", "my-bridge")
    (checkout / "output.txt").write_text(succeeded(result))
    return checkout


def test_an_entry_is_attacked_and_retrained_and_shown_in_every_format(checkout):
    results = checkout / "results/test"
    attack = pd.read_csv(results / "tables/table_my-bridge_attack.csv").query("metric == 'change'")
    changes = attack.set_index("Method")["mean"]
    assert set(changes.index) > METHODS
    # Only the middle step matters.
    assert changes["Best fixed window"] < changes["First steps"] == 0
    assert "Adaptive: dsi" in (results / "tables/table_my-bridge.md").read_text()
    assert r"\begin{tabular}" in (results / "tables/table_my-bridge.tex").read_text()
    assert (results / "figures/figure_my-bridge.png").read_bytes().startswith(b"\x89PNG")
    assert (results / "figures/figure_my-bridge.pdf").read_bytes().startswith(b"%PDF")


def test_each_run_gets_its_own_models_scores_and_accuracy(checkout):
    results = checkout / "results/test"
    with dsi.EpisodeStore(results / "episodes/my-bridge/seed0/test.h5") as episodes:
        for method in METHODS:
            own = f"my-bridge/seed0/{method}/default"
            written = read_scores(results / f"scores/{own}/test.csv", episodes)[0]
            model = dsi.load_model(results / f"models/{own}.safetensors")
            assert written == pytest.approx(model.score(episodes.observations(0)).score, abs=1e-6)
            assert pd.read_csv(results / f"metrics/{own}/accuracy.csv")["method"].item() == method


def test_the_manual_shows_the_graph_of_all_rules(checkout):
    def edges(graph):
        names = dict(re.findall(r"(\w+)\[(\w+)\]", graph))
        pairs = re.findall(r"(\w+) --> (.+)", graph)
        return {(names.get(a, a), names.get(b, b)) for a, ends in pairs for b in ends.split(" & ")}

    printed = succeeded(snakemake(checkout, "all", "--rulegraph", "mermaid-js"))
    shown = re.search(r"(?s)```mermaid(.*?)```", (ROOT / "docs/pipeline.md").read_text())[1]
    assert edges(shown) == edges(printed)


def test_all_has_a_complete_plan_and_says_what_it_leaves_out(checkout):
    output = succeeded(snakemake(checkout, "--dry-run", *THE_LINE.split()))
    for name in ("table3", "table_transfer", "table_seaquest", "table_leaderboard"):
        assert f"tables/{name}.csv" in output
    assert re.search("Table 5 was left out.*mujoco_assets", output)


def test_a_table_builds_only_what_it_needs(checkout):
    jobs = planned(checkout, "table3")
    assert {job["task"] for job in jobs if "task" in job} == {"gridworld-s"}
    trained = {job["variant"] for job in jobs if job["rule"] == "train_detector"}
    assert "3dcnn" in trained
    assert not [each for each in trained if "weight" in each]  # Table 4's


def test_the_larger_presets_rules_are_planned_with_what_steers_them(checkout):
    targets = "table_minigrid", "table_epochs", "table_attack"
    jobs = planned(checkout, *targets, "--config", "preset=standard")
    retrained = {(job["rule"], job["method"]) for job in jobs if job["rule"].startswith("retrain")}
    assert retrained >= {
        *(("retrain_baseline", each) for each in ("n-step", "truth")),
        *(("retrain_dqn", each) for each in ("random", "dsi-causal", "forecast")),
        ("retrain_shaped", "shaping"),
    }
    assert "follow_epochs" in {job["rule"] for job in jobs}
    # The kinds of saliency are attacked apart, but share one model.
    assert "saliency-integrated" in methods(jobs, "attack") - methods(jobs, "train_detector")
    assert "saliency" in methods(jobs, "train_detector")


@pytest.mark.slow
def test_the_paper_preset_trains_its_own_policies(checkout):
    jobs = planned(checkout, "all", "--config", "preset=paper")
    assert sorted(int(job["seed"]) for job in jobs if job["rule"] == "train_a3c") == [*range(12)]
    assert {job["game"] for job in jobs if job["rule"] == "train_dqn"} >= {"seaquest", "doorkey"}


@contextmanager
def edited(checkout, files, pattern, replacement):
    """Afterwards each file is as it was, and as old."""
    before = {path: (path.read_text(), path.stat()) for path in checkout.glob(files)}
    after = {path: re.sub(pattern, replacement, text) for path, (text, _) in before.items()}
    changed = [path for path in before if after[path] != before[path][0]]
    assert changed
    for path in changed:
        path.write_text(after[path])
    try:
        yield
    finally:
        for path in changed:
            text, facts = before[path]
            path.write_text(text)
            os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def with_an_edited_class(checkout, file, name):
    return edited(checkout, f"src/dsi/{file}", rf"(?m)^class {name}\b.*:\n", r"\g<0>    new = 1\n")


def methods(jobs, rule=None):
    return {job["method"] for job in jobs if "method" in job and rule in (None, job["rule"])}


def test_new_wording_comments_and_plumbing_rerun_nothing(checkout):
    message = r'(raise \w+|log\.\w+)\(\s*f?"'
    with (
        edited(checkout, "src/dsi/**/*.py", message, r"\g<0>Reworded. "),
        edited(checkout, "src/dsi/**/*.py", r'(?m)^ *"""(?=[A-Z])', r"\g<0>Reworded. "),
        edited(checkout, "src/dsi/detectors/methods/*.py", r"\Z", "# A comment.\n"),
        with_an_edited_class(checkout, "errors.py", "DsiError"),
        with_an_edited_class(checkout, "episodes/store.py", "EpisodeStore"),
    ):
        assert planned(checkout, "my-bridge") == []


def test_an_edited_method_reruns_its_own_jobs_and_no_other_methods(checkout):
    with with_an_edited_class(checkout, "detectors/methods/dsi_causal.py", "DsiCausal"):
        jobs = planned(checkout, "my-bridge")
    assert methods(jobs) == {"dsi-causal"}
    assert {job["rule"] for job in jobs} == {
        "train_detector",
        "score",
        "attack",
        "measure_margin",
        "table",
        "my-bridge",
    }


def test_an_edited_training_loop_retrains_the_methods_but_collects_nothing(checkout):
    with with_an_edited_class(checkout, "detectors/learned.py", "Training"):
        jobs = planned(checkout, "my-bridge")
    assert methods(jobs, "train_detector") >= {"dsi", "dsi-causal"}
    assert not {"collect_episodes", "score_by_window"} & {job["rule"] for job in jobs}


def test_an_edited_network_retrains_only_the_methods_that_use_it(checkout):
    with with_an_edited_class(checkout, "detectors/networks/small.py", "SmallEncoder"):
        retrained = methods(planned(checkout, "my-bridge"), "train_detector")
    assert "dsi-causal" in retrained
    assert "dsi" not in retrained


def test_a_setting_a_script_and_an_agent_each_rerun_what_depends_on_them(checkout):
    with (
        edited(checkout, "config.yaml", r"\Z", "dsi_causal: {epochs: 2}\n"),
        edited(checkout, "workflow/scripts/score_by_window.py", r"\Z", "\n"),
        with_an_edited_class(checkout, "pipeline/agents/dqn.py", "AdaptiveDQN"),
    ):
        jobs = planned(checkout, "my-bridge")
    assert methods(jobs, "train_detector") == {"dsi-causal"}
    assert methods(jobs, "attack") == {"dsi-causal", "fixed-window"}
    assert methods(jobs, "retrain_dqn") == {"dsi"}


def test_an_edit_to_your_own_environment_collects_anew(checkout):
    with edited(checkout, "own_code.py", "6, 12", "6, 13"):
        assert "collect_episodes" in {job["rule"] for job in planned(checkout, "my-bridge")}


def test_the_scheduler_wakes_only_when_a_job_ends(checkout):
    output = (checkout / "output.txt").read_text()
    assert 0 < output.count("Ready jobs:") <= output.count("Finished jobid")


def test_a_mistyped_key_stops_the_run_with_a_short_message(checkout):
    result = snakemake(checkout, "--cores", 1, "--config", "sedes=2")
    assert result.returncode != 0
    assert "unknown key 'sedes'" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_failed_job_shows_its_cause_and_keeps_its_log(checkout):
    entry = "tasks={mine: {env: 'own_code:Bridge', policy: 'own_code:Bridge', retraining: false}}"
    episodes = "results/test/episodes/mine/seed0/test.h5"
    result = snakemake(checkout, episodes, "--cores", 1, "--config", entry)
    log = (checkout / "results/test/logs/mine/seed0/collect-test.log").read_text()
    assert result.returncode != 0
    assert all("a policy is a function" in each for each in (result.stderr, log))


def test_a_table_is_traced_to_its_commit_settings_seeds_versions_and_hardware(checkout):
    file = checkout / "results/test/provenance/table_my-bridge_attack.json"
    trace = json.loads(file.read_text())
    assert trace["commits"] == [run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()]
    assert trace["seeds"] == [0]
    assert {f"torch {torch.__version__}", f"pandas {pd.__version__}"} < set(trace["libraries"])
    assert trace["hardware"][0]["cpu"]
    assert trace["given_files"] == {"weights": sha256(b"of the policy").hexdigest()}
    jobs = {(job["job"], job["options"].get("method")): job for job in trace["jobs"]}
    assert {("collect_episodes", None), ("score", "dsi"), ("table", None)} < set(jobs)
    assert ("retrain_dqn", "dsi") not in jobs
    assert jobs["attack", "dsi"]["visible_gpus"] == ""
    fit = jobs["train_detector", "dsi"]
    assert (fit["options"]["settings"]["width"], fit["threads"]) == (0.0625, "1")


def test_an_experiment_is_published_from_one_clean_commit_with_its_numbers_and_run(checkout):
    chosen = "--config", "reference=[table_my-bridge_attack, figure_my-bridge, table3]"
    succeeded(snakemake(checkout, "publish-my-bridge", "--cores", 1, *chosen))
    folder = checkout / "results/reference/my-bridge"
    numbers = pd.read_csv(folder / "metrics.csv").set_index(["method", "metric"])["value"]
    table = pd.read_csv(
        folder / "tables/table_my-bridge_attack.csv", index_col=["Method", "metric"]
    )
    shown = table.loc[("Best fixed window", "change"), "mean"]
    assert numbers["fixed-window", "change_5"] == pytest.approx(shown)
    commit = run("git", "rev-parse", "HEAD", cwd=checkout).stdout.strip()
    assert json.loads(record := (folder / "run.json").read_text())["commit"] == commit
    report = (folder.parent / "report.html").read_text()
    assert 'id="figure_my-bridge"' in report
    assert "Not published: gridworld" in report

    for other in (f"{commit}-dirty", "a1b2"):
        with edited(checkout, "results/test/provenance/figure_my-bridge.json", commit, other):
            receipt = "results/test/published/my-bridge.json"
            refused = snakemake(checkout, receipt, "--force", "--cores", 1, *chosen)
        assert "only from one clean commit" in refused.stderr
        assert (folder / "run.json").read_text() == record


@pytest.mark.slow
def test_snakemakes_own_report_has_the_tables_and_figures(checkout):
    succeeded(snakemake(checkout, "my-bridge", "--report", "own.html"))
    report = (checkout / "own.html").read_text()
    assert all(name in report for name in ("table_my-bridge.csv", "figure_my-bridge.png"))


def test_a_retry_asks_for_more_up_to_the_limit_and_without_gpus_for_none_of_theirs(checkout):
    model = "results/test/models/my-bridge/seed0/dsi/default.safetensors"
    site = "slurm={max_runtime: 25, partition: plain, gpu_partition: other, gpu_type: a100}"
    retry = "--dry-run", "--force", "--attempt", 3, "--resources", "gpu=0", "--config", site
    requested = re.search(r"resources: (.*)", succeeded(snakemake(checkout, model, *retry)))[1]
    assert {"gpu=0", "mem_mb=6000", "runtime=25", "slurm_partition=plain"} < {
        *requested.split(", ")
    }
    assert "gpu_model" not in requested
