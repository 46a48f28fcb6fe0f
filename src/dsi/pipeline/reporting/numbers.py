"""Numbers as the tables write them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

EMPTY = "–"


def number(value: float | None, digits: int | None = None) -> str:
    if value is None or pd.isna(value):
        return EMPTY
    return (f"{value:g}" if digits is None else f"{value:z.{digits}f}").replace("-", "−")


def with_interval(line: Mapping[Any, Any], digits: int | None = None) -> str:
    """The `mean` of a line of a table's numbers, and its `low` and `high` if it has them."""
    mean, low, high = (number(line.get(key), digits) for key in ("mean", "low", "high"))
    return mean if low == EMPTY else f"{mean} [{low}, {high}]"
