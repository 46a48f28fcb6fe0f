"""The report: one HTML file that needs no other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from dsi.pipeline.reporting.claims import Finding
from dsi.pipeline.reporting.specs import Caption
from dsi.runtime.files import write_text
from dsi.settings import Settings

_HEADLINE = "figure_leaderboard"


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
    sections: Sequence[Path],
    experiments: Mapping[str, str],
    preset: str,
    summary: str,
    left_out: Sequence[str],
    record: str,
) -> None:
    """`experiments` gives each section's heading, and `record` names its file of provenance."""
    templates = Environment(
        loader=PackageLoader("dsi.pipeline.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    named = {section.stem: Section.read(section) for section in sections}
    groups, claims = defaultdict(list), defaultdict(list)
    for name, section in named.items():
        if name != _HEADLINE:
            groups[experiments[name]].append(name)
        for finding in section.findings:
            claims[name, finding.claim].append(finding)
    page = templates.get_template("report.html").render(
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
