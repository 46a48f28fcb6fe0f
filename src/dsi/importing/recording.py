"""An episode that has been found, but not yet read."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
import pyarrow

from dsi.episodes.record import Array, Episode, Outcome
from dsi.errors import DsiError

IN_MEMORY = Path("<memory>")
SUCCESS, RETURN = "success", "return"
"""The names under which datasets offer their outcomes."""

Picture = av.VideoFrame | Array
"""A decoded video frame stays as it is, since FFmpeg shrinks it fastest."""

_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, IndexError),
    *(av.FFmpegError, pyarrow.ArrowException, zipfile.BadZipFile, zlib.error),
)


class Moment(NamedTuple):
    picture: Picture
    time: float | None = None


@dataclass(frozen=True)
class Signals:
    """Vector observations, as (step, signal)."""

    values: Array
    names: list[str]
    times: Array | None = None


Steps = Signals | Iterable[Moment]


@dataclass(frozen=True)
class Recording:
    name: str
    path: Path
    length: int
    """As its file declares it; 0 if unknown."""
    read: Callable[[], Steps | Episode]
    keys: tuple[str, ...] = ()
    """What `read` takes from the file."""
    outcomes: Mapping[str, Outcome | bool] = field(default_factory=dict)
    """The outcomes that the dataset offers, the likeliest first."""
    tags: Mapping[str, str] = field(default_factory=dict)
    problem: str | None = None
    """Why its file could not even be opened."""

    def __str__(self) -> str:
        if self.path == IN_MEMORY:
            return f"episode {self.name!r}"
        is_whole_file = self.name.rpartition("/")[2] == self.path.stem
        return str(self.path) if is_whole_file else f"{self.path}: {self.name}"


def success_flags(per_step: Array) -> dict[str, Outcome | bool]:
    """Datasets do not say whether success must last, so both readings are on offer."""
    return {SUCCESS: bool(per_step[-1:].any()), "ever_success": bool(per_step.any())}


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
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise DsiError(f"{subject}: cannot be read: {cause}") from None
