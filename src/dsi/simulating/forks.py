"""Work in a copy of this process, which keeps even a simulator that cannot be copied as it was."""

import math
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import timeit
import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from dsi.errors import DsiError
from dsi.runtime.interrupts import stop_if_asked
from dsi.simulating.simulator import users_code

Result = TypeVar("Result")

CAN_FORK = hasattr(os, "fork")
POLL_SECONDS = 0.2


def forked(work: Callable[[], Result], doing: str, seconds: float = math.inf) -> Result:
    """What `work` returns or raises in a fork. `doing` begins a message about it."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    parent, randomness, deadline = os.getpid(), random.getstate(), time.monotonic() + seconds
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about threads
        child = os.fork()
    if not child:
        try:
            serve(parent)
            random.setstate(randomness)  # Python seeds it anew in a fork
            if torch := sys.modules.get("torch"):
                torch.set_num_threads(1)  # it would wait for threads that a fork lacks
            with users_code(doing):
                writer.send(work())
        except DsiError as error:
            writer.send(error)
        finally:
            os._exit(0)
    try:
        writer.close()
        while not reader.poll(POLL_SECONDS):
            stop_if_asked()
            if time.monotonic() > deadline:
                raise DsiError(f"{doing}: the simulator hangs in a fork")
        answer: Result | DsiError = reader.recv()
    except EOFError:
        raise DsiError(f"{doing}: the simulator crashed in a fork") from None
    finally:
        reader.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if isinstance(answer, DsiError):
        raise answer
    return answer


@cache
def fork_seconds() -> float:
    """What a fork costs. Its work takes as long again to copy the memory that it touches."""
    return 2 * min(timeit.repeat(lambda: forked(int, "forking"), repeat=3, number=1))


def serve(parent: int) -> None:
    """Leave Ctrl-C to the `parent` of this process, and end when that does."""

    def end_with_it() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_it, daemon=True).start()
