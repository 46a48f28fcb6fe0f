"""A LeRobot dataset's folder, in version 2 or 3."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from dsi.episodes.record import Outcome
from dsi.errors import DsiError
from dsi.importing.names import listed
from dsi.importing.readers.columns import numbers
from dsi.importing.readers.keys import Shape, choose_keys, decoded, steps_of, timed
from dsi.importing.readers.videos import part_of_video
from dsi.importing.recording import RETURN, SUCCESS, Recording, Steps, reading

log = logging.getLogger(__name__)

Entry = Mapping[str, Any]
"""An episode's row of the metadata."""

_FACTS = ("episode_index", "task_index", "next.success", "next.reward")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::(0\d)d)?\}")


def is_lerobot(folder: Path) -> bool:
    return (folder / "meta" / "info.json").is_file()


class LeRobotDataset:
    def __init__(self, folder: Path) -> None:
        self.folder, self.info = folder, json.loads((folder / "meta" / "info.json").read_bytes())
        version = str(self.info["codebase_version"])
        if not version.startswith(("v2", "v3")):
            raise DsiError(f"LeRobot {version} is not read; convert the dataset to v2 or v3")
        self.shares_files = version.startswith("v3")
        self.kinds = {key: each["dtype"] for key, each in self.info["features"].items()}
        # In version 3, neighbouring episodes lie in one file.
        self._columns = lru_cache(1)(self._read_columns)

    def recordings(self, wanted: Sequence[str]) -> list[Recording]:
        entries = sorted(self._entries(), key=lambda entry: entry["episode_index"])
        present = [entry for entry in entries if self._data_file(entry).is_file()]
        if not present:
            raise DsiError("none of its episodes' parquet files is there")
        if absent := [_name(entry) for entry in entries if not self._data_file(entry).is_file()]:
            log.warning(
                "warning: %s: %d of its %d episodes are not on disk: %s",
                *(self.folder, len(absent), len(entries), listed(absent)),
            )
        keys = choose_keys(self._shapes(present, wanted), wanted)
        return [self._recording(entry, keys) for entry in present]

    def _entries(self) -> Iterator[Entry]:
        if not self.shares_files:
            lines = (self.folder / "meta" / "episodes.jsonl").read_bytes().splitlines()
            yield from (json.loads(line) for line in lines if line.strip())
        for file in self.folder.glob("meta/episodes/*/*.parquet"):
            names = pyarrow.parquet.read_schema(file).names
            needed = [name for name in names if not name.startswith("stats/")]
            yield from pyarrow.parquet.read_table(file, columns=needed).to_pylist()

    def _shapes(self, entries: Sequence[Entry], wanted: Sequence[str]) -> dict[str, Shape]:
        shapes, absent = {}, []
        for key, feature in self.info["features"].items():
            kind = self.kinds[key]
            if kind == "video" and not any(self._video(each, key).is_file() for each in entries):
                absent.append(key)
            elif kind != "string" and (wanted or key.startswith("observation")):
                shapes[key] = tuple(feature["shape"])
        if absent:
            log.warning("warning: %s: has no video files of %s", self.folder, listed(absent))
        return shapes

    def _recording(self, entry: Entry, keys: tuple[str, ...]) -> Recording:
        file = self._data_file(entry)
        with reading(file):
            facts = self._rows(entry, _FACTS)
        outcomes: dict[str, Outcome | bool] = {}
        if "next.success" in facts.column_names:
            outcomes[SUCCESS] = bool(numbers(facts["next.success"]).any())
        if "next.reward" in facts.column_names:
            outcomes[RETURN] = float(numbers(facts["next.reward"]).sum(dtype=float))
        tags = {"task": "; ".join(entry["tasks"])} if entry.get("tasks") else {}
        if len(facts) and "task_index" in facts.column_names:
            tags["task_index"] = str(int(numbers(facts["task_index"])[0, 0]))
        read = partial(self._read, entry, keys)
        return Recording(_name(entry), self.folder, len(facts), read, keys, outcomes, tags)

    def _read(self, entry: Entry, keys: tuple[str, ...]) -> Steps:
        rows, fps = self._rows(entry, ("episode_index", *keys)), float(self.info["fps"])
        if len(rows) != entry["length"]:
            raise DsiError(f"has {len(rows)} rows, but its metadata says {entry['length']:g}")
        times = np.arange(len(rows)) / fps
        if self.kinds[keys[0]] == "video":
            start = entry.get(f"videos/{keys[0]}/from_timestamp", 0.0)
            return part_of_video(self._video(entry, keys[0]), start, len(rows), fps)
        if self.kinds[keys[0]] == "image":
            cells = (cell.as_py() for cell in rows[keys[0]])
            return timed((decoded(c["bytes"] if isinstance(c, dict) else c) for c in cells), times)
        return steps_of({key: numbers(rows[key]) for key in keys}, times)

    def _rows(self, entry: Entry, columns: tuple[str, ...]) -> pyarrow.Table:
        table = self._columns(self._data_file(entry), columns)
        return table.filter(numbers(table["episode_index"])[:, 0] == entry["episode_index"])

    def _read_columns(self, file: Path, columns: tuple[str, ...]) -> pyarrow.Table:
        stored = pyarrow.parquet.read_schema(file).names
        return pyarrow.parquet.read_table(file, columns=[c for c in stored if c in columns])

    def _data_file(self, entry: Entry) -> Path:
        return self._file("data_path", entry, "data")

    def _video(self, entry: Entry, camera: str) -> Path:
        return self._file("video_path", entry, f"videos/{camera}", video_key=camera)

    def _file(self, template: str, entry: Entry, prefix: str, **values: str | int) -> Path:
        number = int(entry["episode_index"])
        values |= {"episode_index": number, "episode_chunk": number // self.info["chunks_size"]}
        if self.shares_files:
            for name in ("chunk_index", "file_index"):
                values[name] = int(entry.get(f"{prefix}/{name}", entry.get(f"{prefix}_{name}")))
        # Not str.format, which would let a dataset's template reach into objects.
        filled = _PLACEHOLDER.sub(lambda m: format(values[m[1]], m[2] or ""), self.info[template])
        return self.folder / filled


def _name(entry: Entry) -> str:
    return f"episode_{int(entry['episode_index']):06d}"
