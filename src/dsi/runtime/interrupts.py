"""Ctrl-C and SIGTERM, put off until the code can stop safely.

Python raises from a signal handler wherever it happens to be. Where a compiled library has called
back into Python, that crashes HDF5, and numba turns it into a SystemError.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

GRACE_SECONDS = 10

_STOPPING = (signal.SIGINT, signal.SIGTERM)
_asked: list[int] = []
_deadlines: list[threading.Timer] = []


def note_interrupts() -> None:
    """From now on a signal ends the process at the next `stop_if_asked`. For commands only."""
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a background job
            signal.signal(number, _note)


def _note(number: int, frame: FrameType | None) -> None:
    _asked.append(number)
    # Code that reaches no safe point ends as if killed, which every output survives.
    deadline = threading.Timer(GRACE_SECONDS, os._exit, [128 + _asked[0]])
    deadline.daemon = True
    _deadlines.append(deadline)
    deadline.start()


def stop_if_asked() -> None:
    """A safe point: exit through Python, so that scratch files and workers are cleaned up.

    It works in any thread, and does nothing outside a command.
    """
    if _asked:
        if threading.current_thread() is threading.main_thread():
            for deadline in _deadlines:
                deadline.cancel()  # a last checkpoint may take its time
        raise SystemExit(128 + _asked[0])


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Keep the program's handlers, such as Python's for Ctrl-C, waiting until the block ends."""
    arrived: dict[int, Callable[[int, FrameType | None], object]] = {}
    handlers = {
        int(number): handler
        for number in _STOPPING
        if callable(handler := signal.getsignal(number))
        and threading.current_thread() is threading.main_thread()  # no other runs handlers
    }

    def hold(number: int, frame: FrameType | None) -> None:
        arrived[number] = handlers[number]

    try:
        with ExitStack() as restore:
            for number, handler in handlers.items():
                restore.callback(signal.signal, number, handler)
                signal.signal(number, hold)
            yield
    finally:
        for number, handler in arrived.items():
            handler(number, None)
