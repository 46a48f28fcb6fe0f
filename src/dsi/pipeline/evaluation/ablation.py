"""The paper's Table 3: what the return predictor still knows with and without the mask."""

import numpy as np
import torch

from dsi.detectors.batches import read_batch, spans
from dsi.detectors.methods.dsi import Dsi, matrix_l1
from dsi.detectors.methods.dsi_causal import DsiCausal
from dsi.episodes.store import EpisodeStore
from dsi.pipeline.evaluation.metrics import measure_spread
from dsi.pipeline.statistics import Estimate, over_episodes

PAPER_BATCH = 64


@torch.no_grad()
def ablation(detector: Dsi | DsiCausal, episodes: EpisodeStore) -> dict[str, Estimate]:
    """Accuracies are percent of what the network reads: episodes, or for the 3DCNN clips."""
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

    def accuracy(column: int) -> Estimate:
        return over_episodes(sums[:, [column, 3]], lambda mean: 100 * mean[0] / mean[1])

    scores = [detector.score(episodes.observations(i)).score for i in range(len(episodes))]
    return {
        "clean_accuracy": accuracy(0),
        "masked_accuracy": accuracy(1),
        "reverse_accuracy": accuracy(2),
        "l1": over_episodes(np.array(norms)),
        "variance": over_episodes(sums[:, 4:], _variance),
        "spread": measure_spread(scores),
    }


def _variance(moments: np.ndarray) -> float:
    total, total_of_squares, count = moments
    return max(float(total_of_squares / count - (total / count) ** 2), 0.0)
