"""report.html in real browsers, opened from disk."""

import csv
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from pages import MARKUP, Page, marked_folder, record_robot
from recordings import grey_ramp, imported, outcomes_of
from replayable import Gate, Lapsing, after_the_gate, at_the_gate, record, record_gates
from selenium.webdriver import Keys
from test_import_bags import image, write_bag

import dsi
from dsi.explaining import findings
from dsi.explaining.attribution import Attribution, Region
from dsi.explaining.page import details
from dsi.explaining.truth import read_truth

pytest_plugins = ["browsers"]

LABEL = "<b>won</b>"
NAMES = [MARKUP, "Épisode one", *(f"run{n}" for n in range(2, 12))]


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
        f"taskAllNot {LABEL}Groups",
        "a450%lost: 2",
        "b850%lost: 3lost, no moment: 1",
    ]
    page["#split tr:nth-child(2) td:nth-child(4) button"].click()
    assert sorted(page.listed()) == [MARKUP, "run6"]


def test_keys_work_wherever_the_focus_is(page):
    first, second = page.listed()[:2]
    for clicked in ("h1", "#loop input", "#compare input", "#checks summary", "#speed"):
        if clicked == "#speed":
            page.run("dispatchEvent(new PointerEvent('pointerdown'))")  # an option's click has none
            page.choose(clicked, "5 steps/s")
        else:
            page[clicked].click()
        page.press("n", Keys.RIGHT)
        page.shows(second, 5)
        page.press("p")
        page.shows(first, 4)
        page.press(" ")
        page.wait(lambda: page["#readout"].text.split()[1] != "4")
    assert not page["#compare input"].is_selected()
    assert page[".passed"].is_displayed()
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
    page.press("/", "run4", Keys.ENTER, Keys.RIGHT, "c")
    page.wait(lambda: "step=5" in browser.current_url)
    browser.refresh()
    page.shows("run4", 5)
    assert page.texts("#moments button") == [
        "step 4: hurt · moved to step 5",
        "step 5: confirmed ✓",
    ]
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
    page["#loop input"].click()
    page.press(" ")
    page.wait(lambda: page["#play"].text == "Play" and page.frames() == [15, 15])
    page.press("1")
    assert page.texts("figcaption")[0] == "fails: success"
    page["#compare input"].click()
    page.wait(lambda: page.frames() == [15])


def test_all_cameras_keep_their_size_and_their_speed(browser, robot):
    page = Page(browser, robot / "out/report.html")
    assert page["h1"].text.endswith("/robot 6 episodes")
    assert page.texts("#screens small") == ["front", "wrist"] * 2
    page.wait(lambda: page.frames()[:2] == [6, 12])
    assert page["video"].get_property("videoWidth") == 160
    page.click_timeline(0.2)
    page.wait(lambda: page.frames()[:2] == [2, 4])
    assert page["#readout"].text == "step 2 · 0.2 s"
    assert page["#speed option:checked"].get_attribute("textContent") == "True speed"
    page["#loop input"].click()
    page.run("performance.now = () => 0")  # from here on, time passes only when we say so
    page.press(" ")
    page.wait(lambda: page["#play"].text == "Pause")
    for milliseconds, step in (390, 5), (410, 6), (890, 10), (910, 11):
        page.run(f"performance.now = () => {milliseconds}")
        page.shows("ep1", step)
    page.wait(lambda: page.frames()[:2] == [11, 22])


def test_signals_have_names_values_and_scales(browser, robot):
    page = Page(browser, robot / "out/report.html")
    page["#compare input"].click()
    page.wait(lambda: not page.texts("span.partner"))
    labels = [" ".join(page.texts(f".signal:nth-child({n}) > div > span")) for n in (3, 4)]
    assert labels[0].startswith("grip 0 ")
    assert labels[0].endswith("of the turn at step 6 0 to 1")
    assert labels[1].startswith("height 1001.5 ")
    assert labels[1].endswith("1000 to 1002.75")


def test_a_laptop_shows_the_forecast_and_an_axis(browser, robot):
    page = Page(browser, robot / "out/report.html")
    bottom = "return document.querySelector('.forecast').getBoundingClientRect().bottom"
    assert page.run(bottom) < page.run("return innerHeight") <= 768
    assert page.texts("#axis span")[:4] == ["step 0 · 0 s", "2 · 0.2 s", "4 · 0.4 s", "6 · 0.6 s"]
    assert page["#axis span:nth-child(4)"].rect["x"] == pytest.approx(
        page["#cursor"].rect["x"], abs=2
    )


