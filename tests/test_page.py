"""report.html in real browsers, opened from disk."""

import csv
import time
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from commands import command
from pages import MARKUP, Page, chromium, firefox, marked_folder, record_robot
from recordings import grey_ramp, imported, outcomes_of
from replayable import Gate, Lapsing, after_the_gate, at_the_gate, record, record_gates
from selenium.webdriver import Keys

import dsi
from dsi.explaining.page import details
from dsi.explaining.truth import read_truth

LABEL = "<b>won</b>"
NAMES = [MARKUP, "Épisode one", *(f"run{n}" for n in range(2, 12))]


@pytest.fixture(scope="module", params=[chromium, pytest.param(firefox, marks=pytest.mark.slow)])
def started(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with request.param(downloads) as driver:
        driver.downloads = downloads
        driver.set_window_size(1366, 768)
        yield driver


@pytest.fixture
def browser(started):
    yield started
    started.execute_script("localStorage.clear()")
    if started.name == "chrome":
        assert not [entry for entry in started.get_log("browser") if entry["level"] == "SEVERE"]


def videos():
    """An even one is lost."""
    return [
        dsi.Episode(
            grey_ramp(24 - n), LABEL if n % 2 else "lost", name, tags={"task": "abb"[n % 3]}
        )
        for n, name in enumerate(NAMES)
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "my runs"
    marked_folder(
        folder, videos(), lambda index: None if index == 10 else 4, stride=2, success=LABEL
    )
    return folder


@pytest.fixture
def page(browser, folder):
    return Page(browser, folder / "report.html")


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    """The detector reads only the state, and no option names the cameras."""
    folder = tmp_path_factory.mktemp("robot")
    outcomes = record_robot(folder / "robot")
    marked_folder(folder / "out", folder / "robot", lambda index: 6, outcomes, keys="state")
    return folder


def test_findings_come_first_and_nothing_is_fetched(page):
    assert page["header"].text.splitlines()[:3] == [
        "my runs 12 episodes",
        "Verdict: supported. A reason.",
        "1 of 1 checks passed",
    ]
    assert not page[".passed"].is_displayed()
    assert page.texts(".group h3") == [
        "lost5 of 6 (83%)",
        "lost, no moment1 of 6 (17%)",
        f"{LABEL}6",
    ]
    assert page[".group p"].text.startswith("Usually at step 4")
    assert page["#title"].text.endswith(": lost")
    fetched = page.run("return performance.getEntriesByType('resource').map(each => each.name)")
    assert all(each.startswith(("data:", "blob:")) for each in fetched)


def test_names_and_labels_stay_text(page, folder):
    assert MARKUP in page.listed()
    assert LABEL in page.listed(2)
    assert not page.texts("td b, h3 b, img[src=x]")
    assert list(csv.reader((folder / "scores.csv").read_text().splitlines()))[1][0] == f"'{MARKUP}"


def test_the_list_sorts_and_has_separate_filters(page):
    page["#list th"].click()
    assert page.listed()[-3:] == ["run9", "run10", "run11"]
    page["#search"].send_keys("RUN1")
    assert page.listed() == ["run10", "run11"]
    assert page["#matches"].text == "2 of 12 episodes"
    page.choose("#outcome-filter", LABEL)
    assert page.listed() == ["run11"]
    page["#clear"].click()
    page["#search"].send_keys("lost")
    assert page["#matches"].text == "0 of 12 episodes"
    page["#clear"].click()
    page["#search"].send_keys("episode ONE.mp4")
    assert page.listed() == ["Épisode one"]
    page["#clear"].click()
    page.choose("#group-filter", "lost, no moment")
    assert page.listed() == ["run10"]


def test_results_split_by_the_task(page):
    assert page.texts("#split tr") == [
        f"taskAllNot {LABEL}lostlost, no moment",
        "a450%20",
        "b850%31",
    ]
    page["#split tr:nth-child(2) td:nth-child(4) button"].click()
    assert sorted(page.listed()) == [MARKUP, "run6"]


def test_keys_work_wherever_the_focus_is(page):
    first, second = page.listed()[:2]
    for focused in ("body", "#speed", "#list th button", "#compare input", "#checks summary"):
        page.run("document.querySelector(arguments[0]).focus()", focused)
        page.press("n", Keys.RIGHT)
        page.shows(second, 5)
        page.press("p")
        page.shows(first, 4)
        page.press(" ")
        page.wait(lambda: page["#readout"].text.split()[1] != "4")
    assert page["#compare input"].is_selected()
    assert not page[".passed"].is_displayed()
    page.press("/", "run8", Keys.ENTER, Keys.LEFT)
    page.shows("run8", 3)
    page.press("m")
    page.shows("run8", 4)


def test_an_address_survives_reload_and_back(page, browser, folder):
    page.press("/", "onerror", Keys.ENTER, Keys.RIGHT, Keys.RIGHT)
    page.wait(lambda: "step=6" in browser.current_url)
    sent = "#" + browser.current_url.partition("#")[2]
    browser.refresh()
    page.shows(MARKUP, 6)
    page["#clear"].click()
    page.press("/", "run7", Keys.ENTER)
    page.shows("run7", 4)
    browser.back()
    page.shows(MARKUP, 6)
    Page(browser, folder / "report.html", sent).shows(MARKUP, 6)
    Page(browser, folder / "report.html", "#episode=run7&step=999").shows("run7", 8)


def test_a_review_survives_a_reload_and_is_read_by_explain(page, browser, tmp_path):
    page.press("/", "onerror", Keys.ENTER, "c", "1")
    page["#clear"].click()
    page.press("/", "run4", Keys.ENTER, "c", Keys.RIGHT, "c")
    page.wait(lambda: "step=5" in browser.current_url)
    browser.refresh()
    page.shows("run4", 5)
    assert page.texts("#moments button") == ["step 4: hurt", "step 5: confirmed ✓"]
    corrected = imported(videos(), tmp_path, page.download("outcomes"))
    assert outcomes_of(corrected) == {e.name: e.outcome for e in videos()} | {MARKUP: LABEL}
    assert corrected["run3"].tags["task"] == "a"
    with dsi.EpisodeStore(tmp_path / ".imported.h5") as episodes:  # at another stride
        assert read_truth(page.download("truth"), episodes, None) == {0: [8], 4: [10]}
    assert "\n\"'=1+1" in page.download("truth").read_text()


def test_a_failure_plays_beside_a_success_aligned_at_the_moment(browser, tmp_path):
    """The right success passes through the same frames, three steps later."""
    corner = np.zeros((16, 32, 32, 3), np.uint8)
    corner[np.arange(16), 16:, 16 + np.arange(16)] = 250
    moving = np.maximum(grey_ramp(16), corner)
    late = np.concatenate([moving[[0, 0, 0]], moving])
    episodes = [
        dsi.Episode(moving, False, "fails"),
        dsi.Episode(moving[:, :, ::-1], True, "unlike"),
    ]
    marked_folder(tmp_path, [*episodes, dsi.Episode(late, True, "late")], lambda index: 9)
    page = Page(browser, tmp_path / "report.html")
    assert page.texts("figcaption") == ["fails: failure", "late: success, the most similar"]
    page.wait(lambda: page.frames() == [9, 9])
    page.press(" ")
    page.wait(lambda: page["#play"].text == "Play" and page.frames() == [15, 15])
    page["#compare input"].click()
    page.wait(lambda: page.frames() == [15])


def test_all_cameras_keep_their_size_and_their_speed(browser, robot):
    page = Page(browser, robot / "out/report.html")
    assert page["h1"].text.endswith("/robot 6 episodes")
    assert page.texts(".picture small") == ["front", "wrist"] * 2
    page.wait(lambda: page.frames()[:2] == [6, 12])
    assert page["video"].get_property("videoWidth") == 160
    page.click_timeline(0.2)
    page.wait(lambda: page.frames()[:2] == [2, 4])
    assert page["#readout"].text == "step 2 · 0.2 s"
    assert page["#speed option:checked"].get_attribute("textContent") == "True speed"
    began = time.monotonic()
    page.press(" ")
    page.wait(lambda: page.frames()[:2] == [11, 22])
    assert time.monotonic() - began > 0.9


def test_signals_have_names_values_and_scales(browser, robot):
    page = Page(browser, robot / "out/report.html")
    page["#compare input"].click()
    page.wait(lambda: not page.texts("span.partner"))
    labels = [" ".join(page.texts(f".signal:nth-child({n}) > div > span")) for n in (3, 4)]
    assert labels[0].startswith("grip 0 ")
    assert labels[0].endswith("of the turn at step 6 0 to 1")
    assert labels[1].startswith("height 1001.5 ")
    assert labels[1].endswith("1000 to 1002.75")


def test_the_page_fits_a_laptop_and_a_phone_and_has_a_dark_theme(browser, robot):
    page = Page(browser, robot / "out/report.html")
    bottom = "return document.querySelector('.forecast').getBoundingClientRect().bottom"
    assert page.run(bottom) < page.run("return innerHeight") <= 768
    if browser.name != "chrome":  # Firefox has no window so narrow, nor a way to choose a theme
        return
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    try:
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
        assert page.run("return document.documentElement.scrollWidth") == 390
        assert page["#list table"].rect["x"] + page["#list table"].rect["width"] <= 390
        assert page["body"].value_of_css_property("background-color") == "rgba(21, 24, 27, 1)"
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {})


def vector_page(browser, folder, outcomes, verdict="supported", step_of=lambda index: 3):
    episodes = [dsi.Episode(np.arange(12.0).reshape(6, 2), outcome) for outcome in outcomes]
    marked_folder(folder, episodes, step_of, verdict=verdict)
    return Page(browser, folder / "report.html")


def test_every_class_has_its_curve_and_its_card_and_a_drop_turns_down(browser, tmp_path):
    classes = ["bump", "drop", "miss", "stall", "success"]
    page = vector_page(browser, tmp_path, classes * 2)
    assert sorted(page.texts(".group h3 button")) == classes
    assert page.texts(".forecast b") == [f"probability of {each}" for each in classes]
    assert len(page.texts(".forecast polyline:not(.partner)")) == 5
    turns = dict(zip(page.listed(2), page.listed(6), strict=True))
    assert turns == dict.fromkeys(classes, "-0.2") | {"success": "+0.8"}


def test_without_a_best_class_a_turn_has_no_sign(browser, tmp_path):
    page = vector_page(browser, tmp_path, ["old policy", "new policy"] * 2)
    assert page["#findings h2"].text == "Where the episodes differ"
    assert page.listed(6) == [f"to {each}" for each in page.listed(2)]


def test_returns_can_be_filtered_and_corrected(browser, tmp_path):
    page = vector_page(browser, tmp_path, [-5.5, 1, 20, 30])
    page.choose("#outcome-filter", "low return")
    assert page.listed(2) == ["-5.5", "1"]
    page["#outcomes input"].send_keys(Keys.END, Keys.BACKSPACE * 4, "-2.25", Keys.ENTER)
    assert page.download("outcomes").read_text().split()[1:3] == ["0,-2.25", "1,1"]


def test_without_evidence_the_gallery_is_folded_away(browser, tmp_path):
    page = vector_page(
        browser, tmp_path, [True, False] * 2, "no-evidence", [3, None, 3, 3].__getitem__
    )
    assert page["#unsure"].text.endswith("Do not act on these scores.")
    assert not page[".group"].is_displayed()
    page.press("n")
    page.shows("1", 0)
    assert page["#moments"].text == "No step of this episode stands out."


def test_explain_shows_its_checks_baselines_and_hits(browser, tmp_path):
    rng = np.random.default_rng(0)
    episodes = rng.normal(0, 0.1, (40, 12, 3))
    episodes[::2, 5:, 1] += 3
    (tmp_path / "truth.csv").write_text("episode,step\n0,5\n2,5\n4,11\n6,5\n")
    won = [bool(n % 2) for n in range(40)]
    found = dsi.explain(list(episodes), won, output=tmp_path, folds=2, truth=tmp_path / "truth.csv")
    page = Page(browser, tmp_path / "report.html")
    assert page["#verdict"].text == f"Verdict: {found.verdict}. {found.reasons[0]}"
    assert "75% of your known moments found" in page["#checks summary"].text
    assert page.texts(".comparison") == found.comparisons
    assert len(found.comparisons) == 3
    assert sorted(page.texts("#checks li")) == sorted(each.says for each in found.checks.values())
    assert page[".group p"].text.startswith(
        "Usually at step 5. What moved the forecast: signal 1 (rising)."
    )


def test_a_full_page_says_what_it_left_out(browser, tmp_path, monkeypatch):
    monkeypatch.setitem(details.MAX_BYTES, "footage", 1)
    monkeypatch.setitem(details.MAX_BYTES, "curves", 2000)
    marked_folder(tmp_path, videos(), lambda index: 4, success=LABEL)
    page = Page(browser, tmp_path / "report.html")
    held = len(page.texts("script[id^=episode]"))
    assert page.texts(".left-out") == [
        f"To keep the page small, {held - 1} of 12 episodes have no video.",
        f"To keep the page small, {12 - held} of 12 episodes are only listed.",
    ]
    assert page["video"].is_displayed()
    page.press("n")
    page.wait(lambda: "has no video" in page["#lacking"].text)
    page.press(*"n" * 10)
    page.wait(lambda: "has no details" in page["#lacking"].text)


def test_a_verification_joins_the_page_and_a_second_replaces_it(browser, tmp_path):
    played = record_gates(tmp_path / "played.h5", 6, gate=7)
    dsi.write_episodes(tmp_path / "e.h5", [replace(played[0], name=MARKUP), *played[1:]])
    marked_folder(tmp_path, tmp_path / "e.h5", lambda index: 8)
    with (tmp_path / "moments.csv").open("a", newline="") as file:
        csv.writer(file).writerow([f"'{MARKUP}", 12])
    for tries in (1, 2):
        dsi.verify(tmp_path, lambda: Gate(7), at_the_gate, tries=tries, workers=1)
    page = Page(browser, tmp_path / "report.html")
    says = "changing this turned the outcome in {} of 2 tries".format
    assert len(page.texts("#verification")) == 1
    assert set(page.texts(".example .tried")) == {says(2)}
    assert page.texts("#moments button")[0] == f"step 8: hurt · {says(2)}"
    assert "Failures rescued, in 3 of 3 episodes. The outcome is" in page["#simulator"].text
    page["#simulator summary b"].click()
    page["#verification summary"].click()
    page["#tried button:last-of-type"].click()
    page.shows(MARKUP, 12)
    assert page.texts("#moments button")[-1] == f"step 12: {says(0)}"


def test_a_verification_changes_the_verdict_either_way(browser, tmp_path):
    played = record_gates(tmp_path / "e.h5", 24)
    marked_folder(tmp_path, tmp_path / "e.h5", lambda index: 12)
    right = "".join(f"{each.name},{after_the_gate(each)[0]}\n" for each in played)
    for verdict, reason in (("no-evidence", "did worse than"), ("supported", "more outcomes than")):
        dsi.verify(tmp_path, Gate, at_the_gate, tries=2, width=1, workers=1)
        page = Page(browser, tmp_path / "report.html")
        assert page["#verdict"].text.startswith(f"Verdict: {verdict}. In the simulator")
        assert reason in page["#verdict"].text
        assert page["body"].get_attribute("class") == verdict
        assert page[".group"].is_displayed() == (verdict == "supported")
        (tmp_path / "moments.csv").write_text(f"episode,step\n{right}")


class Drawn(Gate):
    """Its picture is as bright as the step's number, and 10 more once the gate is passed."""

    metadata = gym.Env.metadata | {"render_modes": ["rgb_array"]}

    def render(self):
        assert self.render_mode == "rgb_array"
        return np.full((32, 32, 3), 10 * self.now + 100 * self.passed, np.uint8)


def test_a_rewound_failure_is_filmed_beside_its_rescue_and_its_forecast(browser, tmp_path):
    played = record(tmp_path / "played.h5", Drawn(7), Lapsing(), 6)
    failure = next(each for each in played if each.outcome == "failure")
    success = next(each for each in played if each.outcome == "success")
    dsi.write_episodes(tmp_path / "e.h5", [replace(failure, name=MARKUP), success])
    marked_folder(tmp_path / "x", tmp_path / "e.h5", lambda index: 5, stride=2)
    dsi.rewind(tmp_path / "x", lambda: Drawn(7), Lapsing(), output=tmp_path / "x", workers=1)
    page = Page(browser, tmp_path / "x/rewind.html")
    assert page["#verdict"].text.startswith("Of 1 failure: 1 lost at one step.")
    assert page.texts(".group h3") == ["Lost at one step1", "Rescues1"]
    page.shows(MARKUP, 8)
    page.wait(lambda: page.frames() == [8, 18])
    assert page.texts("#moments button")[0].endswith("by its action")
    assert float(page[".measured .value"].text) < 0.1
    assert page[".forecast .value"].text == "0.50"
    page.press(Keys.RIGHT, Keys.RIGHT)
    page.wait(lambda: page[".forecast .value"].text == "0.00")
    page.press("n")
    page.shows(f"{MARKUP} (rescued)", 7)
    assert Page(browser, tmp_path / "x/report.html")["#verdict"].text.startswith("Verdict")


def test_labelling_takes_one_key_an_episode(browser, robot, tmp_path):
    command("label", robot / "robot/front", "-o", tmp_path / "label.html")
    page = Page(browser, tmp_path / "label.html")
    page.wait(lambda: page.frames() == [0])
    page.press("1", "2", "2")
    browser.get((tmp_path / "label.html").as_uri())  # it goes on where the labels end
    page.shows("ep3", 0)
    page.press("1")
    page.wait(lambda: page["#title"].text.startswith("ep4") and page.frames() == [11])
    labelled = imported(robot / "robot/front", tmp_path, page.download("outcomes"))
    assert [*outcomes_of(labelled).values()] == [
        *["success", "failure", "failure", "success"],
        None,
        None,
    ]


@pytest.mark.slow
def test_five_thousand_episodes_are_usable_within_two_seconds(browser, tmp_path):
    rng = np.random.default_rng(0)
    episodes = [dsi.Episode(rng.normal(size=(70, 28)), n % 3 > 0) for n in range(5000)]
    marked_folder(tmp_path, episodes, lambda index: 5 + index % 60)
    page = Page(browser, tmp_path / "report.html")
    assert page.run("return performance.getEntriesByType('navigation')[0].loadEventEnd") < 2000
    second = page.listed()[1]
    page.press("n")
    page.wait(lambda: page["#title"].text.startswith(f"{second}:"))
    assert page["#matches"].text == "5000 of 5000 episodes; 1 to 100 listed"
