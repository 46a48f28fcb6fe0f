"""Checks on input files, the guard of every output, and outputs that appear whole or not at all."""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from dsi.errors import DsiError
from dsi.runtime.locks import exclusive, lock_file_of

_BLOCK_BYTES, _BLOCKS_SAMPLED = 2**16, 64


class Kind(NamedTuple):
    """A kind of output. It is told by its content, since a name may be given by mistake."""

    name: str
    holds: Callable[[Path], bool]

    @classmethod
    def starting(cls, name: str, pattern: str) -> Self:
        """Its files begin with the regular expression `pattern`."""

        def holds(path: Path) -> bool:
            with path.open("rb") as file:
                return bool(re.match(pattern.encode(), file.read(_BLOCK_BYTES), re.DOTALL))

        return cls(name, holds)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise DsiError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")


def require_version(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise DsiError(
            f"{path}: format version {version} is newer than this release reads ({newest});"
            " upgrade deep-state-identifier"
        )


def file_digest(path: Path) -> str:
    require_file(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sampled_digest(path: Path) -> str:
    """Tells quickly whether a video was replaced. Of a file over 4 MiB, it reads only that much."""
    size = path.stat().st_size
    digest, spacing = hashlib.sha256(str(size).encode()), max(size // _BLOCKS_SAMPLED, _BLOCK_BYTES)
    with path.open("rb") as file:
        for start in (*range(0, size, spacing), max(size - _BLOCK_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


def has_content(path: Path) -> bool:
    """An empty file, as `mktemp` makes it, is as good as none."""
    return path.is_file() and path.stat().st_size > 0


def prepare_output(path: Path, *inputs: Path, kind: Kind | None = None) -> None:
    """Make the folder of `path`, and fail now if nothing can or should be written there.

    An output replaces none of its `inputs`, and no file of another `kind` than its own.
    """
    with writing(path):
        if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
            raise DsiError(f"{path}: is also an input; choose another output")
        if path.exists() and not path.is_file():
            raise DsiError(
                f"{path}: is a {'folder' if path.is_dir() else 'device'}; give a file name"
            )
        if kind and has_content(path) and not kind.holds(path):
            raise DsiError(
                f"{path}: exists and is not a dsi {kind.name}, so it is not replaced; move it, or"
                " choose another output"
            )
    _make_folder_of(path)
    if not os.access(path.parent, os.W_OK):
        raise DsiError(f"{path}: its folder is not writable")


def _make_folder_of(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DsiError(f"{path}: cannot make its folder ({error.strerror})") from None


@contextmanager
def locked_output(path: Path) -> Iterator[None]:
    """Keep other runs from the file or folder `path`, or fail at once if one holds it."""
    _make_folder_of(path)
    with ExitStack() as held:
        with writing(path):
            held.enter_context(exclusive(lock_file_of(path), wait=False))
        yield


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk, a lock that is taken and the like into a message about `path`."""
    try:
        yield
    except BlockingIOError:
        raise DsiError(f"{path}: another run is writing it; wait, or choose another") from None
    except OSError as error:
        raise DsiError(f"{path}: could not be written ({error})") from error


@contextmanager
def atomic_output(path: Path, kind: Kind | None = None) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    prepare_output(path, kind=kind)
    with locked_output(path), replacing(path) as scratch:
        yield scratch


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """`atomic_output` for a caller that keeps other runs away by itself."""
    scratch = path.with_name(f".{path.name}.partial-{os.getpid()}")
    with writing(path):
        for left_by_a_kill in path.parent.glob(f".{glob.escape(path.name)}.partial-*"):
            left_by_a_kill.unlink(missing_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_output(path) as scratch:
        # The text may quote a file's name that is not UTF-8.
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
