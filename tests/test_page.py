"""report.html in a real browser, opened from disk."""

import csv
import os
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from recordings import grey_ramp
from replayable import Gate, at_the_gate, marked, record_gates
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import dsi
from dsi.explaining.page import writer

MARKUP = "=1+1</script><img src=x onerror=alert(1)>{{ 7 }}"
LABEL = "<b>won</b>"
BRIGHTNESS = """
const video = document.querySelector("video");
if (video.seeking || video.readyState < 2) return null;
const context = document.createElement("canvas").getContext("2d");
context.drawImage(video, 0, 0);
return context.getImageData(8, 8, 1, 1).data[1];
"""


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless", "disable-gpu", "disable-background-networking", "window-size=1300,1100"
    for flag in flags + ("no-sandbox",) * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def explained(folder, episodes, **options):
    dsi.explain(episodes, output=folder, folds=2, settings={"epochs": 1}, options=options)
    return folder


def videos():
    names = [MARKUP, *(f"run{n}" for n in range(1, 12))]
    return [
        dsi.Episode(grey_ramp(24 - n), LABEL if n % 2 else "lost", name)
        for n, name in enumerate(names)
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return explained(tmp_path_factory.mktemp("page"), videos(), stride=2)


class Page:
    def __init__(self, browser, folder):
        self.browser = browser
        browser.get((folder / "report.html").as_uri())

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait(self, condition):
        WebDriverWait(self.browser, 20).until(lambda _: condition())

    def click_timeline(self, share):
        offset = (share - 0.5) * self["#timeline"].size["width"]
        actions = ActionChains(self.browser)
        actions.move_to_element_with_offset(self["#timeline"], offset, 0).click().perform()

    def shows_frame(self, number):
        level = self.browser.execute_script(BRIGHTNESS)
        return level is not None and round(level / 10) == number


@pytest.fixture
def page(browser, folder):
    yield Page(browser, folder)
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_the_verdict_comes_first_and_nothing_is_fetched(page):
    assert page["body"].text.startswith("Verdict: no-evidence")
    assert "too few" in page[".failed"].text
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_names_and_labels_stay_text(page, folder):
    assert MARKUP in page.texts("td")
    assert sorted(page.texts("#gallery h3")) == [LABEL, "lost"]
    assert not page.texts("b, img[src=x]")
    assert list(csv.reader((folder / "scores.csv").read_text().splitlines()))[1][0] == f"'{MARKUP}"


def test_the_list_sorts_and_filters(page):
    page["th[data-key=name]"].click()
    assert page.texts("td:first-child")[-3:] == ["run9", "run10", "run11"]
    page["th[data-key=steps]"].click()
    page["th[data-key=steps]"].click()
    assert page.texts("td:nth-child(3)")[:3] == ["12", "12", "11"]
    page["#filter"].send_keys("RUN1")
    assert sorted(page.texts("tr:not([hidden]) td:first-child")) == ["run1", "run10", "run11"]


def test_a_click_seeks_to_the_frame_and_its_numbers(page, folder):
    page["#filter"].send_keys("run4")
    page["tbody tr:not([hidden])"].click()
    page.click_timeline(0.75)  # step 7 of 10
    page.wait(lambda: page.shows_frame(14))
    rows = csv.DictReader((folder / "scores.csv").read_text().splitlines())
    score = next(float(r["score"]) for r in rows if (r["episode"], r["frame"]) == ("run4", "14"))
    assert page["#readout"].text.startswith(f"step 7 · frame 14 · score {round(score, 3):.2f}")
    page["#timeline"].send_keys(Keys.LEFT)
    page.wait(lambda: page.shows_frame(12))
    page["#play"].click()
    page.wait(lambda: page["#play"].text == "Play" and page.shows_frame(18))


def test_a_moment_of_the_gallery_opens_its_episode(page):
    card = page["#gallery > div:last-child .moment:last-child"]
    name, step = card.text.rpartition(":")[0].rsplit(", ", 1)
    card.click()
    assert page["#title"].text.startswith(name)
    assert page["#readout"].text.startswith(f"{step} ")


def test_a_thousand_vector_episodes_draw_only_the_one_that_is_shown(browser, tmp_path):
    rng = np.random.default_rng(0)
    episodes = [dsi.Episode(rng.normal(size=(10, 20)), rng.normal()) for _ in range(1000)]
    page = Page(browser, explained(tmp_path, episodes))
    assert len(page.texts("tbody tr")) == 1000
    assert page.texts("#gallery h3") == ["highest returns", "lowest returns"]
    assert len(page.texts("#lanes .signal")) == 8
    assert len(page.texts("svg")) < 100
    page.click_timeline(0.35)
    assert page["#readout"].text.startswith("step 3 ")
    assert not page["video"].is_displayed()


def test_a_full_page_says_which_episodes_have_no_video(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_CLIP_BYTES", 1)
    page = Page(browser, explained(tmp_path, videos()))
    assert page["video"].is_displayed()
    page["tbody tr:last-child"].click()
    assert page["#no-clip"].is_displayed()


def page_of_scores(browser, folder, outcomes, tops):
    """Of a method that predicts nothing. A top of None leaves all of an episode's scores at 0."""
    episodes = [dsi.Episode(np.arange(12.0).reshape(6, 2), outcome) for outcome in outcomes]
    dsi.write_episodes(folder / "e.h5", episodes, {"warnings": [], "signals": []})
    scores = {str(n): dsi.StepScores(1.0 * (np.arange(6) == top)) for n, top in enumerate(tops)}
    found = SimpleNamespace(verdict="no-evidence", checks={}, scores=scores)
    with dsi.EpisodeStore(folder / "e.h5") as store:
        writer.write_page(folder / "report.html", found, store)
    return Page(browser, folder)


@pytest.mark.parametrize(
    ("outcomes", "columns"),
    [([None] * 3, ["all episodes"]), ([5, 5, None], ["5"]), ([True, False, True], ["success"])],
    ids=["no outcome", "one outcome", "no marked failure"],
)
def test_scores_need_no_prediction_and_no_top_step(browser, tmp_path, outcomes, columns):
    page = page_of_scores(browser, tmp_path, outcomes, [3, None, 0])
    assert page.texts("#gallery h3") == columns
    assert page["#readout"].text == "step 3 · score 1.00"
    assert not page["th[data-key=turn]"].is_displayed()
    page["th[data-key=top]"].click()
    assert page.texts("td:nth-child(4)") == ["0", "3", "none"]
    page["tbody tr:last-child"].click()
    assert page["#no-top"].is_displayed()
    assert not page["#to-top"].is_enabled()
    assert not any(text.startswith("1,") for text in page.texts(".moment > span:last-child"))
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_a_verification_joins_the_page_and_a_second_replaces_it(browser, tmp_path):
    played = record_gates(tmp_path / "e.h5", 6, gate=7)
    renamed = [replace(played[0], name=MARKUP), *played[1:]]
    dsi.write_episodes(tmp_path / "e.h5", renamed, {"warnings": [], "signals": []})
    marked(tmp_path, tmp_path / "e.h5", lambda each: [8, 12])
    scores = {each.name: dsi.StepScores(1.0 * (np.arange(13) == 8)) for each in renamed}
    with dsi.EpisodeStore(tmp_path / "e.h5") as store:
        found = SimpleNamespace(verdict="no-evidence", checks={}, scores=scores)
        writer.write_page(tmp_path / "report.html", found, store)
    for tries in (1, 2):
        dsi.verify(tmp_path, lambda: Gate(7), at_the_gate, tries=tries, workers=1)
    page, says = Page(browser, tmp_path), "changing this turned the outcome in {} of 2 tries".format
    assert page.texts("#verification h2") == ["Tested in the simulator"]
    assert len(page.texts("tbody tr")) == 6
    assert page.texts(".moment > span:last-child") == [says(2)] * 6
    page["#verification summary"].click()
    links = browser.find_elements("css selector", "#tried button")
    [each for each in links if each.get_attribute("textContent").startswith(MARKUP)][1].click()
    assert page["#title"].text.startswith(MARKUP)
    assert page["#readout"].text.startswith("step 12 ")
    assert page.texts("#tried-here button") == [f"step 8: {says(2)}", f"step 12: {says(0)}"]
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
