import pandas as pd
import pytest

from dsi.episodes.curve import write_curve
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.reporting.bands import band
from dsi.reporting.page import write_report
from dsi.reporting.specs import Caption, Measure, Row, TableSpec
from dsi.reporting.summary import summarise
from dsi.reporting.tables import write_table
from dsi.statistics import Estimate, interquartile_mean


@pytest.fixture
def folder(tmp_path):
    files = [tmp_path / f"seed{seed}.csv" for seed in range(3)]
    for seed, (f1, spread) in enumerate([(71, 0.3), (72, 0.01), (73, 0.3)]):
        run = RunName(experiment="e", task="t", method="m", variant="v", seed=seed)
        write_metrics(files[seed], run, {"f1": Estimate(f1, 60, 80), "spread": Estimate(spread)})
    table = TableSpec(
        caption=Caption(title="F1", reading="Higher is better."),
        preset="quick",
        label_headings=("Method",),
        measures=(Measure(metric="f1", heading="F1"),),
        rows=(
            Row(labels=("three",), files=files, paper={"f1": 80.28}),
            Row(labels=("<b>&_1",), files=files[:1]),
        ),
    )
    write_table(table, *(tmp_path / f"table.{kind}" for kind in ("csv", "md", "tex", "json")))
    return tmp_path


def test_a_table_gives_intervals_seeds_collapses_and_the_papers_value(folder):
    markdown = (folder / "table.md").read_text()
    assert "| Method | F1 | F1, paper | Seeds | Collapsed |" in markdown
    assert "| three | 72.0 [69.5, 74.5] | 80.28 | 3 | 1 of 3 |" in markdown
    assert "| 71.0 [60.0, 80.0] | – | 1 | 0 of 1 |" in markdown
    assert pd.read_csv(folder / "table.csv")["interval_over"].tolist() == ["seeds", "episodes"]


def test_text_stays_text_in_latex_and_in_the_report(folder):
    assert r"\&\_1" in (folder / "table.tex").read_text()
    write_report(folder / "report.html", [folder / "table.json"], "quick", "<script>", [])
    report = (folder / "report.html").read_text()
    assert "&lt;b&gt;&amp;_1" in report
    assert "<script>" not in report


@pytest.mark.parametrize(
    ("better", "note"),
    [
        ([9, 10, 11], "Area: b lies above a."),
        ([3, 4, 5], "Area: the intervals separate nothing."),
        ([100], "With one seed, the intervals separate nothing"),
    ],
)
def test_a_ranked_table_says_what_its_intervals_separate(tmp_path, better, note):
    rows = []
    for label, values in {"a": [1, 2, 3], "b": better}.items():
        files = [tmp_path / f"{label}{seed}.csv" for seed in range(len(values))]
        for seed, value in enumerate(values):
            run = RunName(experiment="e", task="t", method=label, variant="v", seed=seed)
            write_metrics(files[seed], run, {"area": Estimate(value, value - 1, value + 1)})
        rows.append(Row(labels=(label,), files=files))
    table = TableSpec(
        caption=Caption(title="T", reading="R"),
        preset="quick",
        label_headings=("Method",),
        measures=(Measure(metric="area", heading="Area", bounds=(0, None)),),
        rows=rows,
        ranked_by="area",
    )
    write_table(table, *(tmp_path / f"table.{kind}" for kind in ("csv", "md", "tex", "json")))
    assert note in (tmp_path / "table.md").read_text()


def test_a_band_is_over_the_seeds_mean_scores(tmp_path):
    files = [tmp_path / f"{seed}.csv" for seed in range(3)]
    for file, mean in zip(files, (71, 72, 73), strict=True):
        write_curve(file, [(0, 0), (5, mean - 30), (5, mean + 30)])
    assert band(files).loc[5].tolist() == pytest.approx([72, 69.516, 74.484], abs=1e-3)


def test_a_leaderboard_puts_the_best_of_each_contest_first(tmp_path):
    rows = []
    for metric in ("hits", "change"):
        measure = Measure(metric=metric, heading="", lower_is_better=metric == "change")
        for method, value in (("a", 2), ("b", 3), ("c", 1)):
            run = RunName(experiment="e", task="t", method=method, variant="v", seed=0)
            write_metrics(file := tmp_path / f"{metric}{method}", run, {metric: Estimate(value)})
            rows.append(Row(labels=(metric, method), files=[file], instead={"result": measure}))
    table = TableSpec(
        caption=Caption(title="", reading=""),
        preset="quick",
        label_headings=("Task", "Method"),
        measures=(Measure(metric="result", heading="Result"),),
        rows=rows,
        best_first="result",
    )
    assert "".join(summarise(table)["Method"]) == "baccab"


def test_the_interquartile_mean_ignores_stray_seeds():
    value, low, high = interquartile_mean([-900, 1, 2, 3, 4, 5, 6, 900])
    assert value == 3.5
    assert low < 3.5 < high
