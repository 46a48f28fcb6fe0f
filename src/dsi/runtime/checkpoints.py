"""The state from which an interrupted job continues."""

import logging
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from dsi.runtime.files import atomic_output
from dsi.runtime.progress import SaveTimer

log = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """A resume file, valid only for the `fingerprint` (settings and data) that wrote it.

    With no `path`, nothing is kept.
    """

    path: Path | None
    fingerprint: str
    _timer: SaveTimer = field(default_factory=SaveTimer)

    def load(self) -> dict[str, Any] | None:
        if self.path is None or not self.path.exists():
            return None
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
            log.warning("%s is unreadable: starting afresh", self.path)
            return None
        if not isinstance(saved, dict) or saved.get("fingerprint") != self.fingerprint:
            log.warning("%s was made with other settings or data: starting afresh", self.path)
            return None
        log.info("resuming from %s", self.path)
        state: dict[str, Any] = saved["state"]
        return state

    def is_due(self) -> bool:
        return self.path is not None and self._timer.is_due()

    def save(self, state: dict[str, Any]) -> None:
        if self.path is not None:
            with (
                self._timer.saving(),
                atomic_output(self.path) as scratch,
                scratch.open("wb") as file,
            ):
                try:
                    torch.save({"fingerprint": self.fingerprint, "state": state}, file)
                except RuntimeError as error:
                    # After a failed write, torch raises an error of its own as it closes the file.
                    if isinstance(error.__context__, OSError):
                        raise error.__context__ from None
                    raise
