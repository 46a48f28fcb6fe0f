"""What the reader and the writers of episode files agree on. docs/formats.md gives the layout."""

from pathlib import Path

import h5py

FORMAT = "dsi-episodes"
VERSION = 2
ABSENT = -1  # in place of a seed, or of a count of actions or rewards


def open_hdf5(path: Path, **options: int) -> h5py.File:
    """Open `path` for reading, even if another program, or this one, has it open.

    Raises OSError if it is no HDF5 file, or a truncated one.
    """
    try:
        return h5py.File(path, "r", locking=False, **options)
    except OSError:
        # Within a process, HDF5 opens a file again only with the same locking as before.
        return h5py.File(path, "r", **options)
