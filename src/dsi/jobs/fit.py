"""Detector training."""

from pathlib import Path
from typing import Any

from dsi.detectors.api import fit_to_file


def main(
    episodes: Path, method: str, settings: dict[str, Any], seed: int, output: Path, code: str = ""
) -> None:
    """Fit a detector, going on from an interrupted attempt of the same `code`."""
    fit_to_file(episodes, output, method, seed, settings, code)
