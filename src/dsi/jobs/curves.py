"""One figure of learning curves."""

from pathlib import Path

from dsi.reporting.curves import draw_curves
from dsi.reporting.figures import write_figure
from dsi.reporting.specs import CurveSpec


def main(spec: CurveSpec, png: Path, pdf: Path, section: Path) -> None:
    """Draw each run's score against its steps."""
    write_figure(draw_curves(spec), spec.caption, png, pdf, section)
