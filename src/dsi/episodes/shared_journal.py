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
from typing import IO, Any

from dsi.episodes import journal
from dsi.episodes.journal import Played, levels_of
from dsi.episodes.store import EpisodeStore
from dsi.episodes.streams import UNNAMED
from dsi.episodes.writer import EPISODE_FILE, make_way
from dsi.errors import DsiError
from dsi.runtime.files import has_content, prepare_output, replacing, writing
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

    def __init__(self, path: Path, provenance: Mapping[str, Any], append: bool) -> None:
        self._path, self._provenance = path.absolute(), provenance  # the script may change folder
        self._continues = append
        self._lock: FileIO | None = None
        self._process = os.getpid()
        self._was_used = self._has_added = False
        self._join()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, in this process or another, is one more recorder."""
        return SharedJournal, (self._path, self._provenance, self._continues)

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
        form, entry = self._form(played), journal.entry(played)
        with interrupts_held(), self._turn():
            self._lock.seek(0)
            run = json.loads(self._lock.readall().partition(b"\n")[0] or "{}")
            if run and self._path.exists():
                run = self._admitted(run, form) | {"size": self._append(entry, run["size"])}
            else:
                run = self._begin(form, entry)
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
        if self._lock is not None:
            self._lock.close()
        with self._turn():
            prepare_output(self._path, kind=EPISODE_FILE)
            try:
                lock = open_locked(lock_file_of(self._path), LOCK_EX | LOCK_NB)
                lock.truncate(0)  # what a killed run left
                flock(lock, LOCK_SH)
            except BlockingIOError:
                lock = open_locked(lock_file_of(self._path), LOCK_SH | LOCK_NB)
            self._lock, self._process = lock, os.getpid()

    def _form(self, played: Played) -> dict[str, Any]:
        """What all episodes of a file must share. It also checks the episode."""
        try:
            episode, raw = played.episode(levels_of([played])), played.raw_images()
        except DsiError as error:
            raise DsiError(f"{self._path}: {error}") from None
        arrays = {**(episode.streams or {UNNAMED: episode.observations}), **episode.shown}
        parts = [
            f"{name} of shape {values.shape[1:]}"
            + " that are not bytes" * (name in raw)
            + f" named {episode.signal_names.get(name)}" * (name in episode.signal_names)
            for name, values in [*arrays.items(), ("actions", played.actions)]
        ]
        outcomes = None if played.outcome is None else type(played.outcome).__name__
        return {"shapes": ", ".join(parts), "outcomes": outcomes}

    def _admitted(self, run: Mapping[str, Any], form: dict[str, Any]) -> dict[str, Any]:
        """The run's form with one more episode. Refuses now what could not be one file later."""
        if form["shapes"] != (earlier := run.get("shapes", form["shapes"])):
            raise DsiError(
                f"{self._path}: an episode has {form['shapes']}, but earlier ones have {earlier}"
            )
        if len(kinds := {run.get("outcomes"), form["outcomes"]} - {None}) > 1:
            raise DsiError(f"{self._path}: outcomes must be all class names or all numbers")
        return form | {"outcomes": next(iter(kinds), None)}

    def _begin(self, form: dict[str, Any], entry: bytes) -> dict[str, Any]:
        """With the run's first episode. Returns how far the run has come."""
        prepare_output(self._path, kind=EPISODE_FILE)
        with replacing(self._path) as scratch:
            with scratch.open("wb") as file:
                if self._continues and has_content(self._path):
                    form = self._admitted(self._copy_earlier(file), form)
                else:
                    file.write(journal.header(self._provenance))
                size = file.tell() + file.write(entry)
            if not self._continues:
                make_way(self._path, scratch)
        return form | {"size": size}

    def _copy_earlier(self, file: IO[bytes]) -> dict[str, Any]:
        """Begin the journal `file` with the episodes at the path, and return their form."""
        form: dict[str, Any] = {}
        with EpisodeStore(self._path) as earlier:
            file.write(journal.header({**earlier.provenance, **self._provenance}))
            for position, episode in enumerate(earlier):
                played = Played.of(episode, earlier.provenance.get("ranges", {}))
                if played is None or episode.name != str(position):
                    raise DsiError(
                        f"{self._path}: holds other episodes than a recorder's, so it cannot be"
                        " continued; record to another file"
                    )
                form = self._admitted(form, self._form(played))
                file.write(journal.entry(played))
        return form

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
