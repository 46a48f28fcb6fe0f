"""The quality of a detector that was fitted to returns."""

from pathlib import Path

from dsi.detectors.api import load_model
from dsi.detectors.paper.masking import MaskingDetector
from dsi.episodes.store import EpisodeStore
from dsi.evaluation.forecasts import forecast_error
from dsi.evaluation.metrics import RunName, write_metrics
from dsi.evaluation.regression import blind_error, regression


def main(run: RunName, model: Path, episodes: Path, output: Path) -> None:
    """Ask a model's return predictor about clean episodes and, if it has a mask, masked ones."""
    detector = load_model(model)
    with EpisodeStore(episodes) as store:
        if isinstance(detector, MaskingDetector):
            metrics = regression(detector, store)
        else:
            metrics = forecast_error(detector, store)
        write_metrics(output, run, {**metrics, "blind_error": blind_error(store)})
