"""How a command behaves as a process: messages, signals, memory and errors."""

import ctypes
import gc
import io
import logging
import platform
import sys
from collections.abc import Callable

from dsi.errors import DsiError
from dsi.runtime.interrupts import note_interrupts, stop_if_asked
from dsi.runtime.memory import memory_shortage


def run_command(command: Callable[[], None]) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dsi").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    note_interrupts()
    keep_freed_memory()
    # Importing torch makes many lasting objects, which Python would search again and again.
    gc.set_threshold(100_000)
    try:
        command()
    except DsiError as error:
        sys.exit(f"error: {error}")
    except (MemoryError, RuntimeError) as error:
        if not (shortage := memory_shortage(error)):
            raise
        sys.exit(f"error: {shortage}")
    finally:
        gc.freeze()  # and once more as it exits
        stop_if_asked()  # also outranks the failure of a worker that got the same signal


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