def test_a_phone_shows_what_is_tapped_or_linked_and_has_a_dark_theme(phone, folder):
    page = Page(phone, folder / "report.html")
    assert page.run("return document.documentElement.scrollWidth") == 390
    for _ in range(2):  # also if that episode is open already
        page.run("scrollTo(0, 0)")
        assert not page.sees("video")
        page[".example"].click()
        page.wait(lambda: page.sees("#title") and page.sees("video") and page.sees("#play"))
    page = Page(phone, folder / "report.html", "#episode=run4&step=2")
    page.wait(lambda: page.sees("#title") and page.sees("video") and page.sees("#play"))
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    phone.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    assert page["body"].value_of_css_property("background-color") == "rgba(21, 24, 27, 1)"


def test_a_finger_scrolls_over_the_timeline_and_drags_along_it(phone, folder):
    page = Page(phone, folder / "report.html", "#episode=run4&step=0")
    page.wait(lambda: page.sees("#timeline svg"))

    def swipe(across, up):
        y = page.run("return document.querySelector('#timeline svg').getBoundingClientRect().y") + 9
        for n, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
            points = [{"x": 100 + across * n / 4, "y": y - up * n / 4}] * (kind != "touchEnd")
            phone.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    swipe(270, 0)
    page.shows("run4", 9)
    scrolled = page.run("return scrollY")
    swipe(4, -100)
    page.wait(lambda: page.run("return scrollY") < scrolled)
    assert page["#readout"].text.startswith("step 9")


@pytest.mark.parametrize("screen", ["browser", "phone"])
def test_the_split_table_hides_and_breaks_nothing(request, browser, tmp_path, screen):
    request.getfixturevalue(screen)
    classes = ["success", *(f"failure_of_kind_{n}" for n in range(6))]
    runs = [
        dsi.Episode(np.eye(3), each, tags={"task": "north" if n else "southwestern"})
        for each in classes
        for n in range(13)
    ]
    marked_folder(tmp_path, runs, lambda index: 1)
    page = Page(browser, tmp_path / "report.html")
    box = page["#split .scroll"]
    assert box.get_property("scrollWidth") == box.get_property("clientWidth")
    assert page.texts("#split tr:nth-child(2) button") == ["84", *(f"{c}: 12" for c in classes[1:])]
    assert {e.size["height"] < 24 for e in box.find_elements("css selector", "div, button")} == {
        True
    }


def test_the_list_follows_the_episode_and_keeps_its_sort(page, browser):
    for _ in range(2):
        page["#list th"].click()
    order = page.listed()
    assert order[:3] == ["run11", "run10", "run9"]
    page["#list td"].click()
    page.run("document.querySelector('#browser').scrollTo(0, 0)")
    page.press(*"n" * 10)
    assert page["#position"].text == "11 of 12"
    assert page.sees("#list .shown")
    page.wait(lambda: "sort=-Episode" in browser.current_url)
    browser.refresh()
    page.shows(order[10], 4)
    assert page.listed() == order


def test_the_search_finds_what_was_meant(browser, tmp_path):
    runs = [dsi.Episode(np.eye(3), n > 12, f"run{n}") for n in (12, 1, 7, 17, 70)]
    marked_folder(tmp_path, runs, lambda index: 1)
    page = Page(browser, tmp_path / "report.html")
    for typed, name in [
        (["run7_camera.mp4"], "run7"),
        (["run1"], "run1"),
        (["videos/run17-wrist.mp4"], "run17"),
        (["run1", Keys.DOWN, Keys.DOWN], "run12"),
    ]:
        page.press("/", *typed, Keys.ENTER)  # over the old query
        page.shows(name, 1)
    page.press("/", Keys.ESCAPE)
    assert (page["#search"].get_property("value"), len(page.listed())) == ("", 5)


def test_a_link_to_an_unknown_episode_says_so(browser, folder):
    page = Page(browser, folder / "report.html", "#episode=run99&step=2")
    assert page["#notice"].text.startswith("This page has no episode “run99”.")
    page.press("n")
    assert not page["#notice"].is_displayed()


def test_every_control_works_by_keyboard(page):
    page["#compare input"].send_keys(" ")
    assert (page["#compare input"].is_selected(), page["#play"].text) == (False, "Play")
    page["#checks summary"].send_keys(" ")
    assert page[".passed"].is_displayed()
    page["#speed"].send_keys(Keys.DOWN)
    assert page["#speed"].get_property("value") == "2"
    page["#list th button"].send_keys(" ")
    assert page.listed()[-1] == "run11"
    page["#list th:last-child button"].send_keys(Keys.TAB)
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.shows("run2", 4)
    page.press(Keys.TAB, Keys.ENTER, Keys.END)
    page.shows("run3", 10)


