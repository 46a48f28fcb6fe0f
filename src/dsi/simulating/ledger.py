"""The tries that are done, kept on disk so that an interrupted verification goes on from them."""

import json
import logging
from contextlib import suppress
from pathlib import Path

from dsi.runtime.files import write_text, writing
from dsi.simulating.tries import Turned

log = logging.getLogger(__name__)


class Ledger:
    """A line with the run's `fingerprint`, then one for each episode that has passed a stage."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path = path
        self._done: dict[str, dict[str, list[Turned]]] = {}
        lines = path.read_text("ascii", "replace").splitlines() if path.is_file() else []
        kept = [fingerprint]
        if lines[:1] == kept:
            log.info("resuming from %s", path)
            for line in lines[1:]:
                with suppress(ValueError, TypeError):  # a kill may have cut it short
                    stage, name, results = json.loads(line)
                    self.done(stage)[name] = [Turned(*each) for each in results]
                    kept.append(line)
        elif lines:
            log.warning("%s was made with other settings, data or code: starting afresh", path)
        write_text(path, "\n".join(kept) + "\n")

    def done(self, stage: str) -> dict[str, list[Turned]]:
        """By episode name."""
        return self._done.setdefault(stage, {})

    def add(self, stage: str, name: str, results: list[Turned]) -> None:
        self.done(stage)[name] = results
        with writing(self.path), self.path.open("a", encoding="ascii") as file:
            file.write(json.dumps([stage, name, results]) + "\n")
