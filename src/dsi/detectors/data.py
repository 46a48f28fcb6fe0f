"""What a detector may know of its training episodes."""

from collections import Counter
from collections.abc import Hashable, Sequence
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
        distinct = distinct_outcomes(episodes.names, episodes.outcomes, f"{episodes.path}: ")
        sizes = cls(observation_shape=episodes.observation_shape, longest=episodes.lengths.max())
        # Two numbers, such as 0 and 1, are flags rather than amounts.
        if isinstance(distinct[0], str) or len(distinct) == 2:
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


def contrast(outcomes: Sequence[Hashable]) -> int:
    """How many episodes lack the commonest outcome. They limit what can be learned."""
    return len(outcomes) - max(Counter(outcomes).values())


def distinct_outcomes(
    names: Sequence[str], outcomes: Sequence[Outcome | None], subject: str
) -> list[Outcome]:
    """The sorted outcomes, or an error that begins with `subject` if nothing can be learned."""
    counts = Counter(outcomes)
    if None in counts:
        raise DsiError(
            f"{subject}{counts[None]} episode(s) have no outcome, such as"
            f" {names[outcomes.index(None)]!r}; learning needs one for each"
        )
    if len(counts) == 1:
        raise DsiError(
            f"{subject}all {len(names)} episodes have only one outcome ({outcomes[0]!r});"
            " learning needs at least two"
        )
    if isinstance(outcomes[0], str) and len(counts) > _MAX_CLASSES:
        raise DsiError(
            f"{subject}{len(counts)} outcome classes are past the limit of {_MAX_CLASSES};"
            " store returns as numbers, not as text"
        )
    return sorted(outcome for outcome in counts if outcome is not None)
