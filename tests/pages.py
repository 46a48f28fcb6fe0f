"""Folders of `dsi explain` with moments of our choice, and their pages in a browser."""

import os
import shutil

import numpy as np
import pytest
from recordings import grey_ramp, write_video
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

import dsi
from dsi.detectors.api import detector_class
from dsi.detectors.data import DataSummary
from dsi.explaining.checks import Check
from dsi.explaining.findings import with_findings
from dsi.explaining.footage import Imported
from dsi.explaining.moments import moments_of
from dsi.explaining.outputs import write_outputs
from dsi.importing.options import ImportOptions

MARKUP = '=1+1</script><img src=x onerror=alert(1)>{{ 7 }}, "#&é'
_FRAMES_SHOWN = """
return [...document.querySelectorAll("video")].map((video) => {
  if (video.seeking || video.readyState < 2) return null;
  const context = document.createElement("canvas").getContext("2d");
  context.drawImage(video, 0, 0);
  return Math.round(context.getImageData(8, 8, 1, 1).data[1] / 10);
});
"""


def marked_folder(folder, source, step_of, outcomes=None, verdict="supported", **options):
    """At `step_of(index)`, or nowhere if that is None, the forecast turns to the true outcome."""
    (work := folder / ".work").mkdir(parents=True)
    dsi.import_episodes(source, work / "e.h5", outcomes, options=options)
    with dsi.EpisodeStore(work / "e.h5") as episodes:
        data, scores, moments = DataSummary.of(episodes), {}, {}
        targets = data.rows(episodes.outcomes)
        for index, name in enumerate(episodes.names):
            steps, top = np.arange(episodes.lengths[index]), step_of(index)
            is_known = steps[:, None] >= (np.inf if top is None else top)
            forecasts = np.where(is_known, targets[index], targets.mean(0))
            chances = dict(zip(data.classes, forecasts.T, strict=False))
            score = (0.9 - 0.1 * index / len(episodes)) * (steps == top)
            scores[name] = dsi.StepScores(score, forecasts[:, -1], chances)
            moments[name] = moments_of(
                scores[name], None, episodes.origin(index), 1, data, targets.mean(0)
            )
        blind = detector_class("frame-difference")
        model = blind(blind.settings_type(), data, 0)
        checks = {"one": Check(verdict == "supported", "A check; what to try.", 0)}
        found = dsi.Explanation(verdict, ["A reason."], checks, scores, {}, model, moments)
        found = with_findings(found, episodes)
        given = source if isinstance(source, list) else [source]
        write_outputs(
            found, episodes, Imported.now(given, ImportOptions.parse(options, "")), {}, work
        )
    return found


def record_robot(folder, count=6):
    """Two cameras at 10 and 20 frames a second, and a state. Frame k has the brightness 10 k."""
    (folder / "state").mkdir(parents=True)
    for number in range(count):
        write_video(folder / "front" / f"ep{number}.mp4", grey_ramp(12, shape=(120, 160)), 10)
        write_video(folder / "wrist" / f"ep{number}.mp4", grey_ramp(24), 20)
        grip = [1 - number % 2 * (step >= 6) for step in range(12)]
        rows = [f"{step / 10},{1000 + step / 4},{grip[step]}\n" for step in range(12)]
        (folder / "state" / f"ep{number}.csv").write_text("time,height,grip\n" + "".join(rows))
    return [number % 2 == 0 for number in range(count)]


def chromium(downloads):
    program, driver = _programs(("chromium",), "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless", "disable-gpu", "disable-background-networking"
    for flag in flags + ("no-sandbox",) * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(downloads):
    program, driver = _programs(("firefox-esr", "firefox"), "geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def _programs(names, driver):
    found = next(filter(None, map(shutil.which, names)), None), shutil.which(driver)
    if None in found:
        pytest.skip(f"needs {names[-1]} and {driver}")
    return found


class Page:
    def __init__(self, browser, file, address=""):
        self.browser = browser
        browser.get("about:blank")
        browser.get(file.as_uri() + address)
        self.wait(lambda: self.texts("#title") != [""] and self.texts("#readout") != [""])

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def wait(self, condition):
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: condition())

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def choose(self, selector, text):
        options = self[selector].find_elements("css selector", "option")
        next(each for each in options if each.get_attribute("textContent") == text).click()

    def click_timeline(self, share):
        lane = self["#timeline svg"]
        offset = int((share - 0.5) * lane.size["width"])
        ActionChains(self.browser, 0).move_to_element_with_offset(lane, offset, 0).click().perform()

    def shows(self, name, step):
        """Waits for that episode and step."""
        self.wait(lambda: self.texts("#title")[0].startswith(f"{name}: "))
        self.wait(lambda: self.texts("#readout")[0].split(" · ")[0] == f"step {step}")

    def frames(self):
        """The number of the frame that each video shows."""
        return self.run(_FRAMES_SHOWN)

    def listed(self, column=1):
        return self.texts(f"#list td:nth-child({column})")

    def download(self, name):
        (file := self.browser.downloads / f"{name}.csv").unlink(missing_ok=True)
        self[f"#download-{name}"].click()
        self.wait(lambda: file.exists() and file.stat().st_size)
        return file
