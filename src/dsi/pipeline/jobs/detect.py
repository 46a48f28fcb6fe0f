"""The jobs that fit and apply detectors."""

import time
from itertools import zip_longest
from pathlib import Path
from typing import Any

from dsi.detectors import api
from dsi.detectors.registry import VARIANTS, trained_as
from dsi.detectors.settings import CausalSettings
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.accuracy import accuracy
from dsi.pipeline.evaluation.metrics import RunName, write_metrics
from dsi.pipeline.statistics import Estimate


def fit(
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
    known = api.detector_class(method).settings_type.model_fields  # a peer may lack some
    settings = {key: value for key, value in settings.items() if key in known}
    detector = api.fit_to_file(episodes, output, method, seed, settings, code)
    if run and metrics:
        seconds = detector.provenance.get("training_seconds", 0)
        write_metrics(metrics, run, {"training_seconds": Estimate(seconds)})


def remask(
    episodes: Path,
    predictor: Path,
    settings: CausalSettings,
    output: Path,
    run: RunName,
    metrics: Path,
) -> None:
    """Give the `predictor`, a model of `dsi-causal`, a mask with other settings."""
    from dsi.detectors.methods.dsi_causal import DsiCausal

    model, started = api.load_model(predictor), time.monotonic()
    assert isinstance(model, DsiCausal)
    with EpisodeStore(episodes) as store:
        detector = model.remasked(store, settings)
    seconds = round(time.monotonic() - started, 1)
    detector.provenance = model.provenance | {"training_seconds": seconds}
    detector.save(output)
    write_metrics(metrics, run, {"training_seconds": Estimate(seconds)})


def score(
    model: Path,
    episodes: Path,
    changes: dict[str, Any],
    output: Path,
    method: str = "",
    run: RunName | None = None,
    metrics: Path | None = None,
) -> None:
    """Write a score for every step, with `changes` to settings that play no part in training.

    `metrics` gets the accuracy of the model's predictions.
    """
    detector = api.load_model(model)
    if method != trained_as(method):
        changes = changes | {"variant": VARIANTS[method][1]}
    detector.change_scoring(changes)
    api.score_to_file(detector, episodes, output)
    if run and metrics:
        with EpisodeStore(episodes) as store:
            write_metrics(metrics, run, accuracy(detector, store))


def score_each(
    runs: list[RunName],
    models: list[Path],
    episodes: Path,
    changes: list[dict[str, Any]],
    outputs: list[Path],
    metrics: list[Path],
) -> None:
    """`score` for several runs, of which the first have a file in `metrics`."""
    for run, model, changed, output, accuracies in zip_longest(
        runs, models, changes, outputs, metrics
    ):
        score(model, episodes, changed, output, run.method, run, accuracies)


def blind(episodes: Path, methods: list[str], seed: int, outputs: list[Path]) -> None:
    """Several blind rules at once, since starting torch takes longer than any of them."""
    for method, output in zip(methods, outputs, strict=True):
        api.score_to_file(api.fit(episodes, method, seed=seed), episodes, output)


def explain(arguments: dict[str, Any], report: Path) -> None:
    """`dsi explain` on a user's dataset. The other files go beside `report`."""
    from dsi.explaining.api import explain

    print(explain(**arguments, output=report.parent))
