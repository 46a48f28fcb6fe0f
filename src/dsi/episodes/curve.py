"""The learning-curve file."""

from collections.abc import Iterable
from pathlib import Path

from dsi.runtime.files import write_text


def write_curve(path: Path, games: Iterable[tuple[int, float]]) -> None:
    """A row for each game: the training steps made before it ended, and its score."""
    write_text(path, "step,score\n" + "".join(f"{step},{score:g}\n" for step, score in games))
