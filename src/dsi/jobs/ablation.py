"""One row of Table 3."""

from pathlib import Path

from dsi.detectors.api import load_model
from dsi.detectors.paper.masking import MaskingDetector
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.ablation import ablation
from dsi.evaluation.forecasts import forecast_accuracy
from dsi.evaluation.metrics import RunName, write_metrics


def main(run: RunName, model: Path, episodes: Path, output: Path) -> None:
    """Ask a model's return predictor about clean episodes and, if it has a mask, masked ones."""
    detector = load_model(model)
    with EpisodeStore(episodes) as store:
        if isinstance(detector, MaskingDetector):
            metrics = ablation(detector, store)
        else:
            metrics = forecast_accuracy(detector, store)
    write_metrics(output, run, metrics)
