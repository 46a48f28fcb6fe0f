"""How a command behaves as a process: messages, signals, memory and errors."""

import ctypes
import logging
import platform
import signal
import sys
from collections.abc import Callable

from dsi.errors import DsiError


def run_command(command: Callable[[], None]) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dsi").setLevel(logging.INFO)
    # Exit through Python, so that scratch files and worker processes are cleaned up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    keep_freed_memory()
    try:
        command()
    except DsiError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def keep_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the kernel, which halves a CPU step's speed.

    Blocks above 32 MiB still go back: kept, they fragment the heap by gigabytes.
    This affects the whole process, so only the commands call it, never the library.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # option numbers from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 2**25)
        libc.mallopt(trim_threshold, 2**31 - 1)
