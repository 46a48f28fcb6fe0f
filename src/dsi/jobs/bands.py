"""One figure of learning curves with intervals."""

from pathlib import Path

from dsi.reporting.bands import draw_bands
from dsi.reporting.figures import write_figure
from dsi.reporting.specs import BandSpec


def main(spec: BandSpec, png: Path, pdf: Path, section: Path) -> None:
    """Draw each method's mean score against its steps."""
    write_figure(draw_bands(spec), spec.caption, png, pdf, section)
