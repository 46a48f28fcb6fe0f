"""The tasks, as episodes whose truth `cause` marks the steps that decided a failure."""

import os
import runpy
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
from dsi.episodes.store import episodes_in

DATA_VARIABLE = "DSI_FIELD_DATA"
_WALKS = 120
_FEW = Path("results/standard/episodes")


@dataclass(frozen=True)
class Task:
    episodes: Callable[[], Iterable[Episode]]
    tolerance: int
    sizes: tuple[int, ...] = ()
    """At which it is measured. A smaller set is the first episodes of a larger one."""

    def first(self, count: int) -> list[Episode]:
        return list(islice(self.episodes(), count))


def data_folder() -> Path:
    if not os.environ.get(DATA_VARIABLE):
        raise SystemExit(f"set {DATA_VARIABLE} to the folder that holds field/ and mistakes/")
    return Path(os.environ[DATA_VARIABLE])


def _control(name: str, by_return: bool = False) -> Iterator[Episode]:
    folder = data_folder() / "field" / name
    truth = pd.read_csv(folder / "truth.csv")
    for episode, row in zip(
        _imported(folder / "episodes.npz"), truth.to_dict("records"), strict=True
    ):
        known = _caused(episode, row["fault_step"], row["fault_step"])
        yield replace(known, outcome=row["return"]) if by_return else known


def _fetch(source: str, keys: str | None = None) -> Iterator[Episode]:
    folder = data_folder() / "field/fetch"
    truth, outcomes = (pd.read_csv(folder / name) for name in ("truth.csv", "outcomes.csv"))
    episodes = _imported(folder / source, outcomes.outcome.tolist(), keys=keys or ())
    for episode, row in zip(episodes, truth.itertuples(), strict=True):
        step = row.fault_step if episode.outcome == "failure" else -1
        yield replace(_caused(episode, step, step), tags={"kind": row.fault_kind})


def _screws() -> Iterator[Episode]:
    folder = data_folder() / "field/screws"
    truth = pd.read_csv(folder / "truth.csv", index_col="episode")
    for episode in _imported(folder / "runs", folder / "outcomes.csv"):
        known = episode.name in truth.index
        yield _caused(episode, *(truth.loc[episode.name] if known else (-1, -1)))


def _mistakes(name: str) -> Iterator[Episode]:
    with np.load(data_folder() / f"mistakes/{name}.npz") as file:
        runs = np.split(file["obs"], file["length"].cumsum()[:-1])
        for run, won, step in zip(runs, file["success"], file["truth"], strict=True):
            yield _caused(Episode(run, won), step, step)


def walker(seed: int) -> list[Episode]:
    """A trained walker, whose fall shows long after whatever caused it. It needs Box2D."""
    import gymnasium

    zoo = runpy.run_path(str(data_folder() / "mistakes/agents/zoo.py"))
    env, episodes = gymnasium.make("BipedalWalker-v3"), []
    for number in range(_WALKS):
        seen, total, is_over = [env.reset(seed=seed * _WALKS + number)[0]], 0.0, False
        while not is_over:
            observation, reward, *ends, _ = env.step(zoo["ppo_walker"](seen[-1]))
            seen.append(observation)
            total, is_over = total + float(reward), any(ends)
        episodes.append(Episode(np.array(seen), zoo["walked"](total, {})))
    return episodes


def _simulated(name: str) -> Iterator[Episode]:
    """All that the pipeline has played of a task, under every seed."""
    if not (files := sorted((_FEW / name).glob("seed*/*.h5"))):
        raise SystemExit(
            f"{_FEW / name} is empty; first build table_leaderboard with workflow/reference.yaml"
        )
    return episodes_in(files)


def _imported(source: Path, outcomes: object = None, **options: object) -> Iterator[Episode]:
    with tempfile.TemporaryDirectory() as folder:
        dsi.import_episodes(source, Path(folder, "all.h5"), outcomes, options=options)
        with dsi.EpisodeStore(Path(folder, "all.h5")) as store:
            yield from store


def _caused(episode: Episode, first: int, last: int) -> Episode:
    steps = np.arange(len(episode))
    return replace(episode, truth={"cause": (steps >= first) & (steps <= last)})


RECORDED = {
    "recorded stack": Task(partial(_mistakes, "stack"), 3, (300,)),
    "recorded keys": Task(partial(_mistakes, "keys"), 1, (200,)),
    "recorded sokoban": Task(partial(_mistakes, "sokoban"), 1, (200,)),
    "recorded cartpole": Task(partial(_control, "cartpole"), 3, (100,)),
    "recorded lander": Task(partial(_control, "lander"), 5, (200,)),
    "recorded lander-return": Task(partial(_control, "lander", by_return=True), 5, (200,)),
    "recorded frozenlake": Task(partial(_control, "frozenlake"), 1, (400,)),
    "fetch-state": Task(partial(_fetch, "state.npz"), 3, (50, 100)),
    "fetch-scene": Task(partial(_fetch, "scene"), 3, (300,)),
    "screws": Task(_screws, 12, (300,)),
    "square": Task(partial(synthetic.moving_square, 400, 0), 1, (400,)),
    "sensors": Task(partial(synthetic.sensors, 99, 0), 3, (99,)),
}
"""The detector was designed on these. All but the last two need the folder of recorded tasks."""
_TOLERANCES = {"stack": 3, "keys": 1, "sokoban": 1, "courier": 2, "ladle": 2, "lanes": 2}
_TOLERANCES |= {"cartpole": 3, "lander": 5, "frozenlake": 1, "fetch": 3, "double-pendulum": 3}
SIMULATED = {name: Task(partial(_simulated, name), each) for name, each in _TOLERANCES.items()}
TASKS = RECORDED | SIMULATED
