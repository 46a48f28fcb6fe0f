"""Puts a verification into report.html, in place of any earlier one.

The section brings its own style and script, so the page's clips need not be made again.
"""

import logging
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from dsi.runtime.files import write_text
from dsi.simulating.verification import COLUMNS, LEGEND, Verification

log = logging.getLogger(__name__)

_BEGIN, _END = '<section id="verification">', "</section><!-- verification -->\n"
_BEFORE = "<main>"


def add_to_page(path: Path, found: Verification) -> None:
    page = path.read_text("utf-8", "replace") if path.is_file() else ""
    head, player, rest = page.partition(_BEFORE)
    if not player:
        log.warning("warning: %s: is no page of dsi explain, so it gains no section", path)
        return
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    moments = [[each.episode, each.step, each.says] for each in found.moments]
    section = templates.get_template("section.html").render(
        found=found, columns=COLUMNS, legend=LEGEND, moments=moments
    )
    write_text(path, f"{head.partition(_BEGIN)[0]}{_BEGIN}\n{section}\n{_END}{player}{rest}")
