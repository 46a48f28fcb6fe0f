"""The manual's links lead somewhere, and the README's tables are the committed results."""

import re

import pandas as pd
import pytest
from programs import ROOT

from dsi.pipeline.reporting.tables import with_interval

PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text()).replace("**", "")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def readme_table(first_heading):
    """The cells of each row, by its first."""
    lines = re.search(rf"(?m)^\| {first_heading} \|.*\n.*\n((?:\|.*\n)+)", prose(PAGES[0]))[1]
    rows = (line[2:-2].split(" | ") for line in lines.splitlines())
    return {label: cells for label, *cells in rows}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readmes_table_of_the_paper_is_that_of_the_reference_results():
    sources = {
        "GridWorld: F1 as published": ("table_f1", "published_f1_2", {}),
        "GridWorld: AUC of a policy's detour": ("table_detour", "detour_auc", {}),
        "Pong: % of wins undone by 10 steps": ("table_attack", "wins_lost", {"Steps attacked": 10}),
    }
    for game in ("You-Shall-Not-Pass", "Kick-And-Defend"):
        sources[f"{game}: change in win rate"] = "table5", "change", {"Game": game}
    shown = readme_table("Experiment")
    assert shown.keys() == sources.keys()
    for label, (name, metric, only) in sources.items():
        table = pd.read_csv(ROOT / f"results/reference/tables/{name}.csv")
        for column, value in (only | {"metric": metric, "seeds": 3}).items():
            table = table[table[column] == value]
        table = table.set_index("Method")
        blind = table.loc[
            [each for each in table.index if re.match("(?!Policy)[A-Z]", each)], "mean"
        ]
        best = blind.min() if metric == "change" else blind.max()
        ours = [with_interval(table.loc[each], 1) for each in ("dsi", "dsi-causal", "forecast")]
        others = with_interval({"mean": best}, 1), with_interval({"mean": table.paper["dsi"]})
        assert shown[label] == [*ours, *others]


def test_the_readmes_table_of_few_episodes_is_that_of_the_pipeline():
    table = pd.read_csv(ROOT / "results/few/standard/tables/table_leaderboard.csv")
    shown = readme_table("Task")
    assert len(shown) > 5
    for label, (_, hits, blind) in shown.items():
        rows = table[(table.Task == label.removesuffix(" *")) & (table.metric == "result")]
        rows = rows.set_index("Method")
        assert hits == with_interval(rows.loc["forecast"], 1)
        assert blind == with_interval({"mean": rows.drop("forecast")["mean"].max()}, 1)
