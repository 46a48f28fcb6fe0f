"""Draws the README's two tables from the published results: python -m benchmarks.readme"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd

from dsi.pipeline.reporting.numbers import with_interval
from dsi.pipeline.reporting.styles import BLIND, style_of

ROOT = Path(__file__).parents[1]

_OURS = "dsi", "dsi-causal", "forecast"
_PAPERS = {
    "GridWorld: F1 as published": ("table_f1", {"metric": "published_f1_2"}, max),
    "GridWorld: AUC of a detour": ("table_detour", {"metric": "detour_auc"}, max),
    "Pong: % of wins undone by 5 steps": (
        "table_attack",
        {"metric": "wins_lost", "Steps attacked": 5},
        max,
    ),
    **{
        f"{game}: change in the win rate": ("table5", {"metric": "change", "Game": game}, min)
        for game in ("You-Shall-Not-Pass", "Kick-And-Defend")
    },
}
_CAUSES = {
    "own mistake": (
        "Stack",
        "Keys, video",
        "Sokoban, video",
        "Courier *",
        "Ladle *",
        "Lanes, video *",
    ),
    "planted fault": ("CartPole", "Lander", "Fetch", "Breakout, video"),
    "a slip": ("FrozenLake",),
}


def _rows(name: str, only: dict[str, object]) -> pd.DataFrame:
    (file,) = ROOT.glob(f"results/reference/*/tables/{name}.csv")
    table = pd.read_csv(file)
    return table[(table[list(only)] == pd.Series(only)).all(axis=1)].set_index("Method")


def _best_blind(rows: pd.DataFrame, best: Callable[[Iterable[float]], float] = max) -> str:
    means = rows.loc[[each for each in rows.index if style_of(each).family == BLIND], "mean"]
    return with_interval({"mean": best(means)}, 1)


def _of_the_paper() -> Iterator[list[str]]:
    for label, (table, only, best) in _PAPERS.items():
        rows = _rows(table, only)
        ours = [with_interval(rows.loc[each], 1) for each in _OURS]
        published = with_interval({"mean": rows["paper"]["dsi"]})
        yield [label, *ours, _best_blind(rows, best), published]


def _of_few_episodes() -> Iterator[list[str]]:
    for cause, tasks in _CAUSES.items():
        for task in tasks:
            rows = _rows("table_leaderboard", {"metric": "result", "Task": task.removesuffix(" *")})
            yield [task, cause, with_interval(rows.loc["forecast"], 1), _best_blind(rows)]


def redrawn(readme: str) -> str:
    """With new rows under the header that begins with each table's first heading."""
    for heading, rows in {"Experiment": _of_the_paper(), "Task": _of_few_episodes()}.items():
        body = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        start, stop = re.search(rf"(?m)^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", readme).span(1)
        readme = readme[:start] + body + readme[stop:]
    return readme


if __name__ == "__main__":
    (ROOT / "README.md").write_text(redrawn((ROOT / "README.md").read_text("utf-8")), "utf-8")
