"""What the reader and the writers of episode files agree on. docs/formats.md gives the layout."""

import json
from pathlib import Path

import h5py

from dsi.errors import DsiError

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


def require_replaceable(path: Path, recordings_too: bool = True) -> None:
    """Only an episode file, or an empty one, may give way to an episode file.

    Without `recordings_too`, nor may one that `RecordEpisodes` made, which cannot be made again.
    """
    if not path.is_file() or path.stat().st_size == 0:
        return
    advice = "so it is not replaced; remove it, or choose another output"
    try:
        with open_hdf5(path) as file:
            is_ours = str(file.attrs.get("format")) == FORMAT
            provenance = json.loads(file.attrs["provenance"]) if is_ours else {}
    except (OSError, KeyError, ValueError):
        is_ours = False
    if not is_ours:
        raise DsiError(f"{path}: exists and is not a dsi episode file, {advice}")
    if not recordings_too and "environment" in provenance and "import" not in provenance:
        raise DsiError(f"{path}: is a recording of RecordEpisodes, {advice}")
