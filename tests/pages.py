"""Folders of `dsi explain` with moments of our choice, and their pages in a browser."""

from dataclasses import replace

import numpy as np
from recordings import grey_ramp, write_video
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
from dsi.explaining.truth import read_truth
from dsi.importing.importer import write_import
from dsi.importing.options import ImportOptions

MARKUP = '=1+1</script><img src=x onerror=alert(1)>{{ 7 }}, "#&é'
_FRAMES_SHOWN = """
return [...document.querySelectorAll(arguments[0])].map((video) => {
  if (video.seeking || video.readyState < 2) return null;
  const context = document.createElement("canvas").getContext("2d");
  context.drawImage(video, 0, 0);
  return Math.round(context.getImageData(8, 8, 1, 1).data[1] / 10);
});
"""
_IS_SEEN = """
const { x, y, width, height } = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));
"""


def marked_folder(
    folder, source, step_of, outcomes=None, verdict="supported", truth=None, edit=None, **options
):
    """At `step_of(index)`, or nowhere if that is None, the forecast turns to the true outcome.

    `edit` may replace the scores of some episodes, by name.
    """
    (work := folder / ".work").mkdir(parents=True, exist_ok=True)
    importing = ImportOptions.parse(options, "")
    write_import(source, work / "e.h5", outcomes, importing, compress=False)
    with dsi.EpisodeStore(work / "e.h5") as episodes:
        known = episodes.subset(np.flatnonzero([each is not None for each in episodes.outcomes]))
        data, scores, moments = DataSummary.of(known), {}, {}
        usual = data.rows(known.outcomes).mean(0)
        for index, (name, outcome) in enumerate(
            zip(episodes.names, episodes.outcomes, strict=True)
        ):
            steps, top = np.arange(episodes.lengths[index]), step_of(index)
            is_known = steps[:, None] >= (np.inf if top is None else top)
            forecasts = np.where(
                is_known, usual if outcome is None else data.rows([outcome]), usual
            )
            chances = dict(zip(data.classes, forecasts.T, strict=False))
            score = (0.9 - 0.1 * index / len(episodes)) * (steps == top)
            prediction = data.return_mean + data.return_std * forecasts[:, -1]
            scores[name] = (edit or {}).get(name, dsi.StepScores(score, prediction, chances))
            moments[name] = moments_of(
                scores[name], outcome, episodes.origin(index), 1, data, usual
            )
        blind = detector_class("frame-difference")
        model = blind(blind.settings_type(), data, 0)
        checks = {"one": Check(verdict == "supported", "A check; what to try.", 0)}
        found = dsi.Explanation(verdict, ["A reason."], checks, scores, {}, model, moments)
        told = read_truth(truth, episodes, None) if truth else {}
        found = replace(found, known={episodes.names[n]: steps for n, steps in told.items()})
        found = with_findings(found, episodes)
        given = source if isinstance(source, list) else [source]
        write_outputs(found, episodes, Imported.now(given, importing), {}, work)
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

    def frames(self, selector="video"):
        """The number of the frame that each video shows."""
        return self.run(_FRAMES_SHOWN, selector)

    def sees(self, selector):
        """Whether its middle is on the screen, with nothing in front of it."""
        return self.run(_IS_SEEN, self[selector])

    def listed(self, column=1):
        return self.texts(f"#list td:nth-child({column})")

    def download(self, name, stem=None):
        (file := self.browser.downloads / f"{stem or name}.csv").unlink(missing_ok=True)
        self[f"#download-{name}"].click()
        self.wait(lambda: file.exists() and file.stat().st_size)
        return file
