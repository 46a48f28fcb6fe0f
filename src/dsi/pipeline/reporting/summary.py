"""From metrics files to a table's numbers."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.pipeline.reporting.specs import Measure, Row, TableSpec
from dsi.pipeline.statistics import Estimate, interquartile_mean, over_seeds


def read_rows(files: Sequence[Path]) -> pd.DataFrame:
    """A file has no rows where its measure does not apply to the method."""
    return pd.concat([rows for rows in map(pd.read_csv, files) if len(rows)], ignore_index=True)


def estimate(per_seed: pd.DataFrame, measure: Measure, interquartile: bool = False) -> Estimate:
    """The interval is over seeds; with one seed, it is that run's own, over test episodes."""
    if len(per_seed) == 1:
        result = Estimate(*per_seed[list(Estimate._fields)].iloc[0])
    else:
        result = (interquartile_mean if interquartile else over_seeds)(per_seed["value"].tolist())
    return Estimate(result.value, *np.clip([result.low, result.high], *measure.bounds))


def summarise(table: TableSpec) -> pd.DataFrame:
    """One line for each row and measure that has a number."""
    lines = []
    for _, group in groupby(table.rows, lambda row: row.labels[:-1]):
        rows = [(row, _lines(table, row)) for row in group]
        rows.sort(key=lambda each: _shortfall(table.best_first, *each))
        lines += [line for _, of_row in rows for line in of_row]
    return pd.DataFrame(lines)


def _shortfall(metric: str | None, row: Row, lines: list[dict[str, Any]]) -> float:
    sign = 1 if metric in row.instead and row.instead[metric].lower_is_better else -1
    return next((sign * line["mean"] for line in lines if line["metric"] == metric), np.inf)


def _lines(table: TableSpec, row: Row) -> list[dict[str, Any]]:
    # Where two evaluations give the same metric, the row's first one counts.
    metrics = read_rows(row.files).drop_duplicates(["seed", "metric"])
    spreads = metrics.loc[metrics["metric"] == "spread", "value"]
    lines: list[dict[str, Any]] = []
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
