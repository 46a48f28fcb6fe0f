"""The report, which is one HTML file that needs no other, and the results that are published."""

import json
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from jinja2 import Environment, StrictUndefined
from pydantic import Field

from dsi.pipeline.reporting.specs import Caption
from dsi.runtime.files import atomic_output, write_text
from dsi.settings import Settings

_HEADLINE = "figure_leaderboard"


Verdict = Literal["held", "undecided", "did not hold"]


class Finding(Settings):
    claim: str
    method: str
    verdict: Verdict
    result: str
    against: str


class Section(Settings):
    """A finished table or figure, as the report shows it."""

    caption: Caption
    cells: list[list[str]] = Field(default_factory=list)
    """A table's header and rows."""
    label_columns: int = 0
    findings: list[Finding] = Field(default_factory=list)
    png_base64: str = ""

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def write_report(
    output: Path,
    template: Path,
    sections: Sequence[Path],
    experiments: Mapping[str, str],
    preset: str,
    summary: str,
    left_out: Sequence[str],
    record: str,
) -> None:
    """`experiments` gives each section's heading, and `record` names its file of provenance."""
    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    named = {section.stem: Section.read(section) for section in sections}
    groups, claims = defaultdict(list), defaultdict(list)
    for name, section in named.items():
        if name != _HEADLINE:
            groups[experiments[name]].append(name)
        for finding in section.findings:
            claims[name, finding.claim].append(finding)
    page = templates.from_string(template.read_text("utf-8")).render(
        sections=named,
        claims=claims,
        headline=named.keys() & {_HEADLINE},
        groups=groups,
        preset=preset,
        summary=summary,
        left_out=left_out,
        record=record,
    )
    write_text(output, page)


def publish(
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
