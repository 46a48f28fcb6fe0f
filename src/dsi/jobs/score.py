"""Scoring with a fitted detector."""

from pathlib import Path

from dsi.detectors.api import load_model, score_to_file


def main(model: Path, episodes: Path, output: Path) -> None:
    """Write a score for every step."""
    score_to_file(load_model(model), episodes, output)
