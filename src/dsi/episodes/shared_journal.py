"""How the recorders of one run, in any processes, share one path.

Each holds a shared lock on the output's lock file, so the first to come begins a run, and the last
to go turns the journal into HDF5. The lock file also says how far the run has come. Every change
is made while holding a second lock, the turn.
"""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from dsi.episodes import journal
from dsi.episodes.layout import require_replaceable
from dsi.episodes.played import Played, levels_of
from dsi.errors import DsiError
from dsi.runtime.files import prepare_output, replacing, writing
from dsi.runtime.interrupts import interrupts_held
from dsi.runtime.locks import (
    LOCK_EX,
    LOCK_NB,
    LOCK_SH,
    exclusive,
    flock,
    lock_file_of,
    open_locked,
    remove_locked,
    unlock,
)

log = logging.getLogger(__name__)


class SharedJournal:
    """One recorder's share in the file at `path`."""

    def __init__(self, path: Path, provenance: Mapping[str, Any]) -> None:
        self._path, self._provenance = path.absolute(), provenance  # the script may change folder
        self._lock: FileIO | None = None
        self._process = os.getpid()
        self._was_used = self._has_added = False
        self._join()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, in this process or another, is one more recorder."""
        return SharedJournal, (self._path, self._provenance)

    def begin_episode(self) -> None:
        self._was_used = True
        if self._lock is None and self._has_added:
            raise DsiError(f"{self._path}: the recorder is closed; close it after the last episode")
        if self._lock is None or self._process != os.getpid():  # a fork needs its own lock
            self._join()

    def add(self, played: Played) -> None:
        """When this returns, no kill can lose the episode."""
        self.begin_episode()
        assert self._lock is not None
        try:
            shapes = _shapes(played)
        except DsiError as error:
            raise DsiError(f"{self._path}: {error}") from None
        entry = journal.entry(played)
        with interrupts_held(), self._turn():
            self._lock.seek(0)
            run = json.loads(self._lock.readall().partition(b"\n")[0] or "{}")
            if not run or not self._path.exists():
                run = {"shapes": shapes, "outcomes": None}
            run["outcomes"] = self._checked_outcomes(run, shapes, played)
            run["size"] = self._append(entry, run["size"]) if "size" in run else self._begin(entry)
            self._lock.seek(0)
            self._lock.write(json.dumps(run).encode() + b"\n")
            self._has_added = True

    def leave(self) -> None:
        lock, self._lock = self._lock, None
        if lock is None:
            return
        with lock:
            if self._process != os.getpid() or not self._path.parent.exists():
                return
            with self._turn():
                try:
                    self._finish_if_last(lock)
                finally:
                    unlock(lock)  # within the turn, or two could each see the other

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with writing(self._path), exclusive(lock_file_of(self._path, "turn"), wait=True):
            yield

    def _join(self) -> None:
        prepare_output(self._path)
        require_replaceable(self._path)
        if self._lock is not None:
            self._lock.close()
        with self._turn():
            try:
                lock = open_locked(lock_file_of(self._path), LOCK_EX | LOCK_NB)
                lock.truncate(0)  # what a killed run left
                flock(lock, LOCK_SH)
            except BlockingIOError:
                lock = open_locked(lock_file_of(self._path), LOCK_SH | LOCK_NB)
            self._lock, self._process = lock, os.getpid()

    def _checked_outcomes(self, run: dict[str, Any], shapes: str, played: Played) -> str | None:
        """Refuses now what could not be one file later. Returns the kind of the run's outcomes."""
        if shapes != run["shapes"]:
            raise DsiError(
                f"{self._path}: an episode has {shapes}, but earlier ones have {run['shapes']}"
            )
        kinds = {run["outcomes"], None if played.outcome is None else type(played.outcome).__name__}
        if len(kinds - {None}) > 1:
            raise DsiError(f"{self._path}: outcomes must be all class names or all numbers")
        return next(filter(None, kinds), None)

    def _begin(self, entry: bytes) -> int:
        require_replaceable(self._path)
        with replacing(self._path) as scratch:
            return scratch.write_bytes(journal.header(self._provenance) + entry)

    def _append(self, entry: bytes, size: int) -> int:
        with self._path.open("rb+") as file:
            if not journal.is_journal(file):
                raise DsiError(f"{self._path}: was replaced while it was being recorded")
            file.truncate(size)  # what a recorder was writing when it was killed
            file.seek(size)
            return size + file.write(entry)

    def _finish_if_last(self, lock: FileIO) -> None:
        try:
            flock(lock, LOCK_EX | LOCK_NB)
        except BlockingIOError:
            return
        try:
            if os.fstat(lock.fileno()).st_size and self._path.exists():
                with self._path.open("rb") as file:
                    if journal.is_journal(file):
                        with (
                            replacing(self._path) as scratch,
                            file,
                        ):  # Windows replaces no open file
                            journal.write_as_hdf5(self._path, file, scratch)
            elif self._was_used:
                log.warning("warning: %s: no episode has ended, so nothing is written", self._path)
        finally:
            remove_locked(lock_file_of(self._path), lock)


def _shapes(played: Played) -> str:
    """Also checks the episode."""
    played.episode(levels_of([played]))
    raw, arrays = played.raw_images(), [*played.streams.items(), ("actions", played.actions)]
    return ", ".join(
        f"{name} of shape {values.shape[1:]}" + f" in {values.dtype}" * (name in raw)
        for name, values in arrays
    )
