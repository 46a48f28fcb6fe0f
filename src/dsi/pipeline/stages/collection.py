"""Writes the episodes of many games in parts, so that an interrupted job keeps what it played."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dsi.episodes.layout import hdf5_writer
from dsi.episodes.record import Episode
from dsi.episodes.store import episodes_in
from dsi.episodes.writer import EPISODE_FILE
from dsi.runtime.files import atomic_output, locked_output, prepare_output
from dsi.runtime.progress import SaveTimer, counter

log = logging.getLogger(__name__)

Play = Callable[[Sequence[int]], Iterable[Iterable[Episode]]]
"""The episodes of each game, in the games' order. No game may depend on another."""


def collect(
    path: Path, games: Sequence[int], play: Play, provenance: Mapping[str, Any], identity: str
) -> None:
    """`identity` names whatever else decides the episodes, such as the policy's weights."""
    with locked_output(path):
        prepare_output(path, kind=EPISODE_FILE)
        _collect(path, games, play, provenance, identity)


def _collect(
    path: Path, games: Sequence[int], play: Play, provenance: Mapping[str, Any], identity: str
) -> None:
    fingerprint = hashlib.sha256(repr([list(games), provenance, identity]).encode()).hexdigest()
    parts = _Parts(path.with_name(f"{path.name}.resume"), fingerprint[:16])
    done = parts.games_kept()
    played = iter(play(games[done:]))

    def until_due() -> Iterator[Episode]:
        nonlocal done
        timer = SaveTimer()
        for episodes in played:
            yield from episodes
            done += 1
            bar.update()
            if timer.is_due():
                return

    with counter("games", len(games), done) as bar:
        while done < len(games):
            _write(parts.newest, until_due(), provenance)
            parts.keep_newest(done)
    if len(files := parts.files()) == 1:
        files[0].replace(path)
    else:
        _write(path, episodes_in(files), provenance)
    shutil.rmtree(parts.folder)


def _write(path: Path, episodes: Iterable[Episode], provenance: Mapping[str, Any]) -> None:
    """The games can be played again, so no earlier file is kept."""
    with atomic_output(path) as scratch, hdf5_writer(path, scratch, provenance, True) as add:
        for episode in episodes:
            add(episode)


class _Parts:
    """Episode files, each named by the number of games that it and those before it hold."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self.folder, self._own = folder, folder / fingerprint
        self.newest = self._own / "newest"
        if self.files():
            log.info("resuming from %s", folder)
        elif folder.exists() and not self._own.exists():
            log.warning("%s was made with other settings or data: starting afresh", folder)
            shutil.rmtree(folder)

    def files(self) -> list[Path]:
        return sorted(self._own.glob("*.h5"), key=lambda file: int(file.stem))

    def games_kept(self) -> int:
        return max((int(file.stem) for file in self.files()), default=0)

    def keep_newest(self, games: int) -> None:
        self.newest.replace(self._own / f"{games}.h5")
