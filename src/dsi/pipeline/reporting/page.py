"""The report, which is one HTML file that needs no other."""

import base64
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from jinja2 import Environment, StrictUndefined
from pydantic import Field

from dsi.pipeline.reporting.specs import Caption
from dsi.runtime.files import write_text
from dsi.settings import Settings

_HEADLINE = "figure_leaderboard"
_SUBJECTS = {"dsi": "the published method", "dsi-causal": "our repair of it"}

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
    """A table's header and rows. A figure has none."""
    label_columns: int = 0
    findings: list[Finding] = Field(default_factory=list)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


class Chapter(Settings):
    """An experiment's part of a report."""

    title: str
    folder: Path
    """It holds `sections/` and `figures/`."""
    names: list[str]
    record: str
    """Names the file of provenance. `NAME` stands for a section's."""


def write_report(
    output: Path, template: Path, chapters: Sequence[Chapter], preset: str, notes: Sequence[str]
) -> None:
    """The `notes` tell of its sizes, and of what was left out."""
    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    owners = {name: chapter for chapter in chapters for name in chapter.names}
    sections = {n: Section.read(x.folder / f"sections/{n}.json") for n, x in owners.items()}
    pictures = {
        name: base64.b64encode((owners[name].folder / f"figures/{name}.png").read_bytes()).decode()
        for name, section in sections.items()
        if not section.cells
    }
    claims = defaultdict(list)
    for name, section in sections.items():
        for finding in section.findings:
            claims[name, finding.claim].append(finding)
    page = templates.from_string(template.read_text("utf-8")).render(
        sections=sections,
        pictures=pictures,
        records={name: each.record.replace("NAME", name) for name, each in owners.items()},
        claims=claims,
        in_short=_in_short([each for found in claims.values() for each in found]),
        headline=sections.keys() & {_HEADLINE},
        groups={each.title: [n for n in each.names if n != _HEADLINE] for each in chapters},
        preset=preset,
        notes=notes,
    )
    write_text(output, page)


def _in_short(findings: Sequence[Finding]) -> str:
    sentences = []
    for method, subject in _SUBJECTS.items():
        if counts := Counter(each.verdict for each in findings if each.method == method):
            sentences.append(
                f"With {subject}, {counts['held']} of the {counts.total()} claims tested here held"
                f" against the blind baselines; {counts['did not hold']} did not, and"
                f" {counts['undecided']} stayed undecided."
            )
    return " ".join(sentences)
