"""The tasks, as episodes whose truth `cause` marks the steps that decided a failure."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

import dsi
from benchmarks.field import synthetic
from dsi import Episode

DATA_VARIABLE = "DSI_FIELD_DATA"


@dataclass(frozen=True)
class Task:
    episodes: Callable[[], Iterable[Episode]]
    tolerance: int
    size: int
    """All its episodes. A smaller set is the first of them."""

    def first(self, count: int) -> list[Episode]:
        return list(islice(self.episodes(), count))


def data_folder() -> Path:
    if not os.environ.get(DATA_VARIABLE):
        raise SystemExit(f"set {DATA_VARIABLE} to the folder of recorded tasks")
    return Path(os.environ[DATA_VARIABLE])


def _control(name: str, by_return: bool = False) -> Iterator[Episode]:
    folder = data_folder() / name
    truth = pd.read_csv(folder / "truth.csv")
    for episode, row in zip(
        _imported(folder / "episodes.npz"), truth.to_dict("records"), strict=True
    ):
        known = _caused(episode, row["fault_step"], row["fault_step"])
        yield replace(known, outcome=row["return"]) if by_return else known


def _fetch(source: str, keys: str | None = None) -> Iterator[Episode]:
    folder = data_folder() / "fetch"
    truth, outcomes = (pd.read_csv(folder / name) for name in ("truth.csv", "outcomes.csv"))
    episodes = _imported(folder / source, outcomes.outcome.tolist(), keys=keys or ())
    for episode, row in zip(episodes, truth.itertuples(), strict=True):
        step = row.fault_step if episode.outcome == "failure" else -1
        yield replace(_caused(episode, step, step), tags={"kind": row.fault_kind})


def _few_failures() -> Iterator[Episode]:
    left = {"failure": 10, "success": 60}
    for episode in _fetch("state.npz"):
        left[episode.outcome] -= 1
        if left[episode.outcome] >= 0:
            yield episode


def _screws() -> Iterator[Episode]:
    folder = data_folder() / "screws"
    truth = pd.read_csv(folder / "truth.csv", index_col="episode")
    for episode in _imported(folder / "runs", folder / "outcomes.csv"):
        known = episode.name in truth.index
        yield _caused(episode, *(truth.loc[episode.name] if known else (-1, -1)))


def _sealed(name: str, count: int) -> Iterator[Episode]:
    from benchmarks.field import sealed  # only these tasks need the simulators

    return getattr(sealed, name)(count)


def _imported(source: Path, outcomes: object = None, **options: object) -> Iterator[Episode]:
    with tempfile.TemporaryDirectory() as folder:
        dsi.import_episodes(source, Path(folder, "all.h5"), outcomes, options=options)
        with dsi.EpisodeStore(Path(folder, "all.h5")) as store:
            yield from store


def _caused(episode: Episode, first: int, last: int) -> Episode:
    steps = np.arange(len(episode))
    return replace(episode, truth={"cause": (steps >= first) & (steps <= last)})


TASKS = {
    "cartpole": Task(partial(_control, "cartpole"), 3, 400),
    "lander": Task(partial(_control, "lander"), 5, 400),
    "lander-return": Task(partial(_control, "lander", by_return=True), 5, 400),
    "frozenlake": Task(partial(_control, "frozenlake"), 1, 400),
    "fetch-state": Task(partial(_fetch, "state.npz"), 3, 300),
    "fetch-few-failures": Task(_few_failures, 3, 70),
    "fetch-scene": Task(partial(_fetch, "scene"), 3, 300),
    "fetch-wrist": Task(partial(_fetch, "wrist"), 3, 300),
    "fetch-all": Task(partial(_fetch, ".", "scene,wrist,state"), 3, 300),
    "screws": Task(_screws, 12, 300),
    "square": Task(partial(synthetic.moving_square, 400, 0), 1, 400),
    "sensors": Task(partial(synthetic.sensors, 99, 0), 3, 99),
    "double-pendulum": Task(partial(_sealed, "double_pendulum", 200), 3, 200),
    "breakout": Task(partial(_sealed, "breakout", 200), 3, 200),
}