def test_an_example_loops_around_its_moment(browser, tmp_path):
    runs = [dsi.Episode(np.arange(100.0)[:, None], won) for won in (False, True)]
    marked_folder(tmp_path, runs, lambda index: 50)
    page = Page(browser, tmp_path / "report.html")
    page.choose("#speed", "40 steps/s")
    page.run("""window.seen = []; const slider = document.querySelector("#timeline");
        const note = () => seen.push(+slider.ariaValueNow);
        new MutationObserver(note).observe(slider, {attributes: true})""")
    page[".example"].click()
    page.wait(lambda: page.run("return seen.filter((step) => step === 60).length") > 1)
    seen = page.run("return seen")
    assert (min(seen), max(seen)) == (35, 60)
    page.press("c")  # whichever step is passing
    assert page.download("truth").read_text().split() == ["episode,frame", "0,50"]


def test_thumbnails_are_of_the_camera_that_shows_the_moment(browser, tmp_path):
    """The first camera flickers all the time. In the second, a light goes on."""
    flicker = grey_ramp(20)[[0, 19, 9] * 4]
    light = grey_ramp(20)[[2] * 6 + [10] * 6]
    runs = [dsi.Episode(np.eye(12), won, shown={"a": flicker, "b": light}) for won in (False, True)]
    marked_folder(tmp_path, runs, lambda index: 6)
    page = Page(browser, tmp_path / "report.html")
    assert page.texts(".example .picture small")[:2] == ["before", "after"]
    assert page.frames("img")[:2] == [2, 10]


def test_a_region_is_framed_at_its_moment_at_any_stride(browser, tmp_path, monkeypatch):
    cause = Attribution("observations", 1, "observations", None, Region(0.5, 0.25, 0.25, 0.5), None)
    monkeypatch.setattr(findings, "attribute", lambda occlusion, names: [cause])
    marked_folder(tmp_path, videos()[2:4], lambda index: 4, stride=3, success=LABEL)
    page = Page(browser, tmp_path / "report.html")
    page.wait(lambda: page.frames()[:1] == [12])
    assert page["#readout"].text == "step 4 · frame 12"
    assert page.texts("#moments button") == ["step 4: hurt"]
    for picture in ("#screens .picture", ".example .picture + .picture"):
        whole, part = page[picture].rect, page[f"{picture} .region"].rect
        box = [part["x"] - whole["x"], part["y"] - whole["y"], part["width"], part["height"]]
        assert np.divide(box, whole["width"]) == pytest.approx(cause.region, abs=0.03)
    page.press(Keys.HOME)
    assert not page["#screens .region"].is_displayed()


def test_a_bags_cameras_are_matched_by_its_clock(browser, tmp_path):
    """The second camera has as many frames, but begins 0.3 s earlier."""
    messages = [
        (topic, start + n / 10, *image(frame, "rgb8"))
        for topic, start in (("/front", 0.3), ("/wrist", 0))
        for n, frame in enumerate(grey_ramp(12))
    ]
    bags = [write_bag(tmp_path / f"{name}.bag", messages, "bag") for name in "ab"]
    marked_folder(tmp_path / "out", bags, lambda index: 5, [False, True], keys="front")
    page = Page(browser, tmp_path / "out/report.html")
    page.wait(lambda: page.frames()[:2] == [5, 8])
    assert page[".group p"].text.startswith("At 0.5 s, step 5. Times count from an episode")


def test_the_usual_time_is_that_of_the_usual_step(browser, tmp_path):
    runs = [dsi.Episode(np.eye(40), n > 1, source_times=np.arange(40) / 25) for n in range(3)]
    marked_folder(tmp_path, runs, [35, 37, 5].__getitem__)
    page = Page(browser, tmp_path / "report.html", "#episode=0")
    assert page[".group p"].text.startswith("Usually at 1.4 s, step 35")
    assert page["#readout"].text == "step 35 · 1.4 s"


