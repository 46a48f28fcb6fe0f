"""Recorded episodes as a replay needs them, and their marks in a folder of `dsi explain`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from dsi.episodes.record import Array, Episode, Outcome
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.explaining.folder import (
    CHECKS,
    MOMENTS,
    episode_rows,
    read_checks,
    read_steps,
    require_sources,
)
from dsi.runtime.files import require_file, sampled_digest

Location = str | PathLike[str]

_ADVICE = "a replay needs the file of dsi.RecordEpisodes; give that in its place, or as --episodes"
_STALE = "has changed since it was explained, so its marks are of another recording; explain again"


class Mark(NamedTuple):
    step: int
    """As scores.csv and the page count."""
    frame: int
    """As the environment counts."""


@dataclass
class Scored:
    """One episode of the folder."""

    frames: list[int]
    marks: list[Mark]
    """The strongest first."""

    @property
    def stride(self) -> int:
        return self.frames[1] - self.frames[0] if len(self.frames) > 1 else 1


def read_marks(folder: Path) -> dict[str, Scored]:
    """By episode name. Without moments.csv, an episode's one mark is its top step."""
    steps = read_steps(folder)
    episodes = {name: Scored(own["frame"].tolist(), []) for name, own in steps.items()}
    if (path := folder / MOMENTS).exists():
        with episode_rows(path, "episode,step") as rows:
            marked = [(name, int(row["step"])) for name, row in rows]
    else:
        marked = [
            (n, int(own["score"].argmax())) for n, own in steps.items() if own["score"].max() > 0
        ]
    for name, step in marked:
        if name not in episodes or not 0 <= step < len(episodes[name].frames):
            raise DsiError(f"{path}: scores.csv has no step {step} of an episode {name!r}")
        episodes[name].marks.append(Mark(step, episodes[name].frames[step]))
    return episodes


@dataclass(frozen=True)
class Script:
    """All that a replay of one episode needs."""

    subject: str
    """The file and the episode, for messages."""
    path: Path
    index: int
    seed: int | None
    reset_state: str | None
    actions: Array
    rewards: Array | None
    needs_order: bool = False
    """It replays only after the episodes before it."""

    @classmethod
    def of(cls, episode: Episode, path: Path, index: int) -> Self:
        subject, steps = f"{path}: episode {episode.name!r}", len(episode) - 1
        frames = episode.source_frames
        if frames is not None and not np.array_equal(frames, np.arange(len(episode))):
            raise DsiError(f"{subject} lacks some of its steps; {_ADVICE}")
        if episode.actions is None or not steps:
            raise DsiError(f"{subject} has no actions; {_ADVICE}")
        if episode.seed is None and episode.reset_state is None:
            raise DsiError(
                f"{subject} has no seed, nor the state of its random generator; {_ADVICE}. It must"
                " be of one environment that does not reset itself in the step of an end"
            )
        start = episode.seed, episode.reset_state
        return cls(subject, path, index, *start, episode.actions, episode.rewards)

    def earlier(self, first: int) -> Iterator["Script"]:
        """Those before it in its file, from the index `first`."""
        if first < self.index:
            with EpisodeStore(self.path) as store:
                yield from (Script.of(store[n], self.path, n) for n in range(first, self.index))


@dataclass(frozen=True)
class Recording:
    """Where one episode lies."""

    store: EpisodeStore
    index: int

    @property
    def outcome(self) -> Outcome | None:
        return self.store.outcomes[self.index]

    def read(self) -> tuple[Script, Episode, Mapping[str, Any]]:
        """With its file's provenance."""
        episode = self.store[self.index]
        return Script.of(episode, self.store.path, self.index), episode, self.store.provenance


def paths_of(given: Location | Iterable[Location] | None) -> list[Path]:
    return list(map(Path, [given] if isinstance(given, str | PathLike) else given or ()))


def open_recordings(sources: Sequence[Path], open_files: ExitStack) -> dict[str, Recording]:
    """By name, the episodes of files, and of the files in folders."""
    return _by_name([open_files.enter_context(_opened(path)) for path in _files(sources)])


def explained_recordings(
    folder: Path, scored: Mapping[str, Scored], given: Sequence[Path], open_files: ExitStack
) -> tuple[dict[str, Recording], dict[str, Any]]:
    """Those `given`, or else those that `folder` names; and its checks.json.

    They must hold the episodes of `scored`, as these were when they were explained.
    """
    checks = {} if given and not (folder / CHECKS).exists() else read_checks(folder)
    sources = given or require_sources(folder, checks["sources"], "--episodes")
    digests = checks.get("digests", {}) | ({"sources": ()} if given else {})
    known = open_recordings(sources, open_files)
    # A recording that has been continued differs too, but still holds what was explained.
    for source, digest in zip(sources, digests.get("sources", ()), strict=False):
        if digest and len(known) <= len(scored) and sampled_digest(source) != digest:
            raise DsiError(f"{source}: {_STALE}")
    for name, episode in scored.items():
        if name not in known:
            files = ", ".join(map(str, sources))
            raise DsiError(f"{files}: no episode is named {name!r}; was this what was explained?")
        store = known[name].store
        length = int(store.lengths[known[name].index])
        stride = episode.stride if len(episode.frames) > 1 else length
        if stride < 1 or episode.frames != list(range(0, length, stride)):
            raise DsiError(
                f"{store.path}: episode {name!r} has {length} steps, but its scores end at step"
                f" {episode.frames[-1]}; was the file recorded again, or imported with a stride?"
            )
        digest = digests.get("replays", {}).get(name)
        if digest and store.replay_digest(known[name].index, stride) not in (digest, None):
            raise DsiError(f"{store.path}: episode {name!r} {_STALE}")
    return known, checks


def _files(sources: Sequence[Path]) -> list[Path]:
    files = []
    for source in sources:
        inside = [*source.rglob("[!.]*.h5"), *source.rglob("[!.]*.hdf5")]
        if source.is_dir() and not inside:
            raise DsiError(f"{source}: holds no episode file; {_ADVICE}")
        files += sorted(inside) or [source]
    return list(dict.fromkeys(files))


def _opened(path: Path) -> EpisodeStore:
    require_file(path)
    try:
        return EpisodeStore(path)
    except DsiError as error:
        raise DsiError(f"{error}; {_ADVICE}") from None


def _by_name(stores: Sequence[EpisodeStore]) -> dict[str, Recording]:
    """As an import names them: where names recur, all get their file in front."""
    everything = [Recording(store, index) for store in stores for index in range(len(store))]
    plain = {each.store.names[each.index]: each for each in everything}
    if len(plain) == len(everything):
        return plain
    homes = {store: Path(os.path.normpath(store.path.absolute())) for store in stores}
    shared = os.path.commonpath(list(homes.values()))
    fronts = {store: home.relative_to(shared).with_suffix("") for store, home in homes.items()}
    return {f"{fronts[each.store]}/{each.store.names[each.index]}": each for each in everything}
