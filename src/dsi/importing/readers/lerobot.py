"""A LeRobot dataset's folder, in version 2 or 3."""

import json
import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from dsi.errors import DsiError
from dsi.importing.keys import ACTIONS, default_keys
from dsi.importing.names import in_number_order, listed
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import is_outcome, offered_by
from dsi.importing.readers.steps import LazyArray, decoded, is_picture, numbers, steps_of, timed
from dsi.importing.readers.videos import frames_at
from dsi.importing.recording import Format, Part, Recording, Steps, by_key, reading

log = logging.getLogger(__name__)

Entry = Mapping[str, Any]
"""An episode's row of the metadata."""

_PLACEHOLDER = re.compile(r"\{(\w+)(?::(0\d)d)?\}")
_COLUMN_SETS_KEPT = 8


FORMAT = Format(
    lambda path: (path / "meta" / "info.json").is_file(),
    lambda path, options, _: LeRobotDataset(path, options).recordings(),
)


class LeRobotDataset:
    def __init__(self, folder: Path, options: ImportOptions) -> None:
        self.folder, self.chosen, self.files = folder, options.outcome_column, LeRobotFiles(folder)
        self.features: dict[str, Any] = self.files.info["features"]
        self.fps = float(self.files.info["fps"])
        if not self.fps > 0:
            raise DsiError(f"its fps must be above 0, not {self.fps:g}")
        self.entries = [entry for entry in self.files.entries if self.files.has_rows(entry)]
        self.cameras = [key for key, each in self.features.items() if each["dtype"] == "video"]
        self.overlaps = {camera: self._overlaps(camera) for camera in self.cameras}

    def recordings(self) -> list[Recording]:
        if not self.entries:
            raise DsiError("none of its episodes' parquet files is there")
        if absent := [_name(each) for each in self.files.entries if not self.files.has_rows(each)]:
            log.warning(
                "warning: %s: %d of its %d episodes are not on disk: %s",
                *(self.folder, len(absent), len(self.files.entries), listed(absent)),
            )
        parts = self._parts()
        template = Recording("", self.folder, 0, parts, keys=default_keys(parts), home=self.folder)
        return [self._recording(entry, template) for entry in self.entries]

    def _parts(self) -> dict[str, Part]:
        parts, absent = {}, []
        is_prefixed = any(key.startswith("observation") for key in self.features)
        for key, feature in self.features.items():
            videos = (self.files.video(entry, key) for entry in self.entries)
            if key in self.cameras and not any(each and each.is_file() for each in videos):
                absent.append(key)
            elif feature["dtype"] in ("video", "image"):
                parts[key] = Part(is_camera=True)
            elif feature["dtype"] != "string":
                is_other = key in ACTIONS or key.startswith("next.")
                is_observation = key.startswith("observation") if is_prefixed else not is_other
                is_camera = is_picture(tuple(feature["shape"]), _dtype(feature))
                parts[key] = Part(is_camera, is_observation and not is_outcome(key, self.chosen))
        if absent:
            log.warning("warning: %s: has no video files of %s", self.folder, listed(absent))
        return parts

    def _overlaps(self, camera: str) -> dict[str, str]:
        """By episode, another one that claims some of its frames."""
        claims = defaultdict(list)
        for entry in self.entries:
            if video := self.files.video(entry, camera):
                first = round(_start(entry, camera) * self.fps)
                claims[video].append((first, first + entry["length"], _name(entry)))
        overlaps: dict[str, str] = {}
        for spans in claims.values():
            reached, reached_by = 0, ""
            for first, stop, name in sorted(spans):
                if first < reached:
                    overlaps |= {name: reached_by, reached_by: name}
                reached, reached_by = max((reached, reached_by), (stop, name))
        return overlaps

    def _recording(self, entry: Entry, template: Recording) -> Recording:
        wanted = [key for key in self.files.columns if is_outcome(key, self.chosen)]
        facts = self.files.rows(entry, ("task_index", *wanted))
        columns = {key: np.array([value]) for key, value in entry.items() if np.isscalar(value)}
        columns |= {key: numbers(facts[key]) for key in wanted if key in facts.column_names}
        tasks = entry.get("tasks")
        tags = {"task": tasks if isinstance(tasks, str) else "; ".join(tasks)} if tasks else {}
        if "task_index" in facts.column_names:
            tags["task_index"] = str(int(numbers(facts["task_index"])[0, 0]))
        return replace(
            template,
            name=_name(entry),
            length=len(facts),
            read=by_key(partial(self._read, entry)),
            outcomes=offered_by(columns, self.chosen, must_last=False),
            tags=tags,
            videos={key: path for key in self.cameras if (path := self.files.video(entry, key))},
        )

    def _read(self, entry: Entry, key: str) -> Steps:
        rows, feature = self.files.rows(entry, (key, "timestamp")), self.features[key]
        if len(rows) != entry["length"]:
            raise DsiError(f"has {len(rows)} rows, but its metadata says {entry['length']:g}")
        times = np.arange(len(rows)) / self.fps
        if "timestamp" in rows.column_names:
            stamps = numbers(rows["timestamp"])[:, 0].astype(float)
            # Other writers leave them unset, or count from 1970 or from the dataset's start.
            if (np.diff(stamps) > 0).all() and 0 <= stamps[0] < len(rows) / self.fps / 2:
                times = stamps
        if key in self.cameras:
            if (video := self.files.video(entry, key)) is None:
                raise DsiError(f"its metadata names no footage of {key}")
            if other := self.overlaps[key].get(_name(entry)):
                raise DsiError(f"its frames of {key} overlap those of {other} in {video.name}")
            return frames_at(video, (_start(entry, key) + times).tolist())
        if feature["dtype"] == "image":
            return timed((decoded(_image(cell.as_py())) for cell in rows[key]), times)
        values = numbers(rows[key])
        if is_picture(tuple(feature["shape"]), _dtype(feature)):
            values = values.reshape(len(rows), *feature["shape"]).astype(_dtype(feature))
        names = [f"{key}[{name}]" for name in _names(feature.get("names"))]
        return steps_of(key, LazyArray.of(values), times, names)


def _name(entry: Entry) -> str:
    return f"episode_{int(entry['episode_index']):06d}"


def _start(entry: Entry, camera: str) -> float:
    return float(entry.get(f"videos/{camera}/from_timestamp") or 0)


def _dtype(feature: Mapping[str, Any]) -> np.dtype[Any]:
    return np.dtype(feature["dtype"] if feature["dtype"] in np.sctypeDict else "float32")


def _image(cell: Any) -> bytes:
    encoded = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(encoded, bytes):
        raise DsiError("an image is missing from its parquet file")
    return encoded


def _names(declared: Any) -> Sequence[str]:
    """They come as a list, or in groups such as {"motors": [...]}."""
    if isinstance(declared, dict):
        declared = list(declared.values())
    if isinstance(declared, list):
        return [name for each in declared for name in _names(each)]
    return [declared] if isinstance(declared, str) else []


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
