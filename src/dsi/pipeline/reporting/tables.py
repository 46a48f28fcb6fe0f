"""From metrics files to a table: its numbers, the claims that they bear out, and its formats."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.pipeline.reporting.page import Finding, Section, Verdict
from dsi.pipeline.reporting.specs import Claim, Measure, Row, TableSpec
from dsi.pipeline.statistics import Estimate, interquartile_mean, over_seeds
from dsi.runtime.files import write_text

Line = dict[Any, Any]
"""Of a table's numbers: one measure of one row."""

EMPTY = "–"
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "×": r"$\times$",
    "λ": r"$\lambda$",
}


def write_table(table: TableSpec, csv: Path, markdown: Path, latex: Path, section: Path) -> None:
    numbers = summarise(table)
    notes = (*table.caption.notes, *_ranking_notes(table, numbers), _method_note(table, numbers))
    shown = Section(
        caption=table.caption.model_copy(update={"notes": notes}),
        cells=_cells(table, numbers),
        label_columns=len(table.label_headings),
        findings=findings(table, numbers),
    )
    write_text(csv, numbers.astype({"collapsed_seeds": "Int64"}).to_csv(index=False))
    write_text(markdown, _markdown(shown))
    write_text(latex, _latex(shown))
    shown.write(section)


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


def _shortfall(metric: str | None, row: Row, lines: list[Line]) -> float:
    sign = 1 if metric in row.instead and row.instead[metric].lower_is_better else -1
    return next((sign * line["mean"] for line in lines if line["metric"] == metric), np.inf)


def _lines(table: TableSpec, row: Row) -> list[Line]:
    # Where two evaluations give the same metric, the row's first one counts.
    metrics = _read_rows(row.files).drop_duplicates(["seed", "metric"])
    spreads = metrics.loc[metrics["metric"] == "spread", "value"]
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


def findings(table: TableSpec, numbers: pd.DataFrame) -> list[Finding]:
    """Whether the numbers bear out each of the paper's claims whose rows the table has."""
    found = []
    for claim in table.claims:
        measure = next(each for each in table.measures if each.metric == claim.metric)
        lines = numbers[numbers["metric"] == claim.metric].to_dict("records")
        lines.sort(key=lambda line: line["mean"], reverse=measure.lower_is_better)  # worst first
        own, rivals = (
            [line for line in lines if tuple(map(line.get, table.label_headings)) in rows]
            for rows in (claim.rows, claim.rivals)
        )
        if own and (rivals or claim.figure is not None):
            found.append(_judged(table, claim, measure, own[0], rivals[-1] if rivals else None))
    return found


def _judged(
    table: TableSpec, claim: Claim, measure: Measure, own: Line, rival: Line | None
) -> Finding:
    sign = -1 if measure.lower_is_better else 1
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


def _ranking_notes(table: TableSpec, numbers: pd.DataFrame) -> list[str]:
    lines = numbers[numbers["metric"] == table.ranked_by].set_index(table.label_headings[0])
    if lines.empty:
        return []
    if (lines["seeds"] < 2).any():
        return ["With one seed, the intervals separate nothing: trainings vary more than games do."]
    heading = next(each.heading for each in table.measures if each.metric == table.ranked_by)
    below = {label: lines.index[lines["high"] < low] for label, low in lines["low"].items()}
    wins = [
        f"{label} lies above {' and '.join(beaten)}"
        for label, beaten in below.items()
        if len(beaten)
    ]
    return [f"{heading}: {'; '.join(wins) or 'the intervals separate nothing'}."]


def _method_note(table: TableSpec, numbers: pd.DataFrame) -> str:
    note = (
        f"Preset {table.preset}. Means with 95% intervals: Student's t over seeds or, with one"
        " seed, a bootstrap over test episodes, which leaves out the variation between trainings."
    )
    if table.interquartile:
        note = (
            f"Preset {table.preset}. Interquartile means, with 95% bootstrap intervals over seeds."
        )
    if numbers["collapsed_seeds"].notna().any():
        note += (
            " A seed has collapsed if its scores' standard deviation within an episode averages"
            f" under {COLLAPSE_SPREAD}."
        )
    return note


def _cells(table: TableSpec, numbers: pd.DataFrame) -> list[list[str]]:
    """The header, then the rows. The paper's value stands in its own column, beside ours."""
    in_paper = {metric for row in table.rows for metric in row.paper}
    present = set(numbers["metric"])
    measures = [each for each in table.measures if each.metric in present or not each.optional]
    rows = []
    for labels, lines in numbers.groupby(list(table.label_headings), sort=False):
        cells = dict(zip(table.label_headings, map(str, labels), strict=True))
        by_metric = {line["metric"]: line for line in lines.to_dict("records")}
        for measure in measures:
            line = by_metric.get(measure.metric, {})
            cells[measure.heading] = with_interval(line, measure.digits)
            if measure.metric in in_paper:
                cells[f"{measure.heading}, paper"] = number(line.get("paper"))
        seeds, collapsed = lines["seeds"].max(), lines["collapsed_seeds"].iloc[0]
        cells["Seeds"] = str(seeds)
        if numbers["collapsed_seeds"].notna().any():
            cells["Collapsed"] = EMPTY if pd.isna(collapsed) else f"{collapsed:.0f} of {seeds}"
        rows.append(cells)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def _markdown(table: Section) -> str:
    header, *rows = ([cell.replace("|", r"\|") for cell in row] for row in table.cells)
    rule = ["---"] * table.label_columns + ["---:"] * (len(header) - table.label_columns)
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    caption = table.caption
    return "\n\n".join([f"### {caption.title}", caption.reading, grid, *caption.notes]) + "\n"


def _latex(table: Section) -> str:
    header, *rows = (" & ".join(map(_escape, row)) + r" \\" for row in table.cells)
    columns = "l" * table.label_columns + "r" * (len(table.cells[0]) - table.label_columns)
    title = re.sub(r"^Table \d+: ", "", table.caption.title)  # LaTeX numbers its own tables
    caption = " ".join([f"{title}.", table.caption.reading, *table.caption.notes])
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        rf"\caption{{{_escape(caption)}}}",
        r"\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))
