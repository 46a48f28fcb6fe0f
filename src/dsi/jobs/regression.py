"""The quality of a detector that was fitted to returns."""

from pathlib import Path

from dsi.detectors.api import load_model
from dsi.detectors.paper.masking import MaskingDetector
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.evaluation.regression import regression


def main(run: RunName, model: Path, episodes: Path, output: Path) -> None:
    """Ask a model's return predictor about clean, masked and reverse-masked episodes."""
    detector = load_model(model)
    if not isinstance(detector, MaskingDetector):
        raise DsiError(f"{model}: method {detector.method} has no return predictor")
    with EpisodeStore(episodes) as store:
        write_metrics(output, run, regression(detector, store))
