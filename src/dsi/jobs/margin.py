"""One attack against another, on the same episodes."""

import json
from pathlib import Path

import numpy as np

from dsi.evaluation.metrics import RunName, write_metrics
from dsi.statistics import over_episodes


def main(run: RunName, replays: Path, rival: Path, budget: int, output: Path) -> None:
    """The win rate under an attack less that under its rival, in points, with a paired interval."""
    own, other = (np.array(json.loads(f.read_bytes())[str(budget)]) for f in (replays, rival))
    write_metrics(output, run, {"margin": over_episodes(100.0 * own - 100.0 * other)})
