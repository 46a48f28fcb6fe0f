"""One figure of frame strips."""

from pathlib import Path

from dsi.reporting.figures import write_figure
from dsi.reporting.specs import StripSpec
from dsi.reporting.strips import draw_strips


def main(spec: StripSpec, png: Path, pdf: Path, section: Path) -> None:
    """Draw episodes' frames above their scores."""
    write_figure(draw_strips(spec), spec.caption, png, pdf, section)
