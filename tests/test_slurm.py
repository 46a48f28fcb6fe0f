"""Jobs through the SLURM profile, on a real one-node SLURM."""

import json
import re
import shutil
from itertools import combinations

import pytest
from checkouts import copy_checkout, snakemake, succeeded
from programs import ROOT, run

NAMESPACES = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
SITE = "slurm={partition: plain, gpu_partition: accelerated, gpu_type: stand-in}"
MODEL = "results/test/models/gridworld-m/seed0/dsi/{}.safetensors"
ONE_METHOD, SHIPPED = "detectors=[dsi]", "pong={policies: {demonstration: null}}"
# This SLURM has no accounting database.
PROFILE = (
    "--profile workflow/profiles/slurm --slurm-status-command squeue --slurm-no-account"
    " --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 1"
)


def beside_slurm(folder):
    return *NAMESPACES, "sh", ROOT / "tests/slurm_node.sh", folder


@pytest.fixture(scope="module")
def submit(tmp_path_factory):
    """Runs the workflow in a new checkout, and gives that and each job's record."""
    for program in ("unshare", "ip", "munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program):
            pytest.skip(f"SLURM cannot start: {program} is not installed")
    if (trial := run(*beside_slurm(tmp_path_factory.mktemp("trial")), "true")).returncode:
        pytest.skip(f"SLURM cannot start: {trial.stderr.strip()[-300:]}")

    def run_workflow(*targets):
        checkout = copy_checkout(tmp_path_factory.mktemp("cluster"))
        # As if a DQN had been trained, so that one table needs no other job.
        learned = checkout / "results/test/policies/seaquest/learning.csv"
        learned.parent.mkdir(parents=True)
        learned.write_text("seed,metric,value,low,high\n0,final_score,2,1,3\n")
        node = tmp_path_factory.mktemp("node")
        arguments = *targets, *PROFILE.split(), "--config", SITE, ONE_METHOD, SHIPPED
        succeeded(snakemake(checkout, *arguments, within=("timeout", 1200, *beside_slurm(node))))
        lines = (node / "jobs.txt").read_text().splitlines()
        jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
        assert {job["JobState"] for job in jobs} == {"COMPLETED"}
        by_id = {job["JobId"]: job for job in jobs}
        files = (checkout / "results/test").rglob(".provenance/*.json")
        records = map(json.loads, {file.read_text() for file in files})  # one beside each output
        return checkout, [each | {"slurm": by_id.get(each["slurm_job"])} for each in records]

    return run_workflow


def requests(records, name):
    """What the jobs of a rule asked for. None stands for a job that was not submitted."""
    keys = "Partition", "TresPerJob", "MinMemoryNode", "TimeLimit"
    jobs = (each["slurm"] for each in records if each["job"] == name)
    return {job and tuple(map(job.get, keys)) for job in jobs}


@pytest.mark.slurm
def test_training_gets_a_gpu_collection_none_and_small_jobs_stay_on_the_login_node(submit):
    metrics = "results/test/metrics/gridworld-m/seed0/random/default/detour-auc.csv"
    _, records = submit(MODEL.format("default"), metrics, "figure_a3c", "table_seaquest_source")
    ((partition, gpus, *size),) = requests(records, "train_detector")
    assert (partition, size) == ("accelerated", ["2000M", "00:10:00"])
    assert gpus.endswith("gpu:stand-in:1")
    assert requests(records, "collect_episodes") == {("plain", None, "1500M", "00:10:00")}
    for rule in ("score_blind", "measure_blind", "figure", "table"):
        assert requests(records, rule) == {None}


@pytest.fixture(scope="module")
def detour(submit):
    """A table, and three more trainings that can run beside its own."""
    return submit("table_detour", *map(MODEL.format, ["3dcnn", "3dcnn-importance", "episode-l1"]))


@pytest.mark.slow
@pytest.mark.slurm
def test_concurrent_jobs_get_different_devices(detour):
    fits = [each for each in detour[1] if each["job"] == "train_detector"]
    assert {each["visible_gpus"] for each in fits} <= {"0", "1", "2", "3"}
    concurrent = [
        (one["visible_gpus"], other["visible_gpus"])
        for one, other in combinations(fits, 2)
        if one["started"] < other["finished"] and other["started"] < one["finished"]
    ]
    assert concurrent
    assert all(one != other for one, other in concurrent)


@pytest.mark.slow
@pytest.mark.slurm
def test_a_table_is_made_on_the_login_node_and_equals_a_local_runs(detour):
    checkout, records = detour
    assert requests(records, "table") == {None}
    here = "--cores", 1, "--config", ONE_METHOD, SHIPPED, "results=local"
    succeeded(snakemake(checkout, "table_detour", *here))
    table = "test/tables/table_detour.csv"
    assert (checkout / "results" / table).read_text() == (checkout / "local" / table).read_text()
