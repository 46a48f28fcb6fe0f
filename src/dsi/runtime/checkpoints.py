"""The state from which an interrupted job continues."""

import logging
import pickle
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from dsi.runtime.files import atomic_output

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 30.0


@dataclass
class Checkpoint:
    """A resume file, valid only for the `fingerprint` (settings and data) that wrote it.

    With no `path`, nothing is kept.
    """

    path: Path | None
    fingerprint: str
    _saved_at: float = field(default_factory=time.monotonic)
    _seconds_to_save: float = 0.0

    def load(self) -> dict[str, Any] | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
            log.warning("%s is unreadable: starting afresh", self.path)
            return None
        if saved.get("fingerprint") != self.fingerprint:
            log.warning("%s was made with other settings or data: starting afresh", self.path)
            return None
        log.info("resuming from %s", self.path)
        state: dict[str, Any] = saved["state"]
        return state

    def is_due(self) -> bool:
        """A state that takes over a second to save, such as a replay buffer, is due less often."""
        pause = SECONDS_BETWEEN_SAVES * max(1, self._seconds_to_save)
        return time.monotonic() - self._saved_at >= pause

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        if self.path is not None:
            with atomic_output(self.path) as scratch, scratch.open("wb") as file:
                torch.save({"fingerprint": self.fingerprint, "state": state}, file)
        self._saved_at = time.monotonic()
        self._seconds_to_save = self._saved_at - started
