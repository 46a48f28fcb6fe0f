"""Detector training."""

from pathlib import Path
from typing import Any

from dsi.detectors.api import fit_to_file
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.statistics import Estimate


def main(
    episodes: Path,
    method: str,
    settings: dict[str, Any],
    seed: int,
    output: Path,
    code: str = "",
    run: RunName | None = None,
    metrics: Path | None = None,
) -> None:
    """Fit a detector, going on from an interrupted attempt of the same `code`."""
    detector = fit_to_file(episodes, output, method, seed, settings, code)
    if run and metrics:
        seconds = detector.provenance.get("training_seconds", 0)
        write_metrics(metrics, run, {"training_seconds": Estimate(seconds)})
