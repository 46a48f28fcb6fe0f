"""The simulator's own answer to which steps mattered, and how well scores agree with it."""

from collections.abc import Iterable

import numpy as np
import scipy

from dsi.episodes.record import Array
from dsi.pipeline.evaluation.attack import Played, Replay
from dsi.pipeline.statistics import Estimate, over_episodes

BURST = 4
TRIALS_PER_STRETCH = 4


def undone_by_bursts(replay: Replay, episode: Played, stride: int) -> dict[int, bool]:
    """For every `stride`th step of a win: is it lost if a few random actions start there?"""
    starts = range(0, episode.frames - 1, stride)
    won = replay([(episode.seed, range(start, start + BURST)) for start in starts])
    return {start: not still for start, still in zip(starts, won, strict=True)}


def rank_correlation(episodes: Iterable[tuple[Array, dict[int, bool]]]) -> Estimate | None:
    """100 × Spearman's correlation within an episode, given its actions' scores and its trials.

    Neighbouring trials are pooled, which gives a stretch its drop in the win probability.
    An episode whose stretches all have the same drop ranks nothing, and is left out.
    """
    found, rank = [], scipy.stats.spearmanr
    for scores, trials in episodes:
        pairs = np.array([(scores[at : at + BURST].mean(), lost) for at, lost in trials.items()])
        stretches = np.split(pairs, range(TRIALS_PER_STRETCH, len(pairs), TRIALS_PER_STRETCH))
        scored, drops = np.array([each.mean(0) for each in stretches]).T
        if np.ptp(drops):
            found.append(100 * rank(scored, drops).statistic if np.ptp(scored) else 0.0)
    return over_episodes(np.array(found)) if found else None
