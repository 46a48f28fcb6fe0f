"""What the attacks on Pong and on the MuJoCo games share."""

from pathlib import Path

from dsi.pipeline.runs import Run
from dsi.reporting.specs import Measure

WINDOW = "fixed-window"
BLIND = {
    "random": "Random steps",
    "last-steps": "Last steps",
    "frame-difference": "Frame difference",
    WINDOW: "Best fixed window",
}
WIN_RATE = Measure(metric="win_rate", heading="Win rate before")
CHANGE = Measure(metric="change", heading="Change", bounds=(-100, 100), lower_is_better=True)
WINS_LOST = Measure(metric="wins_lost", heading="Wins lost")

_WINDOW_VARIANT = "steps"


def window_run(folder: Path, task: str, budget: int) -> Run:
    """A window is chosen for only one budget."""
    return Run(folder, task, WINDOW, f"{_WINDOW_VARIANT}{budget}")


def window_budget(variant: str) -> list[int]:
    """The one budget of a window's run; none for other runs."""
    is_window = variant.startswith(_WINDOW_VARIANT)
    return [int(variant.removeprefix(_WINDOW_VARIANT))] if is_window else []
