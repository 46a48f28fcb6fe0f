"""A table in its formats."""

import re
from pathlib import Path

import pandas as pd

from dsi.episodes.scores import COLLAPSE_SPREAD
from dsi.pipeline.reporting.claims import findings
from dsi.pipeline.reporting.numbers import EMPTY, number, summarise, with_interval
from dsi.pipeline.reporting.page import Section
from dsi.pipeline.reporting.specs import TableSpec
from dsi.runtime.files import write_text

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
        f"Preset {table.preset}. Means with 95% intervals: Student's t over seeds, but no less"
        " than the test episodes leave open. With one seed, they leave out how trainings vary."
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
