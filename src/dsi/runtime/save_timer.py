"""When a long job next saves its progress."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dsi.errors import DsiError

_VARIABLE = "DSI_CHECKPOINT_SECONDS"
_USUAL_SECONDS = "30"


class SaveTimer:
    def __init__(self) -> None:
        chosen = os.environ.get(_VARIABLE) or _USUAL_SECONDS
        try:
            self._pause = float(chosen)
        except ValueError:
            raise DsiError(f"{_VARIABLE} must be a number of seconds, not {chosen!r}") from None
        self._due_at = time.monotonic() + self._pause

    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A state that takes over a second to save, such as a replay buffer, is due less often."""
        started = time.monotonic()
        yield
        now = time.monotonic()
        self._due_at = now + self._pause * max(1, now - started)
