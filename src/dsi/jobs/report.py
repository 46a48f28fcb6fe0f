"""The report."""

from pathlib import Path

from dsi.reporting.page import write_report


def main(
    sections: list[Path], preset: str, summary: str, left_out: list[str], output: Path
) -> None:
    """Gather finished tables and figures on one page."""
    write_report(output, sections, preset, summary, left_out)
