"""The GridWorld experiments through the SLURM profile, on a real one-node SLURM."""

import json
import re
import shutil
from itertools import combinations

import pytest
from checkouts import copy_checkout, snakemake, succeeded
from programs import ROOT, run

NAMESPACES = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
SITE = "slurm={partition: plain, gpu_partition: accelerated, gpu_type: stand-in}"
MODEL = "results/test/models/gridworld-s/seed0/dsi/default.safetensors"
# This SLURM has no accounting database.
PROFILE = (
    "--profile workflow/profiles/slurm --slurm-status-command squeue --slurm-no-account"
    " --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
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

    def run_workflow(target):
        checkout = copy_checkout(tmp_path_factory.mktemp("cluster"))
        node = tmp_path_factory.mktemp("node")
        arguments = target, *PROFILE.split(), "--config", SITE
        succeeded(snakemake(checkout, *arguments, within=("timeout", 1200, *beside_slurm(node))))
        lines = (node / "jobs.txt").read_text().splitlines()
        jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
        assert {job["JobState"] for job in jobs} == {"COMPLETED"}
        by_id = {job["JobId"]: job for job in jobs}
        files = (checkout / "results/test").rglob(".provenance/*.json")
        records = map(json.loads, {file.read_text() for file in files})  # one beside each output
        return checkout, [each | {"slurm": by_id.get(each["slurm_job"])} for each in records]

    return run_workflow


@pytest.fixture(scope="module")
def gridworld(submit):
    return submit("gridworld")


def requests(records, name):
    keys = "Partition", "TresPerJob", "MinMemoryNode", "TimeLimit"
    jobs = (each["slurm"] for each in records if each["job"] == name)
    return {job and tuple(map(job.get, keys)) for job in jobs}


@pytest.mark.slurm
def test_training_asks_for_a_gpu_and_collection_does_not(submit):
    _, records = submit(MODEL)
    ((partition, gpus, *size),) = requests(records, "detect.fit")
    assert (partition, size) == ("accelerated", ["2000M", "00:10:00"])
    assert gpus.endswith("gpu:stand-in:1")
    assert requests(records, "collect.episodes") == {("plain", None, "1500M", "00:10:00")}


@pytest.mark.slow
@pytest.mark.slurm
def test_concurrent_jobs_get_different_devices(gridworld):
    _, records = gridworld
    fits = [each for each in records if each["job"] == "detect.fit" and each["slurm_job"]]
    assert {each["visible_gpus"] for each in fits} == {"0", "1", "2", "3"}
    concurrent = [
        (one["visible_gpus"], other["visible_gpus"])
        for one, other in combinations(fits, 2)
        if one["started"] < other["finished"] and other["started"] < one["finished"]
    ]
    assert concurrent
    assert all(one != other for one, other in concurrent)


@pytest.mark.slow
@pytest.mark.slurm
def test_the_tables_are_made_locally_and_equal_a_local_runs(gridworld, gridworld_checkout):
    checkout, records = gridworld
    assert requests(records, "draw.table") == {None}
    tables = sorted((checkout / "results/test/tables").glob("*.csv"))
    assert len(tables) == 4
    for table in tables:
        local = gridworld_checkout / "results/test/tables" / table.name
        assert table.read_text() == local.read_text()


def test_without_gpus_no_job_asks_for_their_type_or_partition(tmp_path):
    arguments = MODEL, "--dry-run", "--cores", 1, "--resources", "gpu=0", "--config", SITE
    output = succeeded(snakemake(copy_checkout(tmp_path), *arguments))
    assert "rule fit" in output
    assert set(re.findall(r"(?:slurm_partition|gpu_model|\bgpu)=([\w-]+)", output)) == {
        "plain",
        "0",
    }
