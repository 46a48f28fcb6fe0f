"""The results that are kept in the repository: a folder for each experiment, and their report."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from dsi.errors import DsiError
from dsi.pipeline.reporting.page import Chapter, write_report
from dsi.runtime.files import write_text
from dsi.runtime.interrupts import interrupts_held
from dsi.runtime.locks import exclusive

_RECORD = "run.json"
_FETCHING = "mujoco_assets"  # its files are checked by their digests, and shared by all runs


def publish(
    folder: Path,
    originals: list[Path],
    metrics: list[Path],
    traces: list[Path],
    about: dict[str, Any],
    order: list[str],
    template: Path,
    receipt: Path,
) -> None:
    """Replace one experiment's `folder`, and draw the report from all the folders beside it.

    Args:
        folder: Named after the experiment.
        originals: Its tables, figures and sections.
        metrics: The files behind its tables.
        traces: Those of its tables and figures.
        about: Its `title`, the `names` of those, its `preset` and the whole `config`.
        order: That of the experiments in the report.
        template: The report's.
        receipt: Gets a copy of the record. Snakemake would delete `folder` before a job that fails.
    """
    record = json.dumps(_run_of(traces, folder.name) | about, indent=1) + "\n"
    draft = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    for file in originals:
        (draft / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, draft / file.parent.name / file.name)
    rows = [pd.read_csv(file, dtype=str) for file in metrics]
    write_text(draft / "metrics.csv", pd.concat(rows or [pd.DataFrame()]).to_csv(index=False))
    write_text(draft / _RECORD, record)
    with exclusive(folder.with_name(".publishing"), wait=True), interrupts_held():
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        write_published_report(folder.parent, order, template)
    write_text(receipt, record)


def write_published_report(reference: Path, order: list[str], template: Path) -> None:
    runs = {x.parent.name: json.loads(x.read_bytes()) for x in reference.glob(f"[!.]*/{_RECORD}")}
    names = [name for name in dict.fromkeys([*order, *sorted(runs)]) if name in runs]
    chapters = [
        Chapter(
            title=runs[name]["title"],
            folder=reference / name,
            names=runs[name]["names"],
            record=f"{name}/{_RECORD}",
        )
        for name in names
    ]
    notes = ["Each experiment was run by itself, and each table gives its sizes."]
    if missing := [name for name in order if name not in runs]:
        notes.append(f"Not published: {', '.join(missing)}.")
    write_report(reference / "report.html", template, chapters, "reference", notes)


def _run_of(traces: list[Path], experiment: str) -> dict[str, Any]:
    found = (job for trace in traces for job in json.loads(trace.read_bytes())["jobs"])
    jobs = list({job["writes"][0]: job for job in found if job["job"] != _FETCHING}.values())
    commit, *others = commits = sorted({job["commit"] or "no commit" for job in jobs})
    if others or not commit.isalnum():
        raise DsiError(
            f"{experiment} is published only from one clean commit, but its jobs ran at"
            f" {', '.join(commits)}; commit your edits, and run it again with --forceall"
        )
    return {
        "commit": commit,
        "hardware": sorted({part for job in jobs for part in job["hardware"].values() if part}),
        "libraries": sorted({library for job in jobs for library in job["libraries"]}),
        "started": min((job["started"] for job in jobs), key=datetime.fromisoformat),
        "finished": max((job["finished"] for job in jobs), key=datetime.fromisoformat),
        "jobs": len(jobs),
        "cpu_hours": round(sum(job["cpu_seconds"] for job in jobs) / 3600, 2),
    }
