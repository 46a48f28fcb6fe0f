"""Draws docs/demo.gif and docs/page.png from the folder of `dsi demo`.

The first shows the page's first example of a failure. The second needs Chromium and its driver.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import dsi
from dsi.pipeline.reporting.styles import style_of

_MILLISECONDS, _PAUSE = 110, 1800
_DOCS = Path(__file__).parents[1] / "docs"


def animate(folder: Path) -> None:
    name = json.loads((folder / "explained/checks.json").read_text())["groups"][0]["episodes"][0]
    steps = pd.read_csv(folder / "explained/scores.csv", dtype={"episode": str})
    steps = steps[steps["episode"] == name]
    top, forecast = int(steps["score"].argmax()), steps["p(success)"].to_numpy()
    with dsi.EpisodeStore(folder / "hasty.h5") as store:
        (frames,) = store.shown(store.names.index(name)).values()
    figure = Figure(figsize=(8.4, 2.9), dpi=90, layout="constrained")
    canvas, (scene, plot) = FigureCanvasAgg(figure), figure.subplots(1, 2, width_ratios=(4, 4.4))
    picture = scene.imshow(frames[0])
    scene.set_axis_off()
    (curve,) = plot.plot([], [], color="0.15")
    mark = plot.axvline(top, color=style_of("forecast").colour, linewidth=2)
    figure.legend([mark], ["critical step, found by dsi"], loc="outside upper right", frameon=False)
    plot.set(xlim=(0, len(frames)), ylim=(0, 1), xlabel="step", ylabel="probability of success")
    plot.spines[["top", "right"]].set_visible(False)
    canvas.draw()
    figure.set_layout_engine("none")
    images = []
    for step, frame in enumerate(frames):
        picture.set_data(frame)
        curve.set_data(range(step + 1), forecast[: step + 1])
        mark.set_visible(step >= top)
        canvas.draw()
        images.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    durations = [
        _PAUSE if n in (top, len(frames) - 1) else _MILLISECONDS for n in range(len(frames))
    ]
    options = {"save_all": True, "append_images": images[1:], "duration": durations, "loop": 0}
    images[0].save(_DOCS / "demo.gif", **options)


def photograph(page: Path, picture: Path) -> None:
    options, service = (
        webdriver.ChromeOptions(),
        webdriver.ChromeService(shutil.which("chromedriver")),
    )
    for flag in ("headless", "no-sandbox", "window-size=1366,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, service) as browser:
        browser.get(page.resolve().as_uri())
        shown = "const v = [...document.querySelectorAll('video')];"
        shown += (
            "return v.length && v.every((x) => x.readyState > 1 && x.currentTime && !x.seeking)"
        )
        WebDriverWait(browser, 30).until(lambda _: browser.execute_script(shown))
        browser.save_screenshot(picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.demo", description=__doc__)
    parser.add_argument("folder", type=Path)
    animate(folder := parser.parse_args().folder)
    photograph(folder / "explained/report.html", _DOCS / "page.png")
