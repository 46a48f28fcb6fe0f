"""Scoring with a fitted detector."""

from pathlib import Path
from typing import Any

from dsi.detectors.api import load_model, score_to_file


def main(model: Path, episodes: Path, changes: dict[str, Any], output: Path) -> None:
    """Write a score for every step, with `changes` to settings that play no part in training."""
    detector = load_model(model)
    detector.change_scoring(changes)
    score_to_file(detector, episodes, output)
