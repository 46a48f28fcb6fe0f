"""Finds the recordings in files and folders, whatever their format."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from dsi.episodes.record import as_text
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.bundles import are_told_apart, bundled, named_after, stream_names
from dsi.importing.keys import keys_called, keys_spelled
from dsi.importing.names import in_number_order, listed, repeated
from dsi.importing.options import ImportOptions
from dsi.importing.outcomes.label import with_labels_from_paths
from dsi.importing.readers import arrays, hdf5, lerobot, minari, ros, stills, tables, videos, zarrs
from dsi.importing.recording import Format, Recording, reading
from dsi.runtime.interrupts import stop_if_asked

log = logging.getLogger(__name__)

_KINDS = ((zarrs, lerobot, minari), (ros,), (videos,), (hdf5,), (arrays,))
"""The modules of the formats. A folder is read for the first kind that it holds."""
_FORMATS: list[Format] = [each.FORMAT for kind in (*_KINDS, [tables]) for each in kind]
_SIDECARS = (".csv", ".tsv", ".json")
_ONLY_OUTCOMES = "holds no observations; if it lists outcomes, give it as --outcomes"
_READABLE = "videos, folders of frames, tables, .npy or .npz files, HDF5 files, bags, or a dataset"


def find_recordings(
    sources: Sequence[Path], lists: Sequence[Path], options: ImportOptions, open_files: ExitStack
) -> list[Recording]:
    """`lists` are files of outcomes. A file that cannot be opened has a `problem`."""
    finder = _Finder(lists, options, open_files)
    recordings = [each for source in dict.fromkeys(sources) for each in finder.usual(source)]
    names = [*options.keys, *options.show]
    if _having_keys(recordings, names):
        for note in finder.notes:
            log.info("%s", note)
    elif not all(each.problem for each in recordings):
        everything = [each for source in dict.fromkeys(sources) for each in finder.every(source)]
        recordings = _from_several_files(_once(recordings), _once(everything), options)
    return _named_apart(with_labels_from_paths(_once(recordings)))


def _once(recordings: list[Recording]) -> list[Recording]:
    """Sources may overlap."""
    return list({(each.path, each.name): each for each in recordings}.values())


def _having_keys(recordings: list[Recording], names: Sequence[str]) -> list[Recording]:
    """`state` may describe any table, but not if it is also the name of some tables' folder."""
    spelled, called = [], []
    for each in recordings:
        with reading(each.path):
            spelled += [each] * all(keys_spelled(name, each.parts) for name in names)
            called += [each] * all(keys_called(name, each.parts) for name in names)
    return [] if called and not spelled and are_told_apart(called, names) else called


def _from_several_files(
    usual: list[Recording], every: list[Recording], options: ImportOptions
) -> list[Recording]:
    names = [*options.keys, *options.show]
    if not options.keys and all(len(each.parts) < 2 for each in usual):
        raise DsiError("with --show, name the streams for the detector in --keys")
    # A key inside a file of another kind comes before a word in a name.
    inside = _having_keys(every, names)
    if inside and options.keys:
        suffixes = {each.path.suffix for each in inside}
        broken = [each for each in every if each.problem and each.path.suffix in suffixes]
        return named_after(inside, usual) + broken
    if options.keys and (bundles := bundled(every, names)):
        return bundles
    if any(len(each.parts) > 1 or not (each.keys or each.problem) for each in usual):
        return usual  # choosing will name the keys that they do have
    if len(names) == 1 and not stream_names(every):
        # As when a model that was trained on one camera of a dataset scores a plain video.
        log.warning("warning: %s has one stream, which is taken for %r", usual[0], names[0])
        return [each if each.problem else each.renamed({names[0]: each.keys[0]}) for each in usual]
    keys = [key for each in every for key in each.parts if key != UNNAMED]
    raise DsiError(
        f"{usual[0].path}: no folders, names or keys around it give all of {listed(names)}; there"
        f" are {listed(dict.fromkeys([*stream_names(every), *keys]), 50) or 'none'}"
    )


