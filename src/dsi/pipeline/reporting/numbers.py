"""From metrics files to a table's numbers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.pipeline.reporting.specs import Measure, Row, TableSpec
from dsi.pipeline.statistics import Estimate, interquartile_mean, over_seeds

Line = dict[Any, Any]
"""Of a table's numbers: one measure of one row."""

EMPTY = "–"


def number(value: float | None, digits: int | None = None) -> str:
    if value is None or pd.isna(value):
        return EMPTY
    return (f"{value:g}" if digits is None else f"{value:z.{digits}f}").replace("-", "−")


def with_interval(line: Mapping[Any, Any], digits: int | None = None) -> str:
    """The `mean` of a line of a table's numbers, and its `low` and `high` if it has them."""
    mean, low, high = (number(line.get(key), digits) for key in ("mean", "low", "high"))
    return mean if low == EMPTY else f"{mean} [{low}, {high}]"


def _read_rows(files: Sequence[Path]) -> pd.DataFrame:
    """A file has no rows where its measure does not apply to the method."""
    return pd.concat([rows for rows in map(pd.read_csv, files) if len(rows)], ignore_index=True)


def estimate(per_seed: pd.DataFrame, measure: Measure, interquartile: bool = False) -> Estimate:
    """The interval is over seeds; with one seed, it is that run's own, over test episodes."""
    values, lows, highs = per_seed[list(Estimate._fields)].to_numpy(float).T
    mean, low, high = (interquartile_mean if interquartile else over_seeds)(values.tolist())
    if not interquartile:
        # Seeds may agree by luck, so their episodes' own uncertainty is the least that remains.
        below, above = (np.linalg.norm(end - values) / len(values) for end in (lows, highs))
        low, high = np.fmin(low, mean - below), np.fmax(high, mean + above)
    return Estimate(mean, *np.clip([low, high], *measure.bounds))


def summarise(table: TableSpec) -> pd.DataFrame:
    """One line for each row and measure that has a number."""
    lines = list(_mean_gains(table)) if table.against_the_first else []
    for _, group in groupby(table.rows, lambda row: row.labels[:-1]):
        rows = [(row, _lines(table, row)) for row in group]
        rows.sort(key=lambda each: _shortfall(table.best_first, *each))
        lines += [line for _, of_row in rows for line in of_row]
    return pd.DataFrame(lines)


def _mean_gains(table: TableSpec) -> Iterator[Line]:
    """Only of the last labels that every group of rows has."""
    (column,), gains, groups = table.measures, defaultdict(list), 0
    for _, group in groupby(table.rows, lambda row: row.labels[:-1]):
        lines = [(row, _lines(table, row)[0]) for row in group]
        groups, (_, first) = groups + 1, lines[0]
        for row, line in lines[1:]:
            sign = -1 if row.instead.get(column.metric, column).lower_is_better else 1
            gains[row.labels[-1]].append(sign * (line["mean"] - first["mean"]))
    for label in (label for label in gains if len(gains[label]) == groups):
        labels = zip(table.label_headings, ("All", "mean gain", label), strict=True)
        estimated = zip(("mean", "low", "high"), over_seeds(gains[label]), strict=True)
        yield (
            first
            | dict(labels)
            | dict(estimated)
            | {"interval_over": "tasks", "collapsed_seeds": None}
        )


def _shortfall(metric: str | None, row: Row, lines: list[Line]) -> float:
    sign = 1 if metric in row.instead and row.instead[metric].lower_is_better else -1
    return next((sign * line["mean"] for line in lines if line["metric"] == metric), np.inf)


def _lines(table: TableSpec, row: Row) -> list[Line]:
    # Where two evaluations give the same metric, the row's first one counts.
    metrics = _read_rows(row.files).drop_duplicates(["seed", "metric"])
    marks = _read_rows(row.marks) if row.marks else metrics
    spreads = marks.loc[marks["metric"] == "spread", "value"]
    lines: list[Line] = []
    for column in table.measures:
        measure = row.instead.get(column.metric, column)
        per_seed = metrics[metrics["metric"].isin([measure.metric, measure.metric + row.suffix])]
        if len(per_seed):
            mean, low, high = estimate(per_seed, measure, table.interquartile)
            lines.append(
                {
                    **dict(zip(table.label_headings, row.labels, strict=True)),
                    "metric": column.metric,
                    "mean": mean,
                    "low": low,
                    "high": high,
                    "interval_over": "episodes" if len(per_seed) == 1 else "seeds",
                    "seeds": len(per_seed),
                    "collapsed_seeds": (spreads < COLLAPSE_SPREAD).sum() if len(spreads) else None,
                    "preset": table.preset,
                    "paper": row.paper.get(measure.metric, np.nan),
                }
            )
    return lines
