"""Locks on hidden files beside an output. The kernel frees them however their holder ends."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

try:
    import fcntl
except ModuleNotFoundError:
    from dsi.runtime import windows_locks as fcntl  # type: ignore[no-redef]

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_NB, fcntl.LOCK_UN

_REMOVAL_SECONDS = 0.2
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
        file = _open(path)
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


def _open(path: Path) -> FileIO:
    with suppress(PermissionError):
        return FileIO(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+")
    time.sleep(_REMOVAL_SECONDS)  # Windows refuses a name while its last holder removes it
    return FileIO(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+")


def flock(file: FileIO, mode: int) -> None:
    """Some clusters' file systems have no locks, which is no reason to write nothing there."""
    try:
        fcntl.flock(file, mode)
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise


def unlock(file: FileIO) -> None:
    """Closing is not enough once a child has been forked."""
    if not file.closed:
        flock(file, LOCK_UN)
        file.close()


def remove_locked(path: Path, file: FileIO) -> None:
    """Remove the lock file `path`, which is held as `file`, and unlock it."""
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        unlock(file)
        # Windows removes no open file, so if another run has come meanwhile, it keeps its lock.
        with suppress(PermissionError):
            path.unlink(missing_ok=True)
    finally:
        unlock(file)


@contextmanager
def exclusive(path: Path, wait: bool) -> Iterator[None]:
    """Hold the lock file `path`, and remove it afterwards. Its holder may take it again."""
    holder = os.getpid(), threading.get_ident(), path
    if holder in _held:
        yield
        return
    with open_locked(path, LOCK_EX | (0 if wait else LOCK_NB)) as file:
        try:
            _held.add(holder)
            yield
        finally:
            _held.discard(holder)
            remove_locked(path, file)
