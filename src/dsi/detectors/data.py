"""What a detector may know of its training episodes."""

from collections import Counter
from typing import Self

import numpy as np

from dsi.episodes.record import Array, Outcome
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.settings import Settings

_MAX_CLASSES = 100


class DataSummary(Settings):
    """The facts that size a detector's networks. A saved model carries them."""

    observation_shape: tuple[int, ...]
    longest: int = 0
    classes: tuple[Outcome, ...] = ()
    """Empty when the outcome is a return."""
    return_mean: float = 0.0
    return_std: float = 1.0

    @classmethod
    def of(cls, episodes: EpisodeStore) -> Self:
        distinct = distinct_outcomes(episodes)
        sizes = cls(observation_shape=episodes.observation_shape, longest=episodes.lengths.max())
        # Two numbers, such as 0 and 1, are flags rather than amounts.
        if isinstance(distinct[0], str) or len(distinct) == 2:
            if len(distinct) > _MAX_CLASSES:
                raise DsiError(
                    f"{episodes.path}: {len(distinct)} outcome classes are past the limit of"
                    f" {_MAX_CLASSES}; store returns as numbers, not as text"
                )
            return sizes.model_copy(update={"classes": tuple(distinct)})
        returns = np.array(episodes.outcomes)
        moments = {"return_mean": float(returns.mean()), "return_std": float(returns.std())}
        return sizes.model_copy(update=moments)

    @property
    def has_frames(self) -> bool:
        return len(self.observation_shape) == 3

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    def targets(self, outcomes: list[Outcome | None]) -> Array:
        """Class indices, with -1 for a class not seen in training; or standardised returns."""
        if self.classes:
            index: dict[Outcome | None, int] = {name: i for i, name in enumerate(self.classes)}
            return np.array([index.get(outcome, -1) for outcome in outcomes])
        return np.array((np.array(outcomes) - self.return_mean) / self.return_std, np.float32)


def distinct_outcomes(episodes: EpisodeStore) -> list[Outcome]:
    """The sorted outcomes, or an error if nothing can be learned from them."""
    counts = Counter(episodes.outcomes)
    if None in counts:
        first = episodes.names[episodes.outcomes.index(None)]
        raise DsiError(
            f"{episodes.path}: {counts[None]} episode(s) have no outcome, such as {first!r};"
            " learning needs one for each"
        )
    if len(counts) == 1:
        raise DsiError(
            f"{episodes.path}: all {len(episodes)} episodes have only one outcome"
            f" ({episodes.outcomes[0]!r}); learning needs at least two"
        )
    return sorted(outcome for outcome in counts if outcome is not None)
