"""Locks on hidden files beside an output. The kernel frees them however their holder ends."""

import errno
import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

_NOT_SUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_held: set[tuple[int, int, Path]] = set()


def lock_file_of(output: Path, suffix: str = "lock") -> Path:
    """The same file, by whichever folder's name `output` is reached."""
    if output.is_dir():
        output = output.resolve()
        if not os.access(output.parent, os.W_OK):
            return output / f".{suffix}"
    return output.parent.resolve() / f".{output.name}.{suffix}"


def open_locked(path: Path, mode: int) -> FileIO:
    """`path`, made if need be, with the `flock` of `mode`. Raises BlockingIOError as that does."""
    while True:
        file = FileIO(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+")
        try:
            flock(file, mode)
            # Its last holder may have removed it meanwhile.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    return file
        except BaseException:
            file.close()
            raise
        file.close()


def flock(file: FileIO, mode: int) -> None:
    """Some clusters' file systems have no locks, which is no reason to write nothing there."""
    try:
        fcntl.flock(file, mode)
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise


@contextmanager
def exclusive(path: Path, wait: bool) -> Iterator[None]:
    """Hold the lock file `path`, and remove it afterwards. Its holder may take it again."""
    holder = os.getpid(), threading.get_ident(), path
    if holder in _held:
        yield
        return
    with open_locked(path, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)) as file:
        try:
            _held.add(holder)
            yield
        finally:
            _held.discard(holder)
            path.unlink(missing_ok=True)
            flock(file, fcntl.LOCK_UN)  # closing is not enough once a child has been forked
