"""CSV, TSV and Parquet tables with a row for each step."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dsi.errors import DsiError
from dsi.importing.names import NAME_COLUMNS, column_key
from dsi.importing.outcomes.monitors import is_monitor
from dsi.importing.readers.clock import seconds, time_column
from dsi.importing.readers.grid import read_grid
from dsi.importing.readers.keys import choose_keys
from dsi.importing.recording import Recording, Signals

SUFFIXES = (".csv", ".tsv", ".parquet")


def table_recordings(path: Path, wanted: Sequence[str]) -> list[Recording]:
    """None, if the table has a row for each episode."""
    grid = read_grid(path, None)
    headings = [column_key(name) for name in grid.columns]
    if is_monitor(headings) or set(headings) & set(NAME_COLUMNS):
        return []
    time = time_column(grid.columns)
    signals = {n: () for n, v in grid.columns.items() if n != time and v.dtype.kind in "biuf"}
    keys = choose_keys(signals, wanted)

    def read() -> Signals:
        grid = read_grid(path, None)
        if faults := [grid.faults[key] for key in keys if key in grid.faults]:
            raise DsiError(faults[0])
        times = seconds(time, grid.columns[time], grid.lines) if time else None
        return Signals(np.column_stack([grid.columns[key] for key in keys]), list(keys), times)

    return [Recording(path.stem, path, len(grid.lines), read, keys)]
