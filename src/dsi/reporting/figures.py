"""A figure as PNG and PDF, and as a section of the report."""

import base64
from pathlib import Path

from matplotlib.figure import Figure

from dsi.reporting.page import Section
from dsi.reporting.specs import Caption
from dsi.runtime.files import atomic_output

# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#999999")


def write_figure(figure: Figure, caption: Caption, png: Path, pdf: Path, section: Path) -> None:
    with atomic_output(png) as scratch:
        figure.savefig(scratch, format="png", dpi=130)
    with atomic_output(pdf) as scratch:
        figure.savefig(scratch, format="pdf", dpi=200, metadata={"CreationDate": None})
    Section(caption=caption, png_base64=base64.b64encode(png.read_bytes()).decode()).write(section)
