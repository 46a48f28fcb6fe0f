"""An explanation as a notebook shows it."""

from dsi.explaining.checks import CAVEAT, MEANINGS
from dsi.explaining.explanation import Explanation
from dsi.explaining.page.writer import templates


def as_html(found: Explanation) -> str:
    template = templates().get_template("notebook.html")
    return template.render(found=found, meaning=MEANINGS[found.verdict], caveat=CAVEAT)
