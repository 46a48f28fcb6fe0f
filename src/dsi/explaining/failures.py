"""Which episodes went wrong, and which to hold against them."""

from typing import NamedTuple

import numpy as np

from dsi.detectors.data import named_success
from dsi.episodes.outcomes import class_name, success_among
from dsi.episodes.store import EpisodeStore

LOW, HIGH, UNKNOWN = "low return", "high return", "no outcome"


class Kinds(NamedTuple):
    """A kind is a class, a return below or above the mean, or the lack of an outcome."""

    of_episode: list[str]
    best: str | None
    """None if the classes' names do not tell, as those of two policies do not."""

    @classmethod
    def of(cls, episodes: EpisodeStore) -> "Kinds":
        outcomes = episodes.outcomes
        known = [each for each in outcomes if each is not None]
        classes = sorted(set(known))
        if len(classes) > 2 and not isinstance(classes[0], str):
            mean = np.mean(np.array(known, float))
            return cls(
                [UNKNOWN if o is None else LOW if float(o) < mean else HIGH for o in outcomes], HIGH
            )
        success = success_among(classes, named_success(episodes))
        best = None if success is None else class_name(success)
        return cls([UNKNOWN if each is None else class_name(each) for each in outcomes], best)

    def members(self) -> dict[str, list[int]]:
        """The commonest failure comes first, and the best kind and the unknown come last."""
        members: dict[str, list[int]] = {}
        for index, kind in enumerate(self.of_episode):
            members.setdefault(kind, []).append(index)
        order = sorted(members, key=lambda k: (k == self.best, k == UNKNOWN, -len(members[k])))
        return {kind: members[kind] for kind in order}

    def rivals(self, kind: str) -> list[int]:
        """The successes; or, where no class is the best, the episodes of the other classes."""
        return [
            index
            for index, each in enumerate(self.of_episode)
            if (each == self.best if self.best else each not in (kind, UNKNOWN))
        ]
