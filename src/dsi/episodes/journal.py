"""An episode file while it is being recorded: a header, then one whole episode after another.

A kill can ruin an HDF5 file that is being changed, but costs a journal only its unfinished end.
The header is itself a small HDF5 file, so that a journal is recognised like any episode file.
"""

import io
import json
import logging
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

import h5py
import numpy as np

from dsi.episodes.layout import FORMAT, VERSION, hdf5_writer
from dsi.episodes.record import OPTIONAL_PER_STEP, Episode, Outcome
from dsi.episodes.streams import UNNAMED, Array
from dsi.errors import DsiError
from dsi.runtime.interrupts import interrupts_held

log = logging.getLogger(__name__)

Levels = tuple[float, float]
"""The values that become 0 and 255."""

_OVERSHOOT = 0.05  # of colours between 0 and 1, as resizing leaves it

_MARK, _MARK_AT = b"dsi-journal\n", 2**14
_LENGTH_BYTES = 8


@dataclass(frozen=True)
class Played:
    """Its images may be floats or depths: their 256 levels depend on the other episodes too."""

    streams: dict[str, Array]
    actions: Array
    rewards: Array
    outcome: Outcome | None
    seed: int | None
    tags: dict[str, str]
    reset_state: str | None = None
    shown: Sequence[str] = ()
    """Those of the `streams` that are for the page only."""
    signal_names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, episode: Episode, levels: Mapping[str, Levels]) -> Self | None:
        """The inverse of `episode`. None if it has other parts than a recorder gives it."""
        others = [getattr(episode, name) is not None for name in OPTIONAL_PER_STEP]
        if episode.actions is None or episode.rewards is None:
            return None
        if episode.truth or episode.videos or any(others):
            return None
        streams = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
        for name, (low, high) in levels.items():
            streams[name] = low + streams[name].astype(float) * (high - low) / 255
        return cls(
            streams,
            episode.actions,
            episode.rewards,
            episode.outcome,
            episode.seed,
            dict(episode.tags),
            episode.reset_state,
            list(episode.shown),
            episode.signal_names,
        )

    def raw_images(self) -> dict[str, Array]:
        streams = self.streams.items()
        return {name: each for name, each in streams if each.ndim > 2 and each.dtype != np.uint8}

    def episode(self, levels: Mapping[str, Levels]) -> Episode:
        frames = {name: as_frames(raw, *levels[name]) for name, raw in self.raw_images().items()}
        streams = self.streams | frames
        shown = {name: streams.pop(name) for name in self.shown}
        observed: dict[str, Any] = streams if list(streams) == [UNNAMED] else {"streams": streams}
        return Episode(
            **observed,
            outcome=self.outcome,
            actions=self.actions,
            rewards=self.rewards,
            seed=self.seed,
            tags=self.tags,
            reset_state=self.reset_state,
            shown=shown,
            signal_names=self.signal_names,
        )


def levels_of(episodes: Iterable[Played]) -> dict[str, Levels]:
    """One scale for each stream of images that are not uint8."""
    seen: dict[str, list[float]] = {}
    in_colour, fractional = set[str](), set[str]()
    for played in episodes:
        if not (images := played.raw_images()):
            break  # all episodes of a file have the same streams
        for name, raw in images.items():
            finite = raw[np.isfinite(raw)]
            seen.setdefault(name, []).extend([finite.min(), finite.max()] if finite.size else [])
            in_colour |= {name} if raw.shape[-1] == 3 else set()
            fractional |= {name} if (finite % 1).any() else set()
    levels = {}
    for name, values in seen.items():
        low, high = float(min(values, default=0)), float(max(values, default=0))
        if name in in_colour and low >= -_OVERSHOOT and high <= 1 + _OVERSHOOT:
            low, high = 0, 1
        elif low >= 0 and 1 < high <= 255 and (name in in_colour or name not in fractional):
            low, high = 0, 255
        levels[name] = low, high if high > low else low + 1
    return levels


def as_frames(raw: Array, low: float, high: float) -> Array:
    frames = np.empty(raw.shape, np.uint8)
    for frame, image in zip(frames, raw, strict=True):
        scaled = (image.astype(np.float64) - low) * (255 / (high - low or 1))
        frame[:] = np.nan_to_num(scaled).clip(0, 255).round()
    return frames


def header(provenance: Mapping[str, Any]) -> bytes:
    """The start of a journal. Its first entry is the `provenance`."""
    stub = io.BytesIO()
    with interrupts_held(), h5py.File(stub, "w") as file:
        file.attrs.update(format=FORMAT, version=VERSION, provenance=json.dumps(provenance))
    return stub.getvalue().ljust(_MARK_AT, b"\0") + _MARK + _entry(json.dumps(provenance).encode())


def entry(played: Played) -> bytes:
    """What is appended for one episode."""
    facts: list[Any] = [
        list(played.streams),
        played.outcome,
        played.seed,
        played.tags,
        played.reset_state,
    ]
    facts += [played.shown, played.signal_names]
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
    provenance = json.loads(first) | ({"ranges": levels} if levels else {})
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
