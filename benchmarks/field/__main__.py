"""Runs `dsi explain` on episodes with a known cause, and prints its hits and verdicts."""

import argparse
import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import dsi
from benchmarks.field.tasks import RECORDED, SIMULATED, TASKS, walker
from benchmarks.field.traps import TRAPS
from dsi.explaining.baselines import count_hits
from dsi.pipeline.statistics import over_seeds
from dsi.runtime.files import write_text

_TAUGHT = 10
_TRAPS = TRAPS | {"walker": walker}
_VERDICTS = "supported", "doubtful", "no-evidence"
_BLIND = "frame_difference", "from_the_start", "from_the_end"


class Run(NamedTuple):
    task: str
    count: int = 0
    """The task's first so many episodes. A trap has a size of its own."""
    seed: int = 0
    taught: bool = False
    noise: float = 0.0
    """Added to each signal, in its own standard deviations."""


GROUPS = {
    "recorded": [Run(t, n, seed) for seed in range(3) for t in RECORDED for n in RECORDED[t].sizes],
    "taught": [Run(task, RECORDED[task].sizes[-1], taught=True) for task in RECORDED],
    "sizes": [Run(task, count) for count in (100, 300, 1000) for task in SIMULATED],
    "noisy": [Run(t, 100, noise=n) for t in ("cartpole", "lander", "fetch") for n in (1.0, 2.0)],
    "traps": [Run(trap, seed=seed) for seed in range(3) for trap in TRAPS],
    "walker": [Run("walker")],
}


def explained(run: Run, folder: Path) -> dict[str, Any]:
    """The verdict and the hits."""
    trap = _TRAPS.get(run.task)
    episodes = trap(run.seed) if trap else TASKS[run.task].first(run.count)
    causes = {n: np.flatnonzero(each.truth.get("cause", ())) for n, each in enumerate(episodes)}
    causes = {n: steps for n, steps in causes.items() if len(steps)}
    if run.noise:
        rng = np.random.default_rng(run.seed)
        spread = run.noise * np.concatenate([each.observations for each in episodes]).std(0)
        episodes = [replace(e, observations=rng.normal(e.observations, spread)) for e in episodes]
    stored, teach = folder / "episodes.h5", folder / "teach.csv" if run.taught else None
    dsi.write_episodes(stored, (replace(e, name=str(n), truth={}) for n, e in enumerate(episodes)))
    if teach:
        rows = (f"{n},{steps[len(steps) // 2]}\n" for n, steps in list(causes.items())[:_TAUGHT])
        teach.write_text("episode,step\n" + "".join(rows))
    found = dsi.explain(stored, seed=run.seed, teach=teach)
    result = {"verdict": found.verdict}
    result["failed"] = " ".join(name for name, check in found.checks.items() if not check.passed)
    if not causes:
        return result
    with dsi.EpisodeStore(stored) as store:
        scores = [each.score for each in found.scores.values()]
        return result | asdict(count_hits(store, scores, causes, TASKS[run.task].tolerance))


def hits(runs: pd.DataFrame) -> Iterator[str]:
    yield (
        "| Task | Episodes | Failures | `forecast` | Taught | Frame difference | Best fixed step"
        " | Best distance from the end | `supported` |\n|---" + "|--:" * 8 + "|"
    )
    for (task, count), own in runs[runs.task.isin(RECORDED)].groupby(["task", "count"]):
        plain, taught = own[~own.taught], own[own.taught]
        mean, low, high = over_seeds(plain.marks.tolist())
        marks = f"{mean:.0f}" + f" [{max(low, 0):.0f}, {min(high, 100):.0f}]" * (len(plain) > 1)
        others = [taught.marks.mean(), *(plain[each].mean() for each in _BLIND)]
        supported = f"{(plain.verdict == 'supported').sum()} of {len(plain)}"
        figures = (f"{each:.0f}".replace("nan", "") for each in others)
        yield _row(task, count, int(plain.episodes.iloc[0]), marks, *figures, supported)


def sizes(runs: pd.DataFrame) -> Iterator[str]:
    own = runs[runs.task.isin(SIMULATED) & (runs.noise == 0)]
    table = own.pivot_table("marks", "task", "count")
    yield _row("Task", *table.columns) + "\n|---" + "|--:" * len(table.columns) + "|"
    yield from (_row(task, *(f"{each:.0f}" for each in row)) for task, row in table.iterrows())


def verdicts(runs: pd.DataFrame) -> Iterator[str]:
    """Without the recorded tasks, on which the checks' thresholds were chosen."""
    runs = runs[~runs.task.isin(RECORDED)]
    is_good = (runs.marks > 75) & (runs.marks >= runs[list(_BLIND[1:])].max(axis=1) + 20)
    parts = {
        "over 75% hits, and 20 points ahead of any fixed place": is_good,
        "other runs with 50% or more": (runs.marks >= 50) & ~is_good,
        "under 50%": runs.marks < 50,
        "a trap": runs.task.isin(_TRAPS),
    }
    headings = "Runs with", "Runs", *(f"`{each}`" for each in _VERDICTS)
    yield _row(*headings) + "\n|---" + "|--:" * 4 + "|"
    for name, rows in parts.items():
        yield _row(name, rows.sum(), *((runs.verdict[rows] == each).sum() for each in _VERDICTS))


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.field", description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps each finished run, which is not repeated")
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=list(GROUPS))
    chosen = parser.parse_args()
    logging.disable(logging.WARNING)
    for run in (run for group in chosen.groups for run in GROUPS[group]):
        if not (file := chosen.folder / f"{'_'.join(map(str, run))}.json").exists():
            print(file.stem, file=sys.stderr, flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                write_text(file, json.dumps(run._asdict() | explained(run, Path(scratch))))
    runs = pd.DataFrame(json.loads(each.read_text()) for each in chosen.folder.glob("*.json"))
    runs = runs.sort_values(list(Run._fields))
    write_text(chosen.folder / "runs.csv", runs.round(2).to_csv(index=False))
    print(*hits(runs), "", *sizes(runs), "", *verdicts(runs), sep="\n")


if __name__ == "__main__":
    main()
