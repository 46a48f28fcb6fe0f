"""Finds the recordings in files and folders, whatever their format."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.importing.names import in_number_order, listed, repeated
from dsi.importing.readers import arrays, hdf5, tables, videos
from dsi.importing.readers.lerobot import LeRobotDataset, is_lerobot
from dsi.importing.readers.memory import stored_recordings
from dsi.importing.readers.minari import is_minari, minari_recordings
from dsi.importing.recording import Recording, reading

log = logging.getLogger(__name__)

_KINDS = (videos.SUFFIXES, hdf5.SUFFIXES, arrays.SUFFIXES, tables.SUFFIXES)
"""A folder is read for the first of these that it holds."""
_OUTCOME_FILES = (".csv", ".tsv", ".json")
_READABLE = (
    "videos, .npy or .npz files, a Minari or LeRobot dataset, or robomimic or Isaac Lab HDF5"
)


def find_recordings(
    sources: Sequence[Path], keys: Sequence[str], open_files: ExitStack
) -> list[Recording]:
    """A file that cannot be opened becomes a recording with a `problem`."""
    recordings = []
    for unit in dict.fromkeys(unit for source in sources for unit in _units(source)):
        try:
            with reading(unit):
                found = _recordings(unit, keys, open_files)
                if not found and (unit in sources or unit.suffix not in tables.SUFFIXES):
                    raise DsiError("holds no episodes")
        except DsiError as error:
            found = [Recording(unit.stem, unit, 0, list, problem=str(error))]
        folder = {"folder": _dataset_name(unit) if unit.is_dir() else unit.absolute().parent.name}
        recordings += [replace(each, tags={**folder, **each.tags}) for each in found]
    if not recordings:
        raise DsiError(f"{sources[0]}: holds tables of outcomes, but no recordings")
    return _named_apart(recordings)


def _units(source: Path) -> list[Path]:
    """The files and the datasets' folders that `source` is or holds."""
    if not source.exists():
        raise DsiError(f"{source}: no such file or folder")
    if not source.is_dir():
        sibling = source.with_stem(f"{source.stem}_failed")
        if sibling.exists():
            log.info("%s holds this dataset's failures; give both files to use them", sibling)
        return [source]
    with reading(source):
        found = list(_walk(source, set()))
    if datasets := [path for path in found if path.is_dir()]:
        return datasets
    for suffixes in _KINDS:
        if chosen := [path for path in found if path.suffix.lower() in suffixes]:
            others = [p.name for p in found if p.suffix.lower() not in suffixes + _OUTCOME_FILES]
            if others:
                log.info("%s: not read as episodes: %s", source, listed(others))
            return chosen
    if any(path.name.endswith("monitor.csv") for path in found):
        raise DsiError(f"{source}: holds monitor files, which are outcomes, but no recordings")
    raise DsiError(f"{source}: holds no {_READABLE}")


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if is_lerobot(folder) or is_minari(folder):
        yield folder
        return
    seen.add(folder.resolve())  # a link may lead back up
    for path in sorted(folder.iterdir(), key=in_number_order):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _recordings(unit: Path, keys: Sequence[str], open_files: ExitStack) -> list[Recording]:
    suffix = unit.suffix.lower()
    if unit.is_dir():
        is_robot = is_lerobot(unit)
        return LeRobotDataset(unit).recordings(keys) if is_robot else minari_recordings(unit, keys)
    if suffix in arrays.SUFFIXES:
        return arrays.array_recordings(unit, keys)
    is_ours = suffix not in videos.SUFFIXES and hdf5.is_episode_file(unit)
    if keys and (is_ours or suffix in videos.SUFFIXES):
        raise DsiError("has no keys to choose from")
    if is_ours:
        return stored_recordings(open_files.enter_context(EpisodeStore(unit)))
    if suffix in hdf5.SUFFIXES:
        return hdf5.hdf5_recordings(unit, keys)
    if suffix in videos.SUFFIXES:
        return [videos.video_recording(unit)]
    if suffix in tables.SUFFIXES:
        return tables.table_recordings(unit, keys)
    if suffix in _OUTCOME_FILES:
        raise DsiError("holds no observations; if it lists outcomes, give it as --outcomes")
    if suffix == ".parquet":
        raise DsiError("is only a part of a dataset; give the folder that holds meta/info.json")
    raise DsiError(f"expected {_READABLE}")


def _dataset_name(folder: Path) -> str:
    folder = folder.resolve()
    return folder.parent.name if folder.name == "data" else folder.name


def _named_apart(recordings: list[Recording]) -> list[Recording]:
    """Where names recur in several folders or files, all get those in front: `day1/run_0`."""
    recurring = repeated(each.name for each in recordings)
    if not recurring:
        return recordings
    homes = [_home(each) for each in recordings]
    shared = len(Path(os.path.commonpath(homes)).parts)
    names = ["/".join([*h.parts[shared:], r.name]) for h, r in zip(homes, recordings, strict=True)]
    if twice := repeated(names):
        files = [r.path for r, name in zip(recordings, names, strict=True) if name == twice[0]]
        raise DsiError(f"the name {twice[0]!r} is a duplicate, in {listed(files)}; rename one")
    log.warning(
        "warning: duplicate names (%s), so each episode is named with its source, as in %s",
        *(listed(recurring), names[0]),
    )
    return [replace(each, name=name) for each, name in zip(recordings, names, strict=True)]


def _home(recording: Recording) -> Path:
    path = Path(os.path.normpath(recording.path.absolute()))
    if path.name == "main_data.hdf5":
        return path.parents[1]
    if path.stem == recording.name:
        return path.parent
    return path if path.is_dir() else path.with_suffix("")
