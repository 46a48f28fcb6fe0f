"""The page keeps a reviewer's work, and gives it back in files that `dsi explain` reads."""

import shutil

import numpy as np
import pytest
from commands import command
from pages import Page, marked_folder, record_robot
from recordings import imported, outcomes_of
from selenium.webdriver import Keys

import dsi

pytest_plugins = ["browsers"]


@pytest.fixture
def robot(tmp_path):
    record_robot(tmp_path / "robot", 3)
    return tmp_path / "robot"


def runs(count=4):
    steps = np.arange(20.0)[:, None]
    return [dsi.Episode(steps * n, n % 2 == 0, f"run{n}") for n in range(1, count + 1)]


def report(browser, folder, source, *arguments, address="", **options):
    found = marked_folder(folder, source, lambda index: 2, *arguments, **options)
    return found, Page(browser, folder / "report.html", address)


def labelling(browser, source, *options):
    command("label", source, "-o", source.with_name("label.html"), *options)
    return Page(browser, source.with_name("label.html"))


def marks(page):
    """By episode, the step in the list, if it is ticked."""
    rows = zip(page.listed(), page.listed(4), page.texts("#list td:last-child"), strict=True)
    return {name: int(step) for name, step, tick in rows if tick}


@pytest.mark.parametrize(
    ("options", "step"),
    [({"keys": "front", "stride": 2}, 4), ({"keys": "wrist"}, 16), ({"keys": "state"}, 8)],
)
def test_marks_follow_their_episode_and_reach_others_by_the_file(
    browser, robot, tmp_path, options, step
):
    out, truth, won = tmp_path / "out", tmp_path / "truth.csv", [True, False, True]
    _, page = report(browser, out, robot, won, keys="front", address="#episode=ep1&step=8")
    page.press("c", "1")
    shutil.copy(page.download("truth"), truth)
    for file in list(robot.glob("*/ep0.*")):
        shutil.copy(file, file.with_stem("added"))
    _, page = report(browser, out, robot, [False, *won], **options)
    assert marks(page) == {"ep1": step}
    assert page["#download-outcomes"].text.endswith("(1 changed)")
    found, page = report(browser, out, robot, [False, *won], truth=truth, **options)
    assert found.known == {"ep1": [step]}
    assert page.download("truth").read_text() == truth.read_text()
    page.run("localStorage.clear()")  # as in a colleague's browser
    page = Page(browser, out / "report.html")
    assert marks(page) == {"ep1": step}
    assert page.download("truth").read_text().split()[1].endswith(",0.8")


@pytest.mark.parametrize("form", ["episodes", "arrays", "file", "tables"])
def test_marks_follow_an_episode_but_not_its_name(browser, tmp_path, form):
    def explained(episodes, **options):
        dsi.write_episodes(file := tmp_path / "runs.h5", episodes)
        (tables := tmp_path / "tables").mkdir(exist_ok=True)
        for each in episodes:
            np.savetxt(tables / f"{each.name}.csv", each.observations, header="x", comments="")
        arrays = [each.observations for each in episodes]
        source = {"episodes": episodes, "arrays": arrays, "file": file, "tables": tables}[form]
        won = [each.outcome for each in episodes]
        return report(browser, tmp_path / "out", source, won, **options)[1]

    explained(runs()).press(Keys.RIGHT, Keys.RIGHT, "c")
    assert [*marks(explained(runs(5), stride=2)).values()] == [2]
    anew = [dsi.Episode(-each.observations, each.outcome, each.name) for each in runs(5)]
    assert not marks(explained(anew))


def test_the_download_teaches_at_another_stride_and_can_be_withdrawn(browser, tmp_path):
    signals = np.random.default_rng(0).normal(0, 0.1, (12, 12, 2))
    signals[::2, 6:, 0] += 3
    episodes, won = list(signals), [False, True] * 6
    _, page = report(browser, tmp_path, episodes, won, address="#episode=0&step=6")
    page.press("c", "/", "2", Keys.ENTER, Keys.END, "c")
    shutil.copy(page.download("truth"), teach := tmp_path / "truth.csv")
    page.run("localStorage.clear()")
    quick = {"options": {"stride": 2}, "settings": {"epochs": 1}, "folds": 2}
    dsi.explain(episodes, won, output=tmp_path, teach=teach, **quick)
    page = Page(browser, tmp_path / "report.html", "#episode=0")
    assert marks(page) == {"0": 3, "2": 5}
    page.press("c")
    assert marks(Page(browser, tmp_path / "report.html")) == {"2": 5}


