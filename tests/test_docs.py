"""The manual's links lead somewhere, and the README's tables are the committed results."""

import re

import pytest
from programs import ROOT

from benchmarks.readme import redrawn

PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text()).replace("**", "")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readmes_tables_are_those_of_the_published_results():
    readme = PAGES[0].read_text()
    assert redrawn(readme) == readme, "run python -m benchmarks.readme"
    assert redrawn(readme.replace("| Stack |", "| Stack | 99")) == readme
