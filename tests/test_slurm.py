"""The GridWorld experiments through the SLURM profile, on a real one-node SLURM."""

import json
import re
import shutil
from itertools import combinations

import pytest
from checkouts import copy_checkout, snakemake, succeeded
from programs import ROOT, run

pytestmark = pytest.mark.slurm

NAMESPACES = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
SITE = "slurm={partition: plain, gpu_partition: accelerated, gpu_type: standin}"
# This SLURM has no accounting database.
PROFILE = (
    "--profile workflow/profiles/slurm --slurm-status-command squeue --slurm-no-account"
    " --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2"
)


def beside_slurm(folder):
    return *NAMESPACES, "sh", ROOT / "tests/slurm_node.sh", folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The checkout after its run, and SLURM's description of each job by its id."""
    for program in ("unshare", "ip", "munged", "slurmctld", "slurmd", "sbatch"):
        if not shutil.which(program):
            pytest.skip(f"SLURM cannot start: {program} is not installed")
    if (trial := run(*beside_slurm(tmp_path_factory.mktemp("trial")), "true")).returncode:
        pytest.skip(f"SLURM cannot start: {trial.stderr.strip()[-300:]}")
    checkout = copy_checkout(tmp_path_factory.mktemp("cluster"))
    node = tmp_path_factory.mktemp("node")
    arguments = "gridworld", *PROFILE.split(), "--config", SITE
    succeeded(snakemake(checkout, *arguments, within=("timeout", 1200, *beside_slurm(node))))
    lines = (node / "jobs.txt").read_text().splitlines()
    jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    return checkout, {job["JobId"]: job for job in jobs}


@pytest.fixture(scope="module")
def records(cluster):
    """One for each job, which leaves it beside each of its outputs."""
    files = (cluster[0] / "results/test").rglob(".provenance/*.json")
    return [json.loads(text) for text in {file.read_text() for file in files}]


def test_training_asks_for_a_gpu_collection_does_not_and_tables_stay_local(cluster, records):
    def requests(name):
        ids = {each["slurm_job"] for each in records if each["job"] == name} - {None}
        keys = "Partition", "TresPerJob", "MinMemoryNode", "TimeLimit"
        return {tuple(cluster[1][each].get(key) for key in keys) for each in ids}

    ((partition, gpus, *size),) = requests("detect.fit")
    assert (partition, size) == ("accelerated", ["2000M", "00:10:00"])
    assert gpus.endswith("gpu:standin:1")
    assert requests("collect.episodes") == {("plain", None, "1500M", "00:10:00")}
    assert requests("draw.table") == requests("measure.strict_f1") == set()
    assert {job["JobState"] for job in cluster[1].values()} == {"COMPLETED"}


def test_concurrent_jobs_get_different_devices(records):
    fits = [each for each in records if each["job"] == "detect.fit" and each["slurm_job"]]
    assert {each["visible_gpus"] for each in fits} == {"0", "1", "2", "3"}
    concurrent = [
        (one["visible_gpus"], other["visible_gpus"])
        for one, other in combinations(fits, 2)
        if one["started"] < other["finished"] and other["started"] < one["finished"]
    ]
    assert concurrent
    assert all(one != other for one, other in concurrent)


def test_the_tables_equal_the_local_runs(cluster, gridworld_checkout):
    tables = sorted((cluster[0] / "results/test/tables").glob("*.csv"))
    assert len(tables) == 4
    for table in tables:
        local = gridworld_checkout / "results/test/tables" / table.name
        assert table.read_text() == local.read_text()
