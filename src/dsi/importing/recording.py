"""An episode that has been found, but not yet read."""

import csv
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import pyarrow
from PIL import Image

from dsi.episodes.record import Array, Episode, Outcome
from dsi.errors import DsiError
from dsi.importing.options import ImportOptions

IN_MEMORY = Path("<memory>")
SUCCESS, RETURN = "success", "return"
"""The names under which datasets offer their outcomes."""

Picture = av.VideoFrame | Array
"""A decoded video frame stays as it is, since FFmpeg shrinks it fastest."""

_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, IndexError, OverflowError),
    *(av.FFmpegError, pyarrow.ArrowException, zipfile.BadZipFile, zlib.error),
    *(Image.DecompressionBombError, csv.Error, struct.error),
)


class Moment(NamedTuple):
    picture: Picture
    time: float | None = None


@dataclass(frozen=True)
class Signals:
    """Vector observations, as (step, signal)."""

    values: Array
    names: Sequence[str] = ()
    times: Array | None = None
    origin: float | None = None
    """What `times` count from, on a clock that other streams may share."""


Steps = Signals | Iterable[Moment]


class Part(NamedTuple):
    """What a recording holds under one key."""

    is_camera: bool
    is_observation: bool = True
    """Others, such as actions, are read only if their own key is named."""
    stream: str | None = None
    """The stream that it shares with the other columns of its table."""
    origin: float | None = None
    """As that of `Signals`, if it is known before the part is read."""


@dataclass(frozen=True)
class Recording:
    name: str
    path: Path
    length: int = 0
    """As its file declares it; 0 if unknown."""
    parts: Mapping[str, Part] = field(default_factory=dict)
    read: Callable[[Sequence[str]], Mapping[str, Steps]] = lambda keys: {}
    """Reads some of its parts, by key."""
    keys: tuple[str, ...] = ()
    """The parts for the detector. A reader gives its default, which the options may replace."""
    shown: tuple[str, ...] = ()
    """The parts for the page only."""
    outcomes: Mapping[str, Outcome | bool] = field(default_factory=dict)
    """The outcomes that the dataset offers, the likeliest first."""
    tags: Mapping[str, str] = field(default_factory=dict)
    videos: Mapping[str, Path] = field(default_factory=dict)
    """By key, the video that a part lies in."""
    home: Path | None = None
    """The file or dataset that it shares with others, without a suffix."""
    position: int | None = None
    """Its place in its file, if it has no name but that."""
    members: tuple["Recording", ...] = ()
    """The recordings that it was put together from."""
    stored: Callable[[], Episode] | None = None
    """Gives it whole, if it lies in an episode file."""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """That file's."""
    has_sparse_rewards: bool = False
    """Whether its format marks success by a reward of 1."""
    warning: str | None = None
    """What was guessed or lost in reading it."""
    problem: str | None = None
    """Why it cannot be read at all."""

    @property
    def place(self) -> Path:
        """Where it would lie if each episode were a file without a suffix."""
        folder = self.home or (self.path / "..")
        return Path(os.path.normpath(folder.absolute()), self.name.rpartition("/")[2])

    def renamed(self, old_by_new: Mapping[str, str]) -> Self:
        """With some parts under other keys."""
        new_by_old = {old: new for new, old in old_by_new.items()}

        def read(keys: Sequence[str]) -> dict[str, Steps]:
            steps = self.read([old_by_new.get(key, key) for key in keys])
            return {key: steps[old_by_new.get(key, key)] for key in keys}

        return replace(
            self,
            parts={new_by_old.get(key, key): part for key, part in self.parts.items()},
            videos={new_by_old.get(key, key): path for key, path in self.videos.items()},
            keys=tuple(new_by_old.get(key, key) for key in self.keys),
            read=read,
        )

    def __str__(self) -> str:
        if self.path == IN_MEMORY:
            return f"episode {self.name!r}"
        return f"{self.path}: {self.name}" if self.home else str(self.path)


class Format(NamedTuple):
    """What the module of a format offers, as `FORMAT`."""

    claims: Callable[[Path], bool]
    """Whether a file or folder is of this format."""
    recordings: Callable[[Path, ImportOptions, ExitStack], list[Recording]]
    """Lists its episodes. What must stay open until they are read goes on the stack."""


def has_suffix(*suffixes: str) -> Callable[[Path], bool]:
    return lambda path: path.suffix.lower() in suffixes and not path.is_dir()


def shared(records: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The entries on which all of `records` agree."""
    return {k: v for k, v in records[0].items() if all(each.get(k) == v for each in records)}


def by_key(read: Callable[[str], Steps]) -> Callable[[Sequence[str]], Mapping[str, Steps]]:
    """A `Recording.read` for parts that are read one by one."""
    return lambda keys: {key: read(key) for key in keys}


@contextmanager
def reading(subject: object) -> Iterator[None]:
    """Turn whatever a damaged file makes its library raise into a message about `subject`."""
    try:
        yield
    except DsiError as error:
        named = str(error).startswith(str(subject))
        raise DsiError(str(error) if named else f"{subject}: {error}") from None
    except KeyError as error:
        raise DsiError(f"{subject}: cannot be read: it lacks {error}") from None
    except MemoryError:
        raise DsiError(f"{subject}: does not fit in memory at the size it declares") from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise DsiError(f"{subject}: cannot be read: {cause}") from None
