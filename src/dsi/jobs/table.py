"""One table."""

from pathlib import Path

from dsi.reporting.specs import TableSpec
from dsi.reporting.tables import write_table


def main(spec: TableSpec, csv: Path, markdown: Path, latex: Path, section: Path) -> None:
    """Write a table in every format."""
    write_table(spec, csv, markdown, latex, section)
