"""The marks beside those of blind rules, and both beside the moments that a user knows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dsi.detectors.methods.baselines import relative_changes
from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore


@dataclass(frozen=True)
class Hits:
    """The percent of episodes in which each rule's step lies within `tolerance` of a target."""

    episodes: int
    tolerance: int
    marks: float
    frame_difference: float
    random_step: float
    from_the_start: float
    """The best fixed distance, chosen on these very episodes."""
    from_the_end: float


def count_hits(
    episodes: EpisodeStore,
    scores: Sequence[Array],
    targets: Mapping[int, Sequence[int]],
    tolerance: int,
) -> Hits:
    """`scores` has an entry for each of `episodes`, and `targets` some steps for some of them."""
    rows = []
    from_the_start, from_the_end = np.zeros((2, episodes.lengths.max()))
    for index, steps in targets.items():
        near = np.zeros(episodes.lengths[index], bool)
        for step in steps:
            near[max(step - tolerance, 0) : step + tolerance + 1] = True
        from_the_start[: len(near)] += near
        from_the_end[: len(near)] += near[::-1]
        changes = relative_changes(episodes.observations(index))
        # An episode without a mark is a miss, wherever its first step lies.
        is_hit = near[scores[index].argmax()] and np.ptp(scores[index]) > 0
        rows.append([is_hit, near[changes.argmax()], near.mean()])
    counts = [*np.sum(rows, 0), from_the_start.max(), from_the_end.max()]
    return Hits(len(rows), tolerance, *(100 * float(each) / len(rows) for each in counts))


def _steps(hits: Hits) -> str:
    return "1 step" if hits.tolerance == 1 else f"{hits.tolerance} steps"


def agreement_in_words(hits: Hits) -> str:
    return (
        f"Of {hits.episodes} marks, {hits.frame_difference:.0f}% lie within {_steps(hits)}"
        f" of the largest frame difference, {hits.from_the_start:.0f}% of one fixed step, and"
        f" {hits.from_the_end:.0f}% of one fixed distance from the end."
    )


def hits_in_words(hits: Hits) -> str:
    return (
        f"The top step lies within {_steps(hits)} of a known moment in {hits.marks:.0f}% of"
        f" {hits.episodes} episodes; frame difference does so in {hits.frame_difference:.0f}%, the"
        f" best fixed step in {hits.from_the_start:.0f}%, the best fixed distance from the end in"
        f" {hits.from_the_end:.0f}%, and a random step in {hits.random_step:.0f}%."
    )
