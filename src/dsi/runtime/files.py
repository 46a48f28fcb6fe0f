"""Checks on input files, and outputs that appear whole or not at all."""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dsi.errors import DsiError
from dsi.runtime.locks import exclusive, lock_file_of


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


def prepare_output(path: Path, *inputs: Path) -> None:
    """Make the folder of `path`, and fail now if nothing can or should be written there."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise DsiError(f"{path}: is also an input; choose another output")
    if path.is_dir():
        raise DsiError(f"{path}: is a folder; give a file name")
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
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    prepare_output(path)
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