def test_a_moved_moment_is_moved_everywhere(browser, tmp_path):
    _, page = report(browser, tmp_path, runs())
    name = page.listed()[0]
    page.press(Keys.RIGHT, Keys.RIGHT, "c", "n", "p")
    page.shows(name, 4)
    assert marks(page) == {name: 4}
    assert page["#confirm"].text == "Confirmed ✓"
    assert page.texts("#moments button")[0].endswith("moved to step 4")
    assert page[".example"].text.endswith("moved to step 4")
    assert marks(Page(browser, tmp_path / "report.html")) == {name: 4}
    page.shows(name, 4)


def test_a_second_moment_joins_the_first_and_a_filter_takes_its_own_keys(browser, tmp_path):
    _, page = report(browser, tmp_path, runs(), address="#episode=run1")
    page.press("c", Keys.END, "c", Keys.LEFT, "c", "u")
    page["#outcome-filter"].send_keys("suc")
    assert page.listed(2) == ["success"] * 2
    assert page.download("truth").read_text().split() == ["episode,frame", "run1,2", "run1,19"]


def test_labelling_goes_on_where_it_was_left(browser, robot, tmp_path):
    page = labelling(browser, robot / "front")
    page.press("1", "n", "1")  # skips ep1
    shutil.copy(robot / "front/ep0.mp4", robot / "front/ep3.mp4")
    page = labelling(browser, robot / "front")
    assert page["#download-outcomes"].text.endswith("(2 of 4)")
    page.shows("ep1", 0)
    page.press("2")
    page.wait(lambda: page["#title"].text.startswith("ep3") and page.frames() == [11])
    page.press("2", "2", "1")
    assert page["#notice"].text.startswith("All 4 episodes have an outcome.")
    labels = outcomes_of(imported(robot / "front", tmp_path, page.download("outcomes")))
    assert [*labels.values()] == ["success", "failure"] * 2
    page.press("u", "u")
    page.shows("ep1", 0)
    assert (page.listed(2), page["#notice"].text) == (["success", ""] * 2, "")


def test_labels_of_other_classes_and_a_report_keep_apart(browser, robot, tmp_path):
    source = robot / "front"
    labelling(browser, source).press("2")
    page = labelling(browser, source, "--classes", "slip,drop")
    assert page.listed(2) == [""] * 3
    page.press("1", "2")
    _, page = report(browser, tmp_path / "out", source, [True, False, True], address="#episode=ep0")
    page.press("2", "n", "1", "1")
    corrected = page.listed(2)
    assert labelling(browser, source).listed(2) == ["failure", "", ""]
    assert labelling(browser, source, "--classes", "drop,slip").listed(2) == ["slip", "drop", ""]
    assert Page(browser, tmp_path / "out/report.html").listed(2) == corrected
    assert "failure ✎" in corrected


@pytest.mark.parametrize(
    ("given", "typed", "changed"),
    [
        (
            ',File,success,My Notes\n0,run1.mp4,0,\'=1\n1,run2,1,"a,b"\n2,run3,0,\n',
            "1",
            ("run1.mp4,0", "run1.mp4,1"),
        ),
        ("Monday\nepisode;Return\nrun1;-1,5\nrun2;2,5\nrun3;7\n", "-0.25", ("-1,5", "-0,25")),
    ],
)
def test_the_outcomes_come_back_in_the_users_own_sheet(browser, tmp_path, given, typed, changed):
    (sheet := tmp_path / "mine.csv").write_text(given)
    _, page = report(browser, tmp_path / "out", runs(3), sheet, address="#episode=run1")
    if "Return" in given:
        page["#outcomes input"].send_keys(Keys.END, Keys.BACKSPACE * 4, typed, Keys.ENTER)
    else:
        page.press(typed)
    assert page.download("outcomes").read_text() == given.replace(*changed)


def test_a_page_does_not_give_away_the_rows_of_other_episodes(browser, tmp_path):
    own = "episode,outcome,note\nrun1,0,\nrun2,1,\nrun3,0,\n"
    (sheet := tmp_path / "mine.csv").write_text(own + "other,1,confidential\n")
    _, page = report(browser, tmp_path / "out", runs(3), sheet)
    assert "confidential" not in (tmp_path / "out/report.html").read_text()
    assert page.download("outcomes", "outcomes-of-this-page").read_text() == own


def test_labels_join_the_sheet_and_no_column_is_made_up(browser, robot, tmp_path):
    page = labelling(browser, robot / "front")
    page.press("1")
    lines = page.download("outcomes").read_text().split()
    assert lines == ["episode,outcome", "ep0,success", "ep1,", "ep2,"]
    (sheet := tmp_path / "mine.csv").write_text("video,success,day\nep0,yes,1\nep1,no,2\n")
    page = labelling(browser, robot / "front", "--outcomes", sheet)
    page.press("2")
    assert page.download("outcomes").read_text() == sheet.read_text() + "ep2,no,\n"
