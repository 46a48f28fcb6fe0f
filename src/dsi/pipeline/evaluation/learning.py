"""How fast and how far an agent learned."""

from collections.abc import Mapping, Sequence

import numpy as np

from dsi.pipeline.statistics import Estimate, over_episodes

_SOLVED = 0.9  # of an evaluation's games


def measure_learning(scores: Mapping[int, Sequence[float]]) -> dict[str, Estimate]:
    """From evaluation games by step count. The area is divided by the run's length."""
    steps = sorted(scores)
    games = np.array([scores[step] for step in steps])
    return {
        "random_play": over_episodes(games[0]),
        "final_score": over_episodes(games[-1]),
        "area": over_episodes(np.trapezoid(games, steps, axis=0) / steps[-1]),
    }


def measure_success(scores: Mapping[int, Sequence[float]]) -> dict[str, Estimate]:
    """Where any score above 0 is a success. A run that never gets there counts as its length."""
    solved = [step for step in scores if np.mean(np.array(scores[step]) > 0) >= _SOLVED]
    return {
        "steps_to_solve": Estimate(min(solved, default=max(scores)) / 1000),
        "solved": Estimate(100.0 * bool(solved)),
    }


def measure_lookahead(counts: Sequence[int]) -> dict[str, Estimate]:
    """From the number of targets with n = 1, 2 and so on: the mean n, and each one's percent."""
    shares = np.array(counts) / max(sum(counts), 1)
    return {
        "mean_n": Estimate(float(shares @ np.arange(1, len(shares) + 1))),
        **{f"n{n}": Estimate(100 * float(share)) for n, share in enumerate(shares, 1)},
    }
