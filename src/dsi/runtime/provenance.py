"""A record of each workflow job, kept beside its outputs, and the chain of them behind a file."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dsi.runtime.files import file_digest, write_text

Record = dict[str, Any]

gpu_in_use: dict[str, str] = {}
"""Filled in by whoever claims one."""

_CHECKOUT = Path(__file__).parents[3]
_MAXRSS_PER_MB = 10**6 if sys.platform == "darwin" else 10**6 / 1024


@contextmanager
def recorded(
    job: str, options: Mapping[str, Any], reads: Sequence[Path], writes: Sequence[Path]
) -> Iterator[None]:
    """Describe the block beside each file that it `writes`, if it succeeds."""
    commit, started = _commit(), datetime.now(UTC)
    yield
    record = {
        "job": job,
        "options": options,
        "reads": list(map(str, reads)),
        "writes": list(map(str, writes)),
        "commit": commit,
        "libraries": _libraries(),
        "hardware": {"cpu": _processor(), "gpu": gpu_in_use.get("name")},
        "threads": os.environ.get("OMP_NUM_THREADS"),
        "visible_gpus": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "slurm_job": os.environ.get("SLURM_JOB_ID"),
        "started": started.isoformat(),
        "finished": datetime.now(UTC).isoformat(),
        "cpu_seconds": round(sum(os.times()[:4]), 1),
        "peak_mb": _peak_megabytes(),
    }
    for path in writes:
        write_text(_record_of(path), json.dumps(record))


def write_trace(path: Path, made: Iterable[Path]) -> None:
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
    trace = {
        "commits": _distinct(job["commit"] for job in jobs),
        "seeds": sorted({int(job["options"]["seed"]) for job in jobs if "seed" in job["options"]}),
        "libraries": _distinct(sorted(each for job in jobs for each in job["libraries"])),
        "hardware": _distinct(job["hardware"] for job in jobs),
        "given_files": given,
        "jobs": jobs,
    }
    write_text(path, json.dumps(trace, indent=1) + "\n")


def _peak_megabytes() -> int | None:
    """Of this process or its largest child. None on Windows."""
    try:
        from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
    except ModuleNotFoundError:
        return None
    peak = max(getrusage(who).ru_maxrss for who in (RUSAGE_SELF, RUSAGE_CHILDREN))
    return round(peak / _MAXRSS_PER_MB)


def _record_of(path: Path) -> Path:
    return path.parent / ".provenance" / f"{path.name}.json"


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _commit() -> str | None:
    """Ends in `-dirty` if a tracked file was edited. None outside a git checkout."""
    if not (shutil.which("git") and (_CHECKOUT / ".git").exists()):
        return None
    status = _git("status", "--porcelain", "--untracked-files=no")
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
