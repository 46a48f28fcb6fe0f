"""The tables of docs/results.md, from the finished runs."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.field.plan import GROUPS
from benchmarks.field.traps import TRAPS
from dsi.pipeline.statistics import over_seeds

_VERDICTS = "supported", "doubtful", "no-evidence"
_BLIND = "frame_difference", "from_the_start", "from_the_end"


def hits(runs: pd.DataFrame) -> Iterator[str]:
    yield (
        "| Task | Episodes | Failures | `forecast` | Seeds | Earlier release | Frame difference"
        " | Best fixed step | Best distance from the end |\n|---" + "|--:" * 8 + "|"
    )
    for data in (
        each for name in ("vectors", "video", "sealed", "streams") for each in GROUPS[name]
    ):
        own = runs[(runs.task == data.task) & (runs["count"] == data.count) & (runs.noise == 0)]
        new, released = own[~own.released], own[own.released]
        if new.empty:
            continue
        sizes = data.task, data.count, int(new.episodes.iloc[0])
        blind = (f"{new[each].mean():.0f}" for each in _BLIND)
        earlier = f"{released.marks.mean():.0f}" if len(released) else ""
        yield _row(*sizes, _with_interval(new.marks), len(new), earlier, *blind)
        for kind in sorted(new.filter(like="kind ").dropna(axis=1)):
            yield _row(f"… {kind.split()[1]}", "", "", _with_interval(new[kind]), *[""] * 5)


def verdicts(runs: pd.DataFrame) -> Iterator[str]:
    runs = runs[~runs.released]
    parts = {
        "over 70% hits": runs.marks > 70,
        "40 to 70%": runs.marks.between(40, 70),
        "under 40%": runs.marks < 40,
    } | {f"trap: {name}": runs.task == name for name in TRAPS}
    yield (
        _row("Runs with", "Runs", *(f"`{each}`" for each in _VERDICTS))
        + "\n|---"
        + "|--:" * 4
        + "|"
    )
    for name, rows in parts.items():
        yield _row(name, rows.sum(), *((runs.verdict[rows] == each).sum() for each in _VERDICTS))


def _with_interval(percents: pd.Series) -> str:
    mean, low, high = over_seeds(percents.tolist())
    return f"{mean:.0f}" + (f" [{max(low, 0):.0f}, {min(high, 100):.0f}]" * (len(percents) > 1))


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
