"""Whether a table's numbers bear out one of the paper's claims."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from dsi.pipeline.reporting.numbers import with_interval
from dsi.pipeline.reporting.specs import Claim, Labels, TableSpec
from dsi.settings import Settings

Verdict = Literal["held", "undecided", "did not hold"]


class Finding(Settings):
    claim: str
    method: str
    verdict: Verdict
    result: str
    against: str


def findings(table: TableSpec, numbers: pd.DataFrame) -> list[Finding]:
    """For each claim whose rows the table has."""
    found = []
    for claim in table.claims:
        own, rivals = (_ranked(table, numbers, claim, each) for each in (claim.rows, claim.rivals))
        if own and (rivals or claim.figure is not None):
            found.append(_judged(table, claim, own[0], rivals[-1] if rivals else None))
    return found


def _ranked(
    table: TableSpec, numbers: pd.DataFrame, claim: Claim, rows: tuple[Labels, ...]
) -> list[dict[Any, Any]]:
    """From the worst to the best."""
    lines = numbers[numbers["metric"] == claim.metric].to_dict("records")
    chosen = (each for each in lines if tuple(map(each.get, table.label_headings)) in rows)
    return sorted(chosen, key=lambda line: line["mean"], reverse=claim.lower_is_better)


def _judged(
    table: TableSpec, claim: Claim, own: dict[Any, Any], rival: dict[Any, Any] | None
) -> Finding:
    measure = next(each for each in table.measures if each.metric == claim.metric)
    sign = -1 if claim.lower_is_better else 1
    worst, best = np.sort([sign * own["low"], sign * own["high"]])
    if rival:
        lowest, highest = np.sort([sign * rival["low"], sign * rival["high"]])
        holds = worst > highest
        labels = [rival[h] for h in table.label_headings if rival[h] != own[h]]
        against = f"{', '.join(labels)}: {with_interval(rival, measure.digits)}"
    else:
        lowest = sign * (claim.figure or 0)
        holds = sign * own["mean"] >= lowest
        against = f"The paper's figure: {with_interval({'mean': claim.figure})}"
    result = f"{measure.heading}: {with_interval(own, measure.digits)}"
    verdict: Verdict = "held" if holds else "did not hold" if best < lowest else "undecided"
    if own["collapsed_seeds"] == own["seeds"]:
        verdict, result = "did not hold", f"{result}; the scores collapsed"
    return Finding(
        claim=claim.says, method=claim.method, verdict=verdict, result=result, against=against
    )
