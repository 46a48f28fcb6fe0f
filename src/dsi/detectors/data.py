"""What a detector may know of its training episodes."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np
from pydantic import Field

from dsi.detectors.valence import valence
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores
from dsi.episodes.store import EpisodeStore
from dsi.errors import DsiError
from dsi.settings import Settings

_MAX_CLASSES = 100
_LENGTH_BINS = 8


class DataSummary(Settings):
    """The facts that size a detector's networks. A saved model carries them."""

    observation_shape: tuple[int, ...]
    stream_shapes: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """Empty unless there is more to read than the observations: a camera and other streams."""
    longest: int = 0
    classes: tuple[Outcome, ...] = ()
    """Empty when the outcome is a return."""
    return_mean: float = 0.0
    return_std: float = 1.0
    return_range: tuple[float, float] = (-1.0, 1.0)

    @classmethod
    def of(cls, episodes: EpisodeStore, successes_suffice: bool = False) -> Self:
        subject = f"{episodes.path}: "
        distinct = distinct_outcomes(episodes.names, episodes.outcomes, subject, successes_suffice)
        has_more = len(episodes.stream_shapes) > 1 and len(episodes.observation_shape) == 3
        sizes = cls(
            observation_shape=episodes.observation_shape,
            stream_shapes=episodes.stream_shapes if has_more else {},
            longest=episodes.lengths.max(),
        )
        # Two numbers, such as 0 and 1, are flags rather than amounts.
        if isinstance(distinct[0], str) or len(distinct) <= 2:
            return sizes.model_copy(update={"classes": tuple(distinct)})
        returns = np.array(episodes.outcomes)
        moments = {"return_mean": float(returns.mean()), "return_std": float(returns.std())}
        return sizes.model_copy(update={**moments, "return_range": (distinct[0], distinct[-1])})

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

    def rows(self, outcomes: list[Outcome | None]) -> Array:
        """(episode, output): the class as a row of 0 and 1, or the standardised return."""
        targets = self.targets(outcomes)
        rows: Array = np.eye(self.outputs)[targets] if self.classes else targets[:, None]
        return rows

    def forecasts(self, scores: StepScores) -> Array:
        """(step, output), in the units of `rows`."""
        assert scores.prediction is not None
        standardised = (scores.prediction - self.return_mean) / self.return_std
        return np.column_stack([*scores.chances.values()] or [standardised])


def minority_count(outcomes: Sequence[Hashable]) -> int:
    """How many episodes lack the commonest outcome. They limit what can be learned."""
    return len(outcomes) - max(Counter(outcomes).values())


def explained_by_length(lengths: Array, targets: Array) -> float:
    """The share of the variance of `targets`, (episode, output), that lies between lengths."""
    edges = np.unique(np.quantile(lengths, np.arange(1, _LENGTH_BINS) / _LENGTH_BINS))
    bins = np.digitize(lengths, edges)
    within = [(bins == n).sum() * targets[bins == n].var(0).sum() for n in np.unique(bins)]
    return float(1 - sum(within) / max(len(lengths) - len(within), 1) / targets.var(0).sum())


def distinct_outcomes(
    names: Sequence[str],
    outcomes: Sequence[Outcome | None],
    subject: str,
    successes_suffice: bool = False,
) -> list[Outcome]:
    """The sorted outcomes, or an error that begins with `subject` if nothing can be learned."""
    counts = Counter(outcomes)
    if None in counts:
        raise DsiError(
            f"{subject}{counts[None]} episode(s) have no outcome, such as"
            f" {names[outcomes.index(None)]!r}; learning needs one for each"
        )
    if len(counts) == 1 and not (successes_suffice and valence(outcomes[0]) > 0):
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
