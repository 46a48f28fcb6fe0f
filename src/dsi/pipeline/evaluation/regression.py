"""What a detector that was fitted to returns has learned."""

import numpy as np
import torch

from dsi.detectors.batches import read_batch, spans
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.dsi import Dsi
from dsi.detectors.methods.dsi_causal import DsiCausal
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.metrics import measure_spread
from dsi.pipeline.statistics import Estimate, over_episodes
from dsi.runtime.progress import progress


@torch.no_grad()
def regression(detector: Dsi | DsiCausal, episodes: EpisodeStore) -> dict[str, Estimate]:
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


def _as_return(outputs: torch.Tensor, data: DataSummary) -> float:
    if data.classes:  # only two returns occurred in training
        return float(data.classes[int(outputs.argmax())])
    return float(outputs) * data.return_std + data.return_mean
