"""`fcntl.flock` for Windows, which has only exclusive locks on ranges of a file's bytes.

A shared lock takes one byte of a range, and an exclusive lock all of it. The range lies far past
the file's end, since locked bytes can be neither read nor written by others.
"""

# mypy: disable-error-code="attr-defined"

import errno
import msvcrt
import time
from contextlib import suppress
from io import FileIO
from weakref import WeakKeyDictionary

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8

_FIRST_BYTE, _MOST_SHARERS = 2**30, 1024
_POLL_SECONDS = 0.01
_held = WeakKeyDictionary[FileIO, tuple[int, int]]()


def flock(file: FileIO, mode: int) -> None:
    """As on Linux, the lock that `file` holds is given up before another is taken."""
    if file in _held:
        _set(file, msvcrt.LK_UNLCK, *_held.pop(file))
    while not (mode & LOCK_UN or _take(file, shared=bool(mode & LOCK_SH))):
        if mode & LOCK_NB:
            raise BlockingIOError(errno.EAGAIN, "the file is locked")
        time.sleep(_POLL_SECONDS)


def _take(file: FileIO, shared: bool) -> bool:
    size = 1 if shared else _MOST_SHARERS
    for start in range(_FIRST_BYTE, _FIRST_BYTE + _MOST_SHARERS, size):
        with suppress(PermissionError):
            _set(file, msvcrt.LK_NBLCK, start, size)
            _held[file] = start, size
            return True
    return False


def _set(file: FileIO, action: int, start: int, size: int) -> None:
    position = file.tell()
    try:
        file.seek(start)
        msvcrt.locking(file.fileno(), action, size)
    finally:
        file.seek(position)
