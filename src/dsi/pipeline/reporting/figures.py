"""A figure as PNG and PDF, and as a section of the report."""

import base64
from pathlib import Path

from matplotlib.figure import Figure

from dsi.pipeline.reporting.page import Section
from dsi.pipeline.reporting.specs import Caption
from dsi.runtime.files import atomic_output


def write_figure(figure: Figure, caption: Caption, png: Path, pdf: Path, section: Path) -> None:
    with atomic_output(png) as scratch:
        figure.savefig(scratch, format="png", dpi=130)
    with atomic_output(pdf) as scratch:
        figure.savefig(scratch, format="pdf", dpi=200, metadata={"CreationDate": None})
    Section(caption=caption, png_base64=base64.b64encode(png.read_bytes()).decode()).write(section)
