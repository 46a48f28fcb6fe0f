"""`dsi explain` beside the first release, on the recorded tasks of `benchmarks.field`."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.field.running import saved_for_any_release
from benchmarks.field.tasks import DATA_VARIABLE, TASKS, data_folder
from benchmarks.measuring import Line, usage_of

_RELEASE, _EPISODES = "0a78c2b", 100


def cpu_time(folder: Path) -> Iterator[Line]:
    if not os.environ.get(DATA_VARIABLE):
        yield Line("`dsi explain` beside the first release", f"needs {DATA_VARIABLE}")
        return
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], folder / "old"], check=True)
    subprocess.run(["git", "checkout", "-q", _RELEASE], cwd=folder / "old", check=True)
    fetch = data_folder() / "fetch"
    videos = [*sorted(fetch.glob("scene/*.mp4"))[:_EPISODES], "--outcomes", fetch / "outcomes.csv"]
    sources = {
        name: [saved_for_any_release(TASKS[name].first(_EPISODES), folder / f"{name}.npz")]
        for name in ("cartpole", "lander", "fetch-state")
    }
    for name, source in (sources | {"fetch-scene": videos}).items():
        old, new = (
            usage_of("dsi", "explain", *source, "-o", folder / "out", checkout=code).cpu_seconds
            for code in (folder / "old", None)
        )
        measured = f"{new:.1f} CPU s against {old:.1f} s for the first release"
        work, least = (
            f"`dsi explain`, {_EPISODES} episodes of {name}",
            5 if name in sources else 2.5,
        )
        yield Line(work, measured, old / new, at_least=least)
