"""Whether an episode's top step lies at a known cause."""

from collections.abc import Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.pipeline.evaluation.f1 import near
from dsi.pipeline.statistics import Estimate, over_episodes


def hit_rate(scores: Sequence[Array], causes: Sequence[Array], tolerance: int) -> Estimate:
    """Percent of episodes. Where steps tie at the top, each counts for its share."""
    hits = [
        near(cause, tolerance)[values == values.max()].mean()
        for values, cause in zip(scores, causes, strict=True)
    ]
    return over_episodes(100 * np.array(hits))