class _Finder:
    def __init__(self, lists: Sequence[Path], options: ImportOptions, files: ExitStack) -> None:
        self.lists, self.options, self.open_files = {p.resolve() for p in lists}, options, files
        self.opened: dict[Path, list[Recording]] = {}
        self.notes: list[str] = []

    def usual(self, source: Path) -> list[Recording]:
        """Of a folder, only the recordings of its foremost kind."""
        if not source.exists():
            raise DsiError(f"{source}: no such file or folder")
        if not source.is_dir():
            return self._of_file(source)
        found = self._files(source)
        for kind in _KINDS:
            if chosen := [path for path in found if any(m.FORMAT.claims(path) for m in kind)]:
                return self._noting_the_rest(source, found, self._of_all(chosen))
        # Images may be plots of the tables, or tables may be notes on the frames.
        logs = self._of_all(list(filter(tables.FORMAT.claims, found)))
        if recordings := max(_stills(found), logs, key=len):
            return self._noting_the_rest(source, found, recordings)
        if any(map(tables.FORMAT.claims, found)):
            raise DsiError(f"{source}: holds tables that are outcomes, but no recordings")
        raise DsiError(f"{source}: holds no {_READABLE}")

    def every(self, source: Path) -> list[Recording]:
        if not source.is_dir():
            return self._of_all([source])
        found = self._files(source)
        return self._of_all(list(filter(_format_of, found))) + _stills(found)

    def _files(self, folder: Path) -> list[Path]:
        with reading(folder):
            found = list(_walk(folder, set()))
        return [p for p in found if p.suffix not in _SIDECARS or p.resolve() not in self.lists]

    def _noting_the_rest(
        self, source: Path, found: list[Path], recordings: list[Recording]
    ) -> list[Recording]:
        read = {each.path for each in recordings}
        others = [p for p in found if not p.is_dir() and read.isdisjoint((p, p.parent))]
        if names := [path.name for path in others if path.suffix.lower() not in _SIDECARS]:
            self.notes.append(f"{source}: not read as episodes: {listed(names)}")
        return recordings

    def _of_file(self, file: Path) -> list[Recording]:
        if (sibling := file.with_stem(f"{file.stem}_failed")).exists():
            log.info("%s holds this dataset's failures; give both files to use them", sibling)
        if (
            any(map(lerobot.FORMAT.claims, file.absolute().parents[:3]))
            and file.suffix == ".parquet"
        ):
            raise DsiError(f"{file}: is only a part of a dataset; give the folder that holds meta/")
        if recordings := self._of_all([file]):
            return recordings
        raise DsiError(f"{file}: {_ONLY_OUTCOMES}")

    def _of_all(self, units: Sequence[Path]) -> list[Recording]:
        for unit in units:
            stop_if_asked()
            try:
                with reading(unit):
                    if unit not in self.opened:
                        self.opened[unit] = self._open(unit)
            except DsiError as error:
                self.opened[unit] = [Recording(unit.stem, unit, problem=str(error))]
        return [recording for unit in units for recording in self.opened[unit]]

    def _open(self, unit: Path) -> list[Recording]:
        kind = _format_of(unit) or (hdf5.FORMAT if hdf5.is_episode_file(unit) else None)
        if kind is None:
            if unit.suffix.lower() in stills.SUFFIXES:
                raise DsiError("is one frame; give the folder that holds the episode's frames")
            raise DsiError(_ONLY_OUTCOMES if unit.suffix == ".json" else f"expected {_READABLE}")
        recordings = kind.recordings(unit, self.options, self.open_files)
        if not recordings and kind is not tables.FORMAT:
            raise DsiError("holds no episodes")
        if not unit.is_dir() or kind is ros.FORMAT:
            return recordings
        name = unit.resolve().parent.name if unit.resolve().name == "data" else unit.resolve().name
        return [replace(each, tags={"folder": name, **each.tags}) for each in recordings]


def _format_of(path: Path) -> Format | None:
    return next((each for each in _FORMATS if each.claims(path)), None)


def _stills(files: Sequence[Path]) -> list[Recording]:
    return stills.still_recordings(path for path in files if path.suffix.lower() in stills.SUFFIXES)


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if _format_of(folder):
        yield folder
        return
    seen.add(folder.resolve())  # a link may lead back up
    for path in sorted(folder.iterdir(), key=in_number_order):
        if path.name.startswith((".", "__MACOSX", "~$")):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and not (path / "checks.json").exists():  # our own output
            yield from _walk(path, seen)


def _named_apart(recordings: list[Recording]) -> list[Recording]:
    """Where names recur in several folders or files, all get those in front: `day1/run_0`."""
    names = [as_text(each.name) for each in recordings]
    if recurring := repeated(names):
        homes = [each.place.parent for each in recordings]
        shared = len(Path(os.path.commonpath(homes)).parts)
        pairs = zip(homes, names, strict=True)
        names = [as_text("/".join([*home.parts[shared:], name])) for home, name in pairs]
        if twice := repeated(names):
            files = [r.path for r, name in zip(recordings, names, strict=True) if name == twice[0]]
            raise DsiError(f"the name {twice[0]!r} is a duplicate, in {listed(files)}; rename one")
        log.warning(
            "warning: duplicate names (%s), so each episode is named with its source, as in %s",
            *(listed(recurring), names[0]),
        )
    words = [] if recordings[0].members else stream_names(recordings)
    if words and len(words) < len(recordings):
        log.info(
            "each file is an episode; if those that differ by a word are streams of one, give"
            " --keys %s",
            listed(words).replace(", ", ","),
        )
    return [replace(each, name=name) for each, name in zip(recordings, names, strict=True)]
