"""The paper's claims, each as a comparison within one table."""

from collections.abc import Callable, Iterable
from typing import Any

from dsi.pipeline.reporting.specs import Claim, Labels, TableSpec

_METHODS = "dsi", "dsi-causal"


def claiming(
    table: TableSpec,
    says: str,
    metric: str,
    rows: Callable[[str], Iterable[Labels]],
    rivals: Callable[[str], Iterable[Labels]] = lambda method: (),
    **more: Any,
) -> TableSpec:
    """The table with one more claim, for the paper's method and for its repair.

    `rows` and `rivals` give, for each of the two, the labels of the rows to compare.
    """
    claims = [
        Claim(says=says, method=m, metric=metric, rows=(*rows(m),), rivals=(*rivals(m),), **more)
        for m in _METHODS
    ]
    return table.model_copy(update={"claims": (*table.claims, *claims)})
