"""NumPy files."""

import math
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from dsi.episodes.record import Array
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.options import ImportOptions
from dsi.importing.readers.flat import FlatArrays, is_observation
from dsi.importing.readers.steps import MAX_ARRAY_BYTES, LazyArray
from dsi.importing.recording import Recording

SUFFIXES = (".npy", ".npz")

_OBSERVATIONS = (
    *("frames", "images", "video", "pixels"),
    *("obs", "observations", "observation", "states", "state"),
)
_ARRAYS_KEPT = 8


class Loaded:
    """The last few arrays taken from archives, each of which can only be loaded whole."""

    def __init__(self) -> None:
        self._arrays: dict[tuple[Path, str], Array] = {}

    def rows(self, path: Path, key: str, rows: Any) -> Array:
        if (array := self._arrays.get((path, key))) is None:
            # Other archives' arrays make room first, if they are large.
            kept = list(self._arrays.items())[-_ARRAYS_KEPT:]
            while sum(a.nbytes for (p, _), a in kept if p != path) > MAX_ARRAY_BYTES // 16:
                kept.pop(0)
            self._arrays = dict(kept)
            with np.load(path) as archive:
                array = self._arrays[path, key] = archive[key]
        return np.array(array[rows])


def array_recordings(path: Path, options: ImportOptions, loaded: Loaded) -> list[Recording]:
    """Objects in a file are never loaded, since unpickling runs code."""
    with path.open("rb") as file:
        start = file.read(len(npy.MAGIC_PREFIX))
    if not start.startswith((npy.MAGIC_PREFIX, b"PK")):
        raise DsiError("not a NumPy file, or an empty one")
    arrays = _members(path, loaded) if start.startswith(b"PK") else {UNNAMED: _plain(path)}
    observed = partial(is_observation, options=options)
    names = [key for key, array in arrays.items() if array.shape and observed(key)]
    keys = names if len(names) == 1 else [key for key in _OBSERVATIONS if key in names][:1]
    return FlatArrays(path, arrays, observed, options, tuple(keys)).recordings()


def _plain(path: Path) -> LazyArray:
    mapped = np.load(path, mmap_mode="r")
    if not mapped.shape:
        raise DsiError("holds one number, not an episode")
    # Mapped anew for each read, since a mapping holds its file open.
    return LazyArray(mapped.shape, mapped.dtype, lambda rows: np.load(path, mmap_mode="r")[rows])


def _members(path: Path, loaded: Loaded) -> dict[str, LazyArray]:
    arrays = {}
    with ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                is_old = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
                shape, _, dtype = read_header(file)
            if (size := math.prod(shape) * dtype.itemsize) > MAX_ARRAY_BYTES:
                raise DsiError(
                    f"{member.filename} is past the limit of {MAX_ARRAY_BYTES // 2**30} GiB;"
                    " save one file for each episode"
                )
            if not dtype.hasobject:
                if size > member.file_size:
                    raise DsiError(f"{member.filename} holds less than its shape {shape} declares")
                key = member.filename.removesuffix(".npy")
                arrays[key] = LazyArray(shape, dtype, partial(loaded.rows, path, key))
    return arrays
