"""One figure of a table's measure."""

from pathlib import Path

from dsi.reporting.figures import write_figure
from dsi.reporting.specs import TrendSpec
from dsi.reporting.trend import draw_trend


def main(spec: TrendSpec, png: Path, pdf: Path, section: Path) -> None:
    """Draw a line, with intervals, for each method."""
    write_figure(draw_trend(spec), spec.caption, png, pdf, section)
