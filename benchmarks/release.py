"""This checkout beside the first release."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from unittest import mock

from benchmarks.field.running import saved_for_any_release
from benchmarks.field.tasks import DATA_VARIABLE, TASKS, data_folder
from benchmarks.measuring import Line, usage_of

_RELEASE, _EPISODES = "0a78c2b", 100
_CHECKOUT = Path(__file__).parents[1]
_RELEASED_TARGETS = (
    *("gridworld", "pong", "seaquest", "doorkey"),
    *("table_leaderboard", "figure_leaderboard", "table_ablation"),
)


def _cloned(folder: Path, commit: str) -> Path:
    subprocess.run(["git", "clone", "-q", _CHECKOUT, folder], check=True)
    subprocess.run(["git", "checkout", "-q", commit], cwd=folder, check=True)
    return folder


def _snakemake_minutes(checkout: Path, *arguments: object) -> float:
    """The CPU time of a run on two cores, with that checkout's code."""
    with chdir(checkout), mock.patch.dict(os.environ, PYTHONPATH=str(checkout / "src")):
        return usage_of("snakemake", "--cores", 2, *arguments).cpu_seconds / 60


def pipeline(folder: Path) -> Iterator[Line]:
    """The preset `quick` of the last commit, on two cores."""
    release, head = _cloned(folder / "old", _RELEASE), _cloned(folder / "new", "HEAD")
    old, released = _snakemake_minutes(release, "all"), _snakemake_minutes(head, *_RELEASED_TARGETS)
    for work, new, most in (
        ("The first release's tables and figures in `quick`", released, 0.5),
        ("All of `quick`", released + _snakemake_minutes(head, "all"), 1),
    ):
        measured = f"{new:.0f} CPU minutes against {old:.0f} for the first release"
        yield Line(work, measured, new / old, at_most=most)


def pong_fit(folder: Path) -> Iterator[Line]:
    """The release collects the episodes, since it cannot read a later version of their format."""
    release = _cloned(folder / "old", _RELEASE)
    episodes = release / "results/standard/episodes/pong-s/seed0/train.h5"
    _snakemake_minutes(release, episodes.relative_to(release), "--config", "preset=standard")
    old, new = (
        usage_of("dsi", "fit", episodes, "--method", m, "-o", folder / m, checkout=code).cpu_seconds
        for m, code in (("forecast", release), ("dsi-causal", None))
    )
    measured = f"{new:.0f} CPU s against {old:.0f} s for the first release's `forecast`"
    yield Line("`dsi-causal` on 2000 Pong episodes", measured, new / old, at_most=1)


def explain(folder: Path) -> Iterator[Line]:
    """On the recorded tasks of `benchmarks.field`."""
    if not os.environ.get(DATA_VARIABLE):
        yield Line("`dsi explain` beside the first release", f"needs {DATA_VARIABLE}")
        return
    release = _cloned(folder / "old", _RELEASE)
    fetch = data_folder() / "fetch"
    videos = [*sorted(fetch.glob("scene/*.mp4"))[:_EPISODES], "--outcomes", fetch / "outcomes.csv"]
    sources = {
        name: [saved_for_any_release(TASKS[name].first(_EPISODES), folder / f"{name}.npz")]
        for name in ("cartpole", "lander", "fetch-state")
    }
    for name, source in (sources | {"fetch-scene": videos}).items():
        old, new = (
            usage_of("dsi", "explain", *source, "-o", folder / "out", checkout=code).cpu_seconds
            for code in (release, None)
        )
        measured = f"{new:.1f} CPU s against {old:.1f} s for the first release"
        work, least = (
            f"`dsi explain`, {_EPISODES} episodes of {name}",
            5 if name in sources else 2.5,
        )
        yield Line(work, measured, old / new, at_least=least)
