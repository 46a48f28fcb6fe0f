"""NumPy files."""

import math
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from dsi.episodes.record import Array
from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.keys import is_signal
from dsi.importing.options import ImportOptions
from dsi.importing.readers.flat import FlatArrays, is_observation
from dsi.importing.readers.steps import MAX_ARRAY_BYTES, LazyArray, with_unread
from dsi.importing.recording import Format, Recording, has_suffix

_OBSERVATIONS = (
    *("frames", "images", "video", "pixels"),
    *("obs", "observations", "observation", "states", "state"),
)


@lru_cache(maxsize=3)
def _loaded(path: Path) -> dict[str, Array]:
    """The arrays taken from the last few archives, each of which can only be loaded whole."""
    return {}


def _rows(path: Path, key: str, rows: Any) -> Array:
    if key not in (arrays := _loaded(path)):
        with np.load(path) as archive:
            arrays[key] = archive[key]
    return np.array(arrays[key][rows])


def _recordings(path: Path, options: ImportOptions, open_files: ExitStack) -> list[Recording]:
    """Objects in a file are never loaded, since unpickling runs code."""
    with path.open("rb") as file:
        start = file.read(len(npy.MAGIC_PREFIX))
    if not start.startswith((npy.MAGIC_PREFIX, b"PK")):
        raise DsiError("not a NumPy file, or an empty one")
    open_files.callback(_loaded.cache_clear)
    found = _members(path) if start.startswith(b"PK") else {UNNAMED: _plain(path)}
    arrays = {key: array for key, array in found.items() if not array.dtype.hasobject}
    observed = partial(is_observation, options=options)
    names = [key for key, array in arrays.items() if array.shape and observed(key)]
    names = [key for key in names if arrays[key].is_camera or is_signal(key)] or names
    keys = names if len(names) == 1 else [key for key in _OBSERVATIONS if key in names][:1]
    recordings = FlatArrays(path, arrays, observed, options, tuple(keys)).recordings()
    return with_unread(recordings, [key for key in found if key not in arrays])


FORMAT = Format(has_suffix(".npy", ".npz"), _recordings)


def _plain(path: Path) -> LazyArray:
    mapped = np.load(path, mmap_mode="r")
    if not mapped.shape:
        raise DsiError("holds one number, not an episode")
    # Mapped anew for each read, since a mapping holds its file open.
    return LazyArray(mapped.shape, mapped.dtype, lambda rows: np.load(path, mmap_mode="r")[rows])


def _members(path: Path) -> dict[str, LazyArray]:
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
            if size > member.file_size and not dtype.hasobject:
                raise DsiError(f"{member.filename} holds less than its shape {shape} declares")
            key = member.filename.removesuffix(".npy")
            arrays[key] = LazyArray(shape, dtype, partial(_rows, path, key))
    return arrays
