"""Copies of the checkout in which the tests run the workflow."""

import re
import shutil
import sys

from programs import ROOT, run

THE_LINE = "--cores 4 --resources gpu=4 all"


def copy_checkout(parent):
    """With the `test` preset, in a path that has a space, and with its environment inside."""
    copy = parent / "my checkout"
    for folder in ("src", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "Snakefile", copy)
    config = (ROOT / "config.yaml").read_text()
    (copy / "config.yaml").write_text(re.sub(r"(?m)^preset: .*", "preset: test", config))
    author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in (["init"], ["add", "Snakefile"], [*author, "commit", "-m", "test"]):
        run("git", *command, cwd=copy).check_returncode()
    (copy / ".venv").symlink_to(sys.prefix)
    return copy


def snakemake(checkout, *arguments, within=(), **variables):
    """Run it on the copy's own source; `within` is a command that runs the rest."""
    variables = {"PYTHONPATH": checkout / "src", **variables}
    program = checkout / ".venv/bin/python", checkout / ".venv/bin/snakemake"
    return run(*within, *program, *arguments, cwd=checkout, **variables)


def succeeded(result):
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout + result.stderr


def planned(checkout, *arguments):
    """The number of jobs of each rule that would run."""
    output = succeeded(snakemake(checkout, "--dry-run", "--cores", 4, *arguments))
    counts = re.findall(r"(?m)^([\w-]+) +(\d+)$", output)
    return {rule: int(count) for rule, count in counts if rule != "total"}
