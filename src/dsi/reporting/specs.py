"""What a table or a figure should show. The workflow derives an exhibit's inputs from these."""

from pathlib import Path

from pydantic import Field

from dsi.settings import Settings


class Caption(Settings):
    title: str
    reading: str
    """A sentence or two on how to read the exhibit."""
    notes: tuple[str, ...] = ()


class Measure(Settings):
    """A table's column."""

    metric: str
    heading: str
    digits: int = 1
    bounds: tuple[float, float] = (0, 100)
    """An interval is cut to the values that the measure can take."""


class Row(Settings):
    labels: tuple[str, ...]
    files: tuple[Path, ...]
    """Metrics files, of one or more seeds."""
    paper: dict[str, float] = Field(default_factory=dict)
    suffix: str = ""
    """Ends the names of this row's metrics, where the files serve several rows."""


class TableSpec(Settings):
    caption: Caption
    preset: str
    label_headings: tuple[str, ...]
    measures: tuple[Measure, ...]
    rows: tuple[Row, ...]

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(file for row in self.rows for file in row.files))


class StripSpec(Settings):
    """Frames in a row, with one bar chart of scores below them for each method."""

    caption: Caption
    episodes: Path
    outcomes: tuple[str, ...]
    """For each entry, the next episode in the file with that outcome."""
    scores: dict[str, Path]
    marks: dict[str, str] = Field(default_factory=dict)
    """The ground truth to shade, and its name in the legend."""

    @property
    def files(self) -> list[Path]:
        return [self.episodes, *self.scores.values()]
