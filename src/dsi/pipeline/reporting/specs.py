"""What a table or a figure should show. The workflow derives its inputs from these."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from dsi.settings import Settings

Labels = tuple[str, ...]


class Caption(Settings):
    title: str
    reading: str
    """A sentence or two on how to read it."""
    notes: tuple[str, ...] = ()
    diagnostic: bool = False
    """The report folds it away."""


class Measure(Settings):
    """A table's column."""

    metric: str
    heading: str
    digits: int = 1
    bounds: tuple[float | None, float | None] = (0, 100)
    """An interval is cut to the values that the measure can take."""
    lower_is_better: bool = False
    optional: bool = False
    """The column is left out if no row has it."""


class Row(Settings):
    labels: Labels
    files: tuple[Path, ...]
    """Metrics files, of one or more seeds."""
    paper: dict[str, float] = Field(default_factory=dict)
    suffix: str = ""
    """Ends the names of this row's metrics, where the files serve several rows."""
    instead: dict[str, Measure] = Field(default_factory=dict)
    """By a column's metric, what this row shows there, where rows measure different things."""
    marks: tuple[Path, ...] = ()
    """Where its scores are made from other scores, the metrics that say if those collapsed."""

    def with_files(self, *more: Path) -> Self:
        return self.model_copy(update={"files": (*self.files, *more)})


class Claim(Settings):
    """That the worst of `rows` beats the best of `rivals`, or reaches the paper's `figure`.

    Each of `rows` must also beat the blind baselines that the table has beside it.
    """

    says: str
    method: str
    metric: str
    rows: tuple[Labels, ...]
    rivals: tuple[Labels, ...] = ()
    figure: float | None = None


class TableSpec(Settings):
    caption: Caption
    preset: str
    label_headings: tuple[str, ...]
    measures: tuple[Measure, ...]
    rows: tuple[Row, ...]
    claims: tuple[Claim, ...] = ()
    ranked_by: str | None = None
    """A note then says which rows this metric's intervals separate."""
    best_first: str | None = None
    """Rows that differ only in their last label are then sorted by this metric."""
    against_the_first: bool = False
    """The table then opens with each last label's gain over the first, averaged over the rest."""
    interquartile: bool = False
    """Seeds give their interquartile mean, which a few stray trainings do not move."""

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for row in self.rows for file in (*row.files, *row.marks)))


class FigureSpec(Settings):
    caption: Caption

    @property
    @abstractmethod
    def files(self) -> list[Path]:
        """All that it is drawn from."""


class StripSpec(FigureSpec):
    """Frames in a row, with one bar chart of scores below them for each method."""

    kind: Literal["strips"] = "strips"
    episodes: Path
    outcomes: tuple[str, ...]
    """For each entry, the next episode in the file with that outcome.

    A return counts as "rewarded" or "unrewarded".
    """
    scores: dict[str, Path]
    marks: dict[str, str] = Field(default_factory=dict)
    """The ground truth to shade, and its name in the legend."""

    @property
    def files(self) -> list[Path]:
        return [self.episodes, *self.scores.values()]


class CurveSpec(FigureSpec):
    kind: Literal["curves"] = "curves"
    curves: dict[str, Path]
    """Files with rows of step,score."""
    smoothing: int = 50

    @property
    def files(self) -> list[Path]:
        return list(self.curves.values())


class BandSpec(FigureSpec):
    kind: Literal["bands"] = "bands"
    curves: dict[str, list[Path]]
    """For each seed, a file with rows of step,score: several games at each step."""
    x_label: str = "training steps"
    y_label: str = "score"

    @property
    def files(self) -> list[Path]:
        return [file for files in self.curves.values() for file in files]


class TrendSpec(FigureSpec):
    """A line for each first label of `table`, along its last label, which is a number."""

    kind: Literal["trend"] = "trend"
    table: TableSpec
    metric: str
    x_label: str
    y_label: str

    @property
    def files(self) -> list[Path]:
        return self.table.files


class LeaderboardSpec(FigureSpec):
    """A panel for each group of rows that `table` sorts."""

    kind: Literal["leaderboard"] = "leaderboard"
    table: TableSpec

    @property
    def files(self) -> list[Path]:
        return self.table.files


AnyFigure = Annotated[
    StripSpec | CurveSpec | BandSpec | TrendSpec | LeaderboardSpec, Field(discriminator="kind")
]
