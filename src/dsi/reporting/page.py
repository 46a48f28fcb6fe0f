"""The report: one HTML file that needs no other."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field

from dsi.reporting.specs import Caption
from dsi.runtime.files import write_text
from dsi.settings import Settings


class Section(Settings):
    """A finished table or figure, as the report shows it."""

    caption: Caption
    cells: list[list[str]] = Field(default_factory=list)
    """A table's header and rows."""
    label_columns: int = 0
    png_base64: str = ""

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


def write_report(
    output: Path, sections: Sequence[Path], preset: str, summary: str, left_out: Sequence[str]
) -> None:
    templates = Environment(
        loader=PackageLoader("dsi.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    named = {section.stem: Section.read(section) for section in sections}
    page = templates.get_template("report.html").render(
        sections=named, preset=preset, summary=summary, left_out=left_out
    )
    write_text(output, page)
