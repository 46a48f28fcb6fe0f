"""What every job has: a log, a way to stop, and a record of itself beside each of its outputs."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from typing import Any

from pydantic import validate_call

from dsi.runtime.command import run_command
from dsi.runtime.files import file_digest, write_text

Record = dict[str, Any]

_CHECKOUT = Path(__file__).parents[4]
_MAXRSS_PER_MB = 10**6 if sys.platform == "darwin" else 10**6 / 1024


def run_job(snakemake: Any, stage: Callable[..., None], /, **arguments: Any) -> None:
    """Call `stage` as the job of a script. The output `trace`, if any, gets the jobs behind it.

    Args:
        snakemake: The object that Snakemake gives the script.
        stage: The function that does the work.
        arguments: Its arguments, which become the types that it names, such as paths and settings.
    """
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())  # compiled libraries write there too
    if not snakemake.resources.gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    trace = snakemake.output.get("trace")
    writes = [each for each in snakemake.output if each != trace]

    def work() -> None:
        record = {
            "job": snakemake.rule,
            "options": dict(snakemake.wildcards.items()) | dict(snakemake.params.items()),
            "reads": list(snakemake.input),
            "writes": writes,
            "commit": _commit(),
            "started": datetime.now(UTC).isoformat(),
        }
        validate_call(stage)(**arguments)
        text = json.dumps(record | _usage())
        for each in writes:
            write_text(_record_of(Path(each)), text)
        if trace:
            write_text(Path(trace), json.dumps(_trace(map(Path, writes)), indent=1) + "\n")

    run_command(work)


def _usage() -> Record:
    device = sys.modules.get("dsi.runtime.device")  # importing it would import torch
    peak = max(getrusage(who).ru_maxrss for who in (RUSAGE_SELF, RUSAGE_CHILDREN))
    return {
        "finished": datetime.now(UTC).isoformat(),
        "libraries": _libraries(),
        "hardware": {"cpu": _processor(), "gpu": device and device.gpu_in_use.get("name")},
        "threads": os.environ.get("OMP_NUM_THREADS"),
        "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "cpu_seconds": round(sum(os.times()[:4]), 1),
        "peak_mb": round(peak / _MAXRSS_PER_MB),
    }


def _trace(made: Iterable[Path]) -> Record:
    """Every job behind the files `made`, and the digests of the inputs that no job made."""
    records: dict[str, Record] = {}
    given: dict[str, str | None] = {}
    pending = list(made)
    while pending:
        file = pending.pop()
        if not _record_of(file).is_file():
            given[str(file)] = file_digest(file) if file.is_file() else None
        elif (record := json.loads(_record_of(file).read_bytes()))["writes"][0] not in records:
            records[record["writes"][0]] = record
            pending += [Path(each) for each in record["reads"] if each not in given]
    jobs = sorted(records.values(), key=lambda record: record["started"])
    return {
        "commits": _distinct(job["commit"] for job in jobs),
        "seeds": sorted({int(job["options"]["seed"]) for job in jobs if "seed" in job["options"]}),
        "libraries": _distinct(sorted(each for job in jobs for each in job["libraries"])),
        "hardware": _distinct(job["hardware"] for job in jobs),
        "given_files": given,
        "jobs": jobs,
    }


def _record_of(path: Path) -> Path:
    return path.parent / ".provenance" / f"{path.name}.json"


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _commit() -> str | None:
    """Ends in `-dirty` if a tracked file was edited, but for results and docs. None outside git."""
    if not (shutil.which("git") and (_CHECKOUT / ".git").exists()):
        return None
    status = _git("status", "--porcelain", "--untracked-files=no", "--", ":!results", ":!*.md")
    return _git("rev-parse", "HEAD") + "-dirty" * bool(status) or None


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=_CHECKOUT, capture_output=True).stdout.decode().strip()


def _libraries() -> list[str]:
    """Those that the job imported."""
    versions = {
        name: getattr(module, "__dict__", {}).get("__version__")  # a lazy one would warn
        for name, module in sys.modules.items()
        if "." not in name and name not in sys.stdlib_module_names
    }
    versions["python"] = platform.python_version()
    return sorted(f"{name} {version}" for name, version in versions.items() if version)


def _processor() -> str:
    info = Path("/proc/cpuinfo")  # `platform` does not know the model on Linux
    for line in info.read_text("utf-8").splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
