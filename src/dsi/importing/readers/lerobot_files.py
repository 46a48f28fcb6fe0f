"""Where the rows and the videos of a LeRobot dataset's episodes lie."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from dsi.errors import DsiError
from dsi.importing.names import in_number_order
from dsi.importing.readers.columns import numbers
from dsi.importing.recording import reading

Entry = Mapping[str, Any]
"""An episode's row of the metadata."""

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(0\d)d)?\}")
_COLUMN_SETS_KEPT = 8


class LeRobotFiles:
    """Rows are found by `episode_index`, since `data/file_index` is stale in many datasets."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.info = folder, json.loads((folder / "meta" / "info.json").read_bytes())
        version = str(self.info["codebase_version"])
        if not version.startswith(("v2", "v3")):
            raise DsiError(f"LeRobot {version} is not read; convert the dataset to v2 or v3")
        self._shares_files = version.startswith("v3")
        self.entries = sorted(self._entries(), key=lambda entry: entry["episode_index"])
        self.columns: dict[str, None] = {}
        self._counts: dict[int, dict[Path, int]] = defaultdict(dict)
        # In version 3, neighbouring episodes lie in one file.
        self._table = lru_cache(_COLUMN_SETS_KEPT)(_read_table)
        self._last_file: Path | None = None
        pattern = re.sub(r"\*+", "*", _PLACEHOLDER.sub("*", self.info["data_path"]))
        if Path(pattern).is_absolute():
            raise DsiError("its data_path must lie inside its folder")
        for file in sorted(folder.glob(pattern), key=in_number_order):
            with reading(file):
                self.columns |= dict.fromkeys(_column_names(file))
                episodes = numbers(_read_table(file, ("episode_index",))["episode_index"])
            for number, count in zip(*np.unique(episodes, return_counts=True), strict=True):
                self._counts[int(number)][file] = int(count)

    def _entries(self) -> Iterator[Entry]:
        if not self._shares_files:
            lines = (self.folder / "meta" / "episodes.jsonl").read_bytes().splitlines()
            yield from (json.loads(line) for line in lines if line.strip())
            return
        for file in self.folder.glob("meta/episodes/*/*.parquet"):
            needed = [name for name in _column_names(file) if not name.startswith("stats/")]
            yield from _read_table(file, needed).to_pylist()

    def has_rows(self, entry: Entry) -> bool:
        return int(entry["episode_index"]) in self._counts

    def rows(self, entry: Entry, columns: Sequence[str]) -> pyarrow.Table:
        """Those of `columns` that are stored, in the order of the frames."""
        counts = self._counts[int(entry["episode_index"])]
        # A file that was merged into another may have been left behind.
        whole = [file for file, count in counts.items() if count == entry["length"]]
        if len(whole) > 1 and (declared := self._path("data_path", entry, "data")) in whole:
            whole = [declared]
        tables = []
        for file in whole[:1] or counts:
            if file != self._last_file:
                self._table.cache_clear()
                self._last_file = file
            table = self._table(file, ("episode_index", "frame_index", *columns))
            tables.append(
                table.filter(numbers(table["episode_index"])[:, 0] == entry["episode_index"])
            )
        rows = pyarrow.concat_tables(tables)
        if "frame_index" not in rows.column_names:
            return rows
        return rows.take(np.argsort(numbers(rows["frame_index"])[:, 0], kind="stable"))

    def video(self, entry: Entry, camera: str) -> Path | None:
        """None if the episode has no footage of this camera."""
        return self._path("video_path", entry, f"videos/{camera}", video_key=camera)

    def _path(self, template: str, entry: Entry, prefix: str, **values: str | int) -> Path | None:
        number = int(entry["episode_index"])
        chunk = number // (self.info.get("chunks_size") or 1000)
        values |= {"episode_index": number, "episode_chunk": chunk}
        if self._shares_files:
            for name in ("chunk_index", "file_index"):
                index = entry.get(f"{prefix}/{name}", entry.get(f"{prefix}_{name}"))
                if index is None or math.isnan(index):
                    return None
                values[name] = int(index)
        if not self.info.get(template):
            return None
        # Not str.format, which would let a dataset's template reach into objects.
        filled = _PLACEHOLDER.sub(lambda m: format(values[m[1]], m[2] or ""), self.info[template])
        return self.folder / filled


def _column_names(file: Path) -> list[str]:
    from pyarrow.parquet import read_schema  # slow to load

    with file.open("rb") as stream:
        return list(read_schema(stream).names)


def _read_table(file: Path, columns: Sequence[str]) -> pyarrow.Table:
    from pyarrow.parquet import ParquetFile

    with file.open("rb") as stream:
        parquet = ParquetFile(stream)
        return parquet.read([name for name in parquet.schema_arrow.names if name in columns])
