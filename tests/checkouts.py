"""Copies of the checkout in which the tests run the workflow."""

import re
import shutil
import sys

import yaml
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


def configure(checkout, **keys):
    with (checkout / "config.yaml").open("a") as config:
        config.write(yaml.safe_dump(keys))


def snakemake(checkout, *arguments, within=(), **variables):
    """Run it on the copy's own source; `within` is a command that runs the rest."""
    variables = {"PYTHONPATH": checkout / "src", **variables}
    program = checkout / ".venv/bin/python", checkout / ".venv/bin/snakemake"
    return run(*within, *program, *arguments, cwd=checkout, **variables)


def succeeded(result):
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout + result.stderr


def planned(checkout, *arguments):
    """The jobs that would run, each as its `rule` and its wildcards."""
    output = succeeded(snakemake(checkout, "--dry-run", "--cores", 1, *arguments))
    jobs = re.findall(r"(?m)^(?:local)?rule (\S+):\n((?:    .*\n)*)", output)
    wildcards = ("".join(re.findall(r"wildcards: (.*)", lines)) for _, lines in jobs)
    return [
        {"rule": rule, **dict(re.findall(r"(\w+)=([^,]+)", each))}
        for (rule, _), each in zip(jobs, wildcards, strict=True)
    ]
