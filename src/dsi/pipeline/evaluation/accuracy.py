"""How well a detector predicts unseen outcomes, so that one which has not learned shows."""

from typing import Any

import numpy as np
import torch

from dsi.detectors.base import Detector
from dsi.detectors.batches import Batch
from dsi.detectors.learned import LearnedDetector
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.statistics import Estimate, over_episodes


def accuracy(detector: Detector[Any], episodes: EpisodeStore) -> dict[str, Estimate]:
    """Percent of classes right, or of the returns' variance explained, at an episode's end."""
    data, predictions = detector.data, []
    for index in range(len(episodes)):
        if (predicted := _last_prediction(detector, episodes, index)) is None:
            return {}
        predictions.append(predicted)
    outputs, targets = np.array(predictions), data.targets(episodes.outcomes)
    if data.classes:
        return {"accuracy": over_episodes(100.0 * (outputs.argmax(1) == targets))}
    errors = np.square(outputs[:, 0] - targets) / targets.var()
    return {"accuracy": over_episodes(100 * (1 - errors))}


@torch.no_grad()
def _last_prediction(detector: Detector[Any], episodes: EpisodeStore, index: int) -> Array | None:
    if isinstance(detector, LearnedDetector) and detector.method != "forecast":
        # The paper's head has weights for each step, and so reads no more than it was trained on.
        observations = episodes.observations(index)[
            : detector.steps if detector.steps > 1 else None
        ]
        batch = Batch.of([observations], np.zeros(1), detector.steps, detector.device)
        return np.asarray(detector.predict(batch)[0].cpu())
    scores = detector.score(episodes.streams(index))
    return None if scores.prediction is None else np.asarray(detector.data.forecasts(scores)[-1])
