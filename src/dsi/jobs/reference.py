"""The results that are kept in the repository."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from dsi.runtime.files import atomic_output, write_text


def main(
    exhibits: list[Path],
    metrics: list[Path],
    traces: list[Path],
    config: dict[str, Any],
    folder: Path,
) -> None:
    """Copy the exhibits, with every number behind them and a record of the run."""
    for file in exhibits:
        with atomic_output(folder / file.parent.name / file.name) as scratch:
            shutil.copyfile(file, scratch)
    numbers = [pd.read_csv(file, dtype=str) for file in metrics]
    write_text(folder / "metrics.csv", pd.concat(numbers or [pd.DataFrame()]).to_csv(index=False))
    write_text(folder / "run.json", json.dumps(_run(traces) | {"config": config}, indent=1) + "\n")


def _run(traces: list[Path]) -> dict[str, Any]:
    found = (job for trace in traces for job in json.loads(trace.read_bytes())["jobs"])
    jobs = list({job["writes"][0]: job for job in found}.values())
    return {
        "commits": sorted({str(job["commit"]) for job in jobs}),
        "hardware": sorted({part for job in jobs for part in job["hardware"].values() if part}),
        "libraries": sorted({library for job in jobs for library in job["libraries"]}),
        "started": min((job["started"] for job in jobs), key=datetime.fromisoformat),
        "finished": max((job["finished"] for job in jobs), key=datetime.fromisoformat),
        "jobs": len(jobs),
        "cpu_hours": round(sum(job["cpu_seconds"] for job in jobs) / 3600, 2),
    }
