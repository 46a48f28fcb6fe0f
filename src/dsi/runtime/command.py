"""How a command behaves as a process: messages, signals, memory and errors."""

import gc
import io
import logging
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
