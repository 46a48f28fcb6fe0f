import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from programs import ROOT

from dsi.pipeline.evaluation.metrics import RunName, write_curve, write_metrics
from dsi.pipeline.reporting.figures import band
from dsi.pipeline.reporting.numbers import summarise
from dsi.pipeline.reporting.page import Chapter, Finding, Section, write_report
from dsi.pipeline.reporting.specs import Caption, Claim, Measure, Row, TableSpec
from dsi.pipeline.reporting.tables import write_table
from dsi.pipeline.statistics import Estimate, interquartile_mean, percent

pytest_plugins = ["browsers"]


def write(table, folder, name="table"):
    files = (folder / f"{name}.{kind}" for kind in ("csv", "md", "tex"))
    write_table(table, *files, folder / f"sections/{name}.json")


@pytest.fixture
def folder(tmp_path):
    files = [tmp_path / f"seed{seed}.csv" for seed in range(3)]
    for seed, (f1, spread) in enumerate([(71, 0.3), (72, 0.01), (73, 0.3)]):
        run = RunName(experiment="e", task="t", method="m", variant="v", seed=seed)
        write_metrics(
            files[seed], run, {"f1": Estimate(f1, f1 - 2, f1 + 3), "spread": Estimate(spread)}
        )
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
    write(table, tmp_path)
    return tmp_path


def report_of(folder, *names, summary=""):
    chapter = Chapter(title="Games", folder=folder, names=names, record="of/NAME")
    page = folder / "report.html", ROOT / "workflow/resources/report.html"
    write_report(*page, [chapter], "quick", [summary])
    return (folder / "report.html").read_text()


def test_a_table_gives_intervals_seeds_collapses_and_the_papers_value(folder):
    markdown = (folder / "table.md").read_text()
    assert "| Method | F1 | F1, paper | Seeds | Collapsed |" in markdown
    assert "| three | 72.0 [69.5, 74.5] | 80.28 | 3 | 1 of 3 |" in markdown
    assert "| 71.0 [69.0, 74.0] | – | 1 | 0 of 1 |" in markdown
    assert pd.read_csv(folder / "table.csv")["interval_over"].tolist() == ["seeds", "episodes"]


def test_a_row_made_from_other_marks_has_collapsed_where_they_have(folder):
    row = Row(labels=("a stretch",), files=[folder / "seed0.csv"], marks=[folder / "seed1.csv"])
    caption, f1 = Caption(title="F1", reading=""), Measure(metric="f1", heading="F1")
    table = TableSpec(
        caption=caption, preset="quick", label_headings=("Method",), measures=(f1,), rows=(row,)
    )
    assert summarise(table)[["mean", "collapsed_seeds"]].to_numpy().tolist() == [[71, 1]]
    assert folder / "seed1.csv" in table.files


def test_text_stays_text_in_latex_and_in_the_report(folder):
    assert r"\&\_1" in (folder / "table.tex").read_text()
    report = report_of(folder, "table", summary="<script>")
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
    write(table, tmp_path)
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


def test_six_wins_of_six_leave_room_for_losses(tmp_path):
    assert percent([1] * 6) == pytest.approx((100, 100 * 0.025 ** (1 / 6), 100))
    files = [tmp_path / f"{seed}.csv" for seed in range(4)]
    for seed, file in enumerate(files):
        run = RunName(experiment="e", task="t", method="m", variant="v", seed=seed)
        write_metrics(file, run, {"wins": Estimate(100, 60, 100)})
    table = TableSpec(
        caption=Caption(title="", reading=""),
        preset="quick",
        label_headings=("Method",),
        measures=(Measure(metric="wins", heading="Wins"),),
        rows=[Row(labels=("m",), files=files)],
    )
    assert summarise(table).loc[0, ["mean", "low", "high"]].tolist() == [100, 100 - 40 / 2, 100]


def test_an_ablation_opens_with_each_parts_mean_gain(tmp_path):
    rows = []
    for task, values in {"hits": (50, 40), "change": (-30, -26)}.items():
        measure = Measure(metric=task, heading="", lower_is_better=task == "change")
        for part, value in zip(("whole", "no memory"), values, strict=True):
            run = RunName(experiment="e", task=task, method="m", variant=part, seed=0)
            write_metrics(file := tmp_path / f"{task}{part}", run, {task: Estimate(value)})
            rows.append(Row(labels=(task, "", part), files=[file], instead={"result": measure}))
    table = TableSpec(
        caption=Caption(title="", reading=""),
        preset="quick",
        label_headings=("Task", "Measure", "Method"),
        measures=(Measure(metric="result", heading="Result"),),
        rows=rows,
        against_the_first=True,
    )
    assert summarise(table).loc[0, ["Task", "Method", "mean"]].tolist() == ["All", "no memory", -7]


