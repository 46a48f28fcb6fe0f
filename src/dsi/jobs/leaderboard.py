"""The leaderboard's figure."""

from pathlib import Path

from dsi.reporting.figures import write_figure
from dsi.reporting.leaderboard import draw_leaderboard
from dsi.reporting.specs import LeaderboardSpec


def main(spec: LeaderboardSpec, png: Path, pdf: Path, section: Path) -> None:
    """Draw each method's result on each task."""
    write_figure(draw_leaderboard(spec), spec.caption, png, pdf, section)
