"""The jobs that make tables, figures and reports. Two functions are jobs as they stand."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from dsi.pipeline.reporting.page import write_report as report  # noqa: F401
from dsi.pipeline.reporting.specs import AnyFigure
from dsi.pipeline.reporting.tables import write_table as table  # noqa: F401
from dsi.runtime.files import atomic_output, write_text


def figure(spec: AnyFigure, png: Path, pdf: Path, section: Path) -> None:
    from dsi.pipeline.reporting import bands, curves, figures, leaderboard, strips, trend

    kinds = {each.__name__: each for each in (bands, curves, leaderboard, strips, trend)}
    draw = getattr(kinds[f"dsi.pipeline.reporting.{spec.kind}"], f"draw_{spec.kind}")
    figures.write_figure(draw(spec), spec.caption, png, pdf, section)


def reference(
    originals: list[Path],
    copies: list[Path],
    metrics: list[Path],
    numbers: Path,
    traces: list[Path],
    config: dict[str, Any],
    record: Path,
) -> None:
    """Copy the tables and figures, with every number behind them and a record of the run."""
    for file, copy in zip(originals, copies, strict=True):
        with atomic_output(copy) as scratch:
            shutil.copyfile(file, scratch)
    rows = [pd.read_csv(file, dtype=str) for file in metrics]
    write_text(numbers, pd.concat(rows or [pd.DataFrame()]).to_csv(index=False))
    found = (job for trace in traces for job in json.loads(trace.read_bytes())["jobs"])
    jobs = list({job["writes"][0]: job for job in found}.values())
    run = {
        "commits": sorted({str(job["commit"]) for job in jobs}),
        "hardware": sorted({part for job in jobs for part in job["hardware"].values() if part}),
        "libraries": sorted({library for job in jobs for library in job["libraries"]}),
        "started": min((job["started"] for job in jobs), key=datetime.fromisoformat),
        "finished": max((job["finished"] for job in jobs), key=datetime.fromisoformat),
        "jobs": len(jobs),
        "cpu_hours": round(sum(job["cpu_seconds"] for job in jobs) / 3600, 2),
    }
    write_text(record, json.dumps(run | {"config": config}, indent=1) + "\n")
