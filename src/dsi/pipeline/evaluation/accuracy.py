"""What a detector's predictor has learned of unseen outcomes, with and without its mask."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from dsi.detectors.base import Detector
from dsi.detectors.batches import Batch, read_batch, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.learned import LearnedDetector
from dsi.detectors.methods.dsi import matrix_l1
from dsi.episodes.record import Array
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.metrics import Metrics, measure_spread
from dsi.pipeline.statistics import PERCENT, Estimate, over_episodes, percent
from dsi.runtime.progress import progress

if TYPE_CHECKING:
    from dsi.detectors.methods.dsi import Dsi
    from dsi.detectors.methods.dsi_causal import DsiCausal

PAPER_BATCH = 64


def accuracy(
    detector: Detector[Any], episodes: EpisodeStore, scored: Sequence[StepScores] = ()
) -> Metrics:
    """Percent of classes right, or of the returns' variance explained, at an episode's end.

    A method that forecasts is judged by the `scored` episodes, and any other by its `predict`.
    One that has neither, or that reads only clips, has no accuracy.
    """
    if (outputs := _last_outputs(detector, episodes, scored)) is None:
        return {}
    targets = detector.data.targets(episodes.outcomes)
    if detector.data.classes:
        return {"accuracy": percent(outputs.argmax(1) == targets)}
    errors = np.square(outputs[:, 0] - targets) / targets.var()
    return {"accuracy": over_episodes(100 * (1 - errors))}


@torch.no_grad()
def _last_outputs(
    detector: Detector[Any], episodes: EpisodeStore, scored: Sequence[StepScores]
) -> Array | None:
    learned = detector if isinstance(detector, LearnedDetector) else None
    if not learned or learned.method == "forecast" or _lacks_predict(learned):
        forecasts = [detector.data.forecasts(x)[-1] for x in scored if x.prediction is not None]
        return np.array(forecasts) if forecasts else None
    if learned.clip:
        return None
    # The paper's head has weights for each step, and so reads no more than it was trained on.
    limit = learned.steps if learned.steps > 1 else None
    batches = (
        Batch.of([episodes.observations(index)[:limit]], np.zeros(1), learned.steps, learned.device)
        for index in range(len(episodes))
    )
    return np.array([learned.predict(batch)[0].cpu().numpy() for batch in batches])


def _lacks_predict(detector: LearnedDetector[Any]) -> bool:
    return type(detector).predict is LearnedDetector.predict


def without_a_mask(detector: Detector[Any], episodes: EpisodeStore, of_returns: bool) -> Metrics:
    """The columns of `regression` or of `ablation` that a method which forecasts can fill."""
    scored = [detector.score(episodes.observations(index)) for index in range(len(episodes))]
    spread = {"spread": measure_spread([each.score for each in scored])}
    if not of_returns:
        return {"clean_accuracy": accuracy(detector, episodes, scored)["accuracy"], **spread}
    guesses = [_as_return(detector.data.forecasts(each)[-1], detector.data) for each in scored]
    errors = abs(np.array(guesses) - np.array(episodes.outcomes))
    return {"clean_error": over_episodes(errors), **spread}


@torch.no_grad()
def ablation(detector: "Dsi | DsiCausal", episodes: EpisodeStore) -> Metrics:
    """The paper's Table 3. Accuracies are percent of episodes or, for the 3DCNN, of clips."""
    targets = detector.data.targets(episodes.outcomes)
    every = spans(episodes.lengths.clip(max=detector.max_length), detector.clip)
    # Shuffled as in training, since the matrix norm depends on what shares a batch.
    every = np.random.default_rng(0).permutation(every)
    sums = np.zeros((len(episodes), 7))
    norms: list[float] = []
    for first in range(0, len(every), PAPER_BATCH):
        rows = every[first : first + PAPER_BATCH]
        batch = read_batch(episodes, rows, targets, detector.steps, detector.device)
        mask = detector.mask(batch)
        columns = [
            *(
                detector.predict(batch, m).argmax(1) == batch.targets
                for m in (None, mask, 1 - mask)
            ),
            torch.ones_like(batch.targets),
            *(each.sum(1) for each in (mask, mask.square(), batch.present)),
        ]
        np.add.at(sums, rows[:, 0], np.stack([each.cpu().numpy() for each in columns], axis=1))
        if len(rows) == PAPER_BATCH or not norms:
            norms.append(float(matrix_l1(mask)) * PAPER_BATCH / len(rows))

    def right(column: int) -> Estimate:
        return over_episodes(sums[:, [column, 3]], lambda mean: 100 * mean[0] / mean[1], PERCENT)

    scores = [detector.score(episodes.observations(i)).score for i in range(len(episodes))]
    return {
        "clean_accuracy": right(0),
        "masked_accuracy": right(1),
        "reverse_accuracy": right(2),
        "l1": over_episodes(np.array(norms)),
        "variance": over_episodes(sums[:, 4:], _variance),
        "spread": measure_spread(scores),
    }


def _variance(moments: np.ndarray) -> float:
    total, total_of_squares, count = moments
    return max(float(total_of_squares / count - (total / count) ** 2), 0.0)


@torch.no_grad()
def regression(detector: "Dsi | DsiCausal", episodes: EpisodeStore) -> Metrics:
    """Mean absolute errors of the predicted return."""
    returns = np.array(episodes.outcomes)
    guesses: list[list[float]] = []
    masks: list[Array] = []
    for row in progress(spans(episodes.lengths.clip(max=detector.max_length), None), "episodes"):
        batch = read_batch(episodes, row[None], returns, detector.steps, detector.device)
        mask = detector.mask(batch)
        outputs = (detector.predict(batch, each)[0] for each in (None, mask, 1 - mask))
        guesses.append([_as_return(each, detector.data) for each in outputs])
        masks.append(mask[batch.present].cpu().numpy())
    errors = abs(np.array(guesses).T - returns)
    names = "clean_error", "masked_error", "reverse_error"
    return {
        **dict(zip(names, map(over_episodes, errors), strict=True)),
        "mask_mean": over_episodes(np.array([mask.mean() for mask in masks])),
        "spread": measure_spread(masks),
    }


def blind_error(episodes: EpisodeStore) -> Estimate:
    """That of the best constant."""
    returns = np.array(episodes.outcomes)
    return over_episodes(abs(returns - np.median(returns)))


def _as_return(outputs: Array | torch.Tensor, data: DataSummary) -> float:
    if data.classes:  # only two returns occurred in training
        return float(data.classes[int(outputs.argmax())])
    return float(outputs[0]) * data.return_std + data.return_mean
