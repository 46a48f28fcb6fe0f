"""An episode file while it is being recorded: a header, then one whole episode after another.

A kill can ruin an HDF5 file that is being changed, but costs a journal only its unfinished end.
The header is itself a small HDF5 file, so that a journal is recognised like any episode file.
"""

import io
import json
import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from dsi.episodes.layout import FORMAT, VERSION
from dsi.episodes.played import Played, levels_of
from dsi.episodes.writer import hdf5_writer
from dsi.errors import DsiError
from dsi.runtime.interrupts import interrupts_held

log = logging.getLogger(__name__)

_MARK, _MARK_AT = b"dsi-journal\n", 2**14
_LENGTH_BYTES = 8


def header(provenance: Mapping[str, Any]) -> bytes:
    """The start of a journal. Its first entry is the `provenance`."""
    stub = io.BytesIO()
    with interrupts_held(), h5py.File(stub, "w") as file:
        file.attrs.update(format=FORMAT, version=VERSION, provenance=json.dumps(provenance))
    return stub.getvalue().ljust(_MARK_AT, b"\0") + _MARK + _entry(json.dumps(provenance).encode())


def entry(played: Played) -> bytes:
    """What is appended for one episode."""
    facts = [list(played.streams), played.outcome, played.seed, played.tags, played.reset_state]
    arrays = io.BytesIO()
    for array in (played.actions, played.rewards, *played.streams.values()):
        np.save(arrays, array, allow_pickle=False)
    return _entry(json.dumps(facts).encode() + b"\n" + arrays.getvalue())


def _entry(content: bytes) -> bytes:
    packed = zlib.compress(content, 1)
    return len(packed).to_bytes(_LENGTH_BYTES) + packed


def is_journal(file: IO[bytes]) -> bool:
    file.seek(_MARK_AT)
    return file.read(len(_MARK)) == _MARK


def write_as_hdf5(path: Path, journal: IO[bytes], scratch: Path) -> None:
    """Write the episodes that `journal`, opened from `path`, holds now to the file `scratch`."""
    end = journal.seek(0, os.SEEK_END)  # a recorder may be adding more
    levels = levels_of(map(_played, filter(None, _entries(journal, end, skip=1))))
    if not (first := next(_entries(journal, end, skip=0), None)):
        raise DsiError(f"{path}: damaged episode file (its recording has no start)")
    provenance = json.loads(first) | ({"levels": levels} if levels else {})
    for name, (low, high) in levels.items():
        if (low, high) != (0, 255):
            log.warning("warning: %s: %s keeps 256 levels, from %g to %g", path, name, low, high)
    damaged = 0
    with hdf5_writer(path, scratch, provenance, compress=True) as add:
        for content in _entries(journal, end, skip=1):
            if content:
                add(_played(content).episode(levels))
            else:
                damaged += 1
    if damaged:
        log.warning("warning: %s: %d damaged episode(s) are left out", path, damaged)


def _entries(journal: IO[bytes], end: int, skip: int) -> Iterator[bytes | None]:
    """None stands for a damaged entry. One that a kill has cut short ends the journal."""
    start = _MARK_AT + len(_MARK)
    while start < end:
        journal.seek(start)
        length = int.from_bytes(journal.read(_LENGTH_BYTES))
        start += _LENGTH_BYTES + length
        if start > end or length == 0:
            return
        if (skip := skip - 1) < 0:
            try:
                yield zlib.decompress(journal.read(length))
            except zlib.error:
                yield None


def _played(content: bytes) -> Played:
    arrays = io.BytesIO(content)
    names, *facts = json.loads(arrays.readline())
    actions, rewards, *streams = (np.load(arrays) for _ in range(2 + len(names)))
    return Played(dict(zip(names, streams, strict=True)), actions, rewards, *facts)