def test_a_moment_says_what_the_forecast_does(browser, tmp_path):
    def turning(before, after):
        chances = np.array([before] * 3 + [after] * 3).T
        return dsi.StepScores(np.eye(6)[3], chances[-1], dict(zip(classes, chances, strict=True)))

    classes = ["crash", "success", "timeout"]
    edit = {
        "1": turning([0.9, 0, 0.1], [0.9, 0.001, 0.099]),
        "2": turning([0.7, 0.1, 0.2], [0, 0.2, 0.8]),
        "3": turning([0.4, 0.2, 0.4], [0, 1, 0]),
    }
    runs = [dsi.Episode(np.zeros((6, 2)), outcome) for outcome in [*classes, None]]
    marked_folder(tmp_path, runs, lambda index: 3, edit=edit)
    effects = ["toward crash", "the forecast hardly moves", "toward timeout", "toward success"]
    for name, effect in enumerate(effects):
        page = Page(browser, tmp_path / "report.html", f"#episode={name}")
        page.shows(name, 3)
        assert page.texts("#moments button") == [f"step 3: {effect} · no attribution"]
    assert page.texts(".group p")[2] == "No step that hurt stands out in them."


def vector_page(browser, folder, outcomes, verdict="supported", step_of=lambda index: 3):
    episodes = [dsi.Episode(np.arange(12.0).reshape(6, 2), outcome) for outcome in outcomes]
    marked_folder(folder, episodes, step_of, verdict=verdict)
    return Page(browser, folder / "report.html")


def test_every_class_has_its_curve_and_its_card_and_a_turn_names_it(browser, tmp_path):
    classes = ["bump", "drop", "miss", "stall", "success"]
    page = vector_page(browser, tmp_path, classes * 2)
    assert sorted(page.texts(".group h3 button")) == classes
    assert page.texts(".forecast b") == [f"probability of {each}" for each in classes]
    assert len(page.texts(".forecast polyline:not(.partner)")) == 5
    turns = dict(zip(page.listed(2), page.listed(6), strict=True))
    assert turns == {each: f"to {each}" for each in classes}


def test_without_a_best_class_a_turn_has_no_sign(browser, tmp_path):
    page = vector_page(browser, tmp_path, ["old policy", "new policy"] * 2)
    assert page["#findings h2"].text == "Where the episodes differ"
    assert page.listed(6) == [f"to {each}" for each in page.listed(2)]


def test_returns_can_be_filtered_and_corrected(browser, tmp_path):
    page = vector_page(browser, tmp_path, [-5.5, 1, 20, 30])
    assert page["#line"].text == "A return is low if it lies below the mean, 11.375."
    assert page["#compare"].text == "Beside the most similar, 2: 20"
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
    (tmp_path / "truth.csv").write_text("episode,step\n0,5\n2,5\n4,11\n6,5\n6,1\n6,9\n")
    won = [bool(n % 2) for n in range(40)]
    found = dsi.explain(list(episodes), won, output=tmp_path, folds=2, truth=tmp_path / "truth.csv")
    page = Page(browser, tmp_path / "report.html")
    assert page["#verdict"].text == f"Verdict: {found.verdict}. {found.reasons[0]}"
    assert "the top step is at a known moment in 75% of 4 episodes" in page["#checks summary"].text
    assert page.download("truth").read_text().split()[-3:] == ["6,1", "6,5", "6,9"]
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
    page.press(" ", "c", "m", Keys.RIGHT, "2")
    assert page["#download-outcomes"].text.endswith("(1 changed)")


def test_a_verification_joins_the_page_and_a_second_replaces_it(browser, tmp_path):
    played = record_gates(tmp_path / "played.h5", 6, gate=7)
    dsi.write_episodes(tmp_path / "e.h5", [replace(played[0], name=MARKUP), *played[1:]])
    marked_folder(tmp_path, tmp_path / "e.h5", lambda index: 8)
    with (tmp_path / "moments.csv").open("a", newline="") as file:
        csv.writer(file).writerow([f"'{MARKUP}", 12])
    for tries in (1, 2):
        found = dsi.verify(tmp_path, lambda: Gate(7), at_the_gate, tries=tries, workers=1)
    page = Page(browser, tmp_path / "report.html")
    says = "changing this turned the outcome in {} of 2 tries".format
    assert len(page.texts("#verification")) == 1
    assert set(page.texts(".example .tried")) == {says(2)}
    assert page.texts("#moments button")[0] == f"step 8: hurt · {says(2)}"
    assert "Failures rescued, in 3 of 3 episodes. The outcome is" in page["#simulator"].text
    page["#simulator summary b"].click()
    sides = [side for _, side in found.sides()]
    assert page.texts("#simulator td") == [cell for s in sides for row in s.rows() for cell in row]
    assert page["#simulator"].get_property("scrollWidth") <= page["#simulator"].size["width"] + 1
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
