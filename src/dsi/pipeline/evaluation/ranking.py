"""How well scores rank labelled frames above the others."""

from collections.abc import Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.statistics import Estimate, over_episodes


def ranking_auc(scores: Sequence[Array], labels: Sequence[Array]) -> Estimate:
    """The probability, in percent, that a labelled frame outscores another one. Ties count half."""
    areas = [
        50 * (1 + np.sign(episode[labelled, None] - episode[~labelled]).mean())
        for episode, labelled in zip(scores, labels, strict=True)
    ]
    return over_episodes(np.array(areas))
