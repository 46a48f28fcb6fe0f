"""The MuJoCo games' files."""

from pathlib import Path

from dsi.tasks.duels.assets import fetch


def main(source: str, folder: Path) -> None:
    """Download or copy the six files, and check them."""
    fetch(source, folder)
