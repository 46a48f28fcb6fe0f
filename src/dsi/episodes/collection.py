"""Writes the episodes of many games in parts, so that an interrupted job keeps what it played."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dsi.episodes.layout import require_replaceable
from dsi.episodes.record import Episode
from dsi.episodes.store import episodes_in
from dsi.episodes.writer import write_episodes
from dsi.runtime.files import locked_output
from dsi.runtime.progress import counter
from dsi.runtime.save_timer import SaveTimer

log = logging.getLogger(__name__)

Play = Callable[[Sequence[int]], Iterable[Iterable[Episode]]]
"""The episodes of each game, in the games' order. No game may depend on another."""


def collect(
    path: Path, games: Sequence[int], play: Play, provenance: Mapping[str, Any], identity: str
) -> None:
    """`identity` names whatever else decides the episodes, such as the policy's weights."""
    with locked_output(path):
        require_replaceable(path)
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
            write_episodes(parts.newest, until_due(), provenance)
            parts.keep_newest(done)
    if len(files := parts.files()) == 1:
        files[0].replace(path)
    else:
        write_episodes(path, episodes_in(files), provenance)
    shutil.rmtree(parts.folder)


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
