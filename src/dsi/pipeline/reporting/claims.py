"""Whether a table's numbers bear out the paper's claims."""

from typing import get_args

import numpy as np
import pandas as pd

from dsi.pipeline.reporting.numbers import Line, with_interval
from dsi.pipeline.reporting.page import Finding, Verdict
from dsi.pipeline.reporting.specs import Claim, Measure, TableSpec
from dsi.pipeline.reporting.styles import BLIND, style_of


def findings(table: TableSpec, numbers: pd.DataFrame) -> list[Finding]:
    """Of each claim whose rows the table has: the comparison that goes worst for it."""
    found, order = [], get_args(Verdict)
    for claim in table.claims:
        measure = next(each for each in table.measures if each.metric == claim.metric)
        lines = numbers[numbers["metric"] == claim.metric].to_dict("records")
        lines.sort(key=lambda line: line["mean"], reverse=measure.lower_is_better)  # worst first
        own, rivals = (
            [line for line in lines if tuple(map(line.get, table.label_headings)) in rows]
            for rows in (claim.rows, claim.rivals)
        )
        if not own or (claim.rivals and not rivals):
            continue
        pairs: list[tuple[Line, Line | None]] = [(own[0], None)] * (claim.figure is not None)
        pairs += [(own[0], best) for best in rivals[-1:]]
        pairs += [(x, best) for x in own for best in _blind_beside(table, x, lines)[-1:]]
        judged = [_judged(table, claim, measure, *pair) for pair in pairs]
        found += sorted(judged, key=lambda each: -order.index(each.verdict))[:1]
    return found


def _blind_beside(table: TableSpec, own: Line, lines: list[Line]) -> list[Line]:
    """The blind baselines whose other labels are those of `own`, or do not apply."""

    def kinds(line: Line) -> set[bool]:
        labels = (line[h] for h in table.label_headings if line[h] not in (own[h], "none"))
        return {style_of(label).family == BLIND for label in labels}

    return [line for line in lines if kinds(line) == {True}]


def _judged(
    table: TableSpec, claim: Claim, measure: Measure, own: Line, rival: Line | None
) -> Finding:
    sign = -1 if measure.lower_is_better else 1
    worst, best = np.sort([sign * own["low"], sign * own["high"]])
    if rival:
        lowest, highest = np.sort([sign * rival["low"], sign * rival["high"]])
        holds = worst > highest
        labels = [rival[h] for h in table.label_headings if rival[h] not in (own[h], "none")]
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