def finding(folder, name="table", diagnostic=False, lower_is_better=False, blind=None, **claim):
    """Each row's three seeds give an interval of 2.5 on either side of its mean."""
    rows = []
    for label, mean in ({"low": 50, "near": 58, "high": 60, "flat": 90} | (blind or {})).items():
        files = [folder / f"{label}{seed}.csv" for seed in range(3)]
        for seed, file in enumerate(files):
            run = RunName(experiment="e", task="t", method=label, variant="v", seed=seed)
            metrics = {"f1": Estimate(mean + seed - 1), "spread": Estimate(0.3 * (label != "flat"))}
            write_metrics(file, run, metrics)
        rows.append(Row(labels=(label,), files=files))
    claim |= {key: [(each,) for each in claim.get(key, "").split()] for key in ("rows", "rivals")}
    table = TableSpec(
        caption=Caption(title=name, reading="", diagnostic=diagnostic),
        preset="quick",
        label_headings=("Method",),
        measures=(Measure(metric="f1", heading="F1", lower_is_better=lower_is_better),),
        rows=rows,
        claims=[Claim(says="It works.", method="dsi", metric="f1", **claim)],
    )
    write(table, folder, name)
    return next(iter(Section.read(folder / f"sections/{name}.json").findings), None)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ({"rows": "high", "rivals": "low"}, "held"),
        ({"rows": "high", "rivals": "low near"}, "undecided"),
        ({"rows": "high low", "rivals": "near"}, "did not hold"),
        ({"rows": "low", "rivals": "near high", "lower_is_better": True}, "held"),
        ({"rows": "high", "rivals": "near low", "lower_is_better": True}, "did not hold"),
        ({"rows": "high", "figure": 60}, "held"),
        ({"rows": "high", "figure": 62}, "undecided"),
        ({"rows": "high", "figure": 63}, "did not hold"),
        ({"rows": "high", "figure": 63, "lower_is_better": True}, "held"),
        ({"rows": "flat", "figure": 60}, "did not hold"),
        ({"rows": "high", "figure": 60, "blind": {"Random steps": 50}}, "held"),
        (
            {"rows": "high", "figure": 60, "blind": {"Random steps": 50, "Last steps": 58}},
            "undecided",
        ),
        ({"rows": "high", "rivals": "low", "blind": {"Position prior": 70}}, "did not hold"),
    ],
)
def test_a_claim_is_judged_by_its_worst_row_against_the_best_rival(tmp_path, claim, verdict):
    assert finding(tmp_path, **claim).verdict == verdict


def test_a_claim_needs_its_rows(tmp_path):
    assert finding(tmp_path, rows="absent", figure=1) is None
    assert finding(tmp_path, rows="high", rivals="absent") is None


def test_the_report_opens_with_the_claims_and_folds_diagnostics_away(tmp_path):
    finding(tmp_path, "main", rows="high", rivals="low")
    finding(tmp_path, "aside", diagnostic=True, rows="absent")
    page = BeautifulSoup(report_of(tmp_path, "aside", "main"), "html.parser")
    cells = [each.text for each in page.find("table").find_all("td")]
    assert cells == ["It works.", "dsi", "held", "F1: 60.0 [57.5, 62.5]", "low: 50.0 [47.5, 52.5]"]
    assert "published method, 1 of the 1 claims" in page.find("p").text
    assert [each["href"] for each in page.select("nav a")] == ["#main"]
    assert [each["id"] for each in page.select("details section")] == ["aside"]
    assert "of/main" in page.find(id="main").text


def test_the_report_can_be_read_on_a_phone(phone, tmp_path):
    caption = Caption(title="T", reading="R")
    header = ["Game", "Method", *(f"measure {n}" for n in range(12))]
    cells = [header, *(["pong", f"m{n}", *["12.5 [10.0, 15.0]"] * 12] for n in range(60))]
    claim = Finding(claim="It works. " * 9, method="m", verdict="held", result="9", against="b: 1")
    table = Section(caption=caption, cells=cells, label_columns=2, findings=[claim])
    table.write(tmp_path / "sections/table.json")
    (tmp_path / "figures").mkdir()
    Image.new("RGB", (1800, 600)).save(tmp_path / "figures/figure.png")
    Section(caption=caption).write(tmp_path / "sections/figure.json")
    report_of(tmp_path, "table", "figure")
    phone.get((tmp_path / "report.html").as_uri())
    assert phone.execute_script("return document.documentElement.scrollWidth") == 390
    against, box, picture = (
        phone.find_element("css selector", each) for each in (".against", "#table .scroll", "img")
    )
    assert against.rect["x"] + against.rect["width"] <= 390
    corner = """const box = arguments[0]; box.scrollIntoView(); box.scrollTo(9999, 9999);
        const { x, y, height } = box.getBoundingClientRect();
        return [[x + 9, y + 9], [x + 330, y + 9], [x + 9, y + height - 9]]
            .map((point) => document.elementFromPoint(...point).textContent)"""
    assert phone.execute_script(corner, box) == ["Method", "measure 11", "m59"]
    assert picture.size["width"] > 800
    picture.click()
    assert picture.size["width"] == 1800
