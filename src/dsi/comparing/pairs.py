"""Which episodes of two agents belong together, and the step at which the two part."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore
from dsi.explaining.states import States
from dsi.importing.names import column_key, folded

PAIR_TAG = "pair"
"""Keeps partners in one fold, since they may share their first steps."""

_NOISE_LEVELS, _ROUNDING = 4, 1e-6  # in units of the states
_CLEARLY_APART = 0.25  # of a pair's greatest distance
_UNRELATED = 0.7  # partners' starts then lie nearly as far apart as those of strangers
_VARIED = 0.1  # the variance of starts that differ by more than a sensor's noise


def find_pairs(a: EpisodeStore, b: EpisodeStore) -> list[tuple[int, int]]:
    """Indices of episodes with an outcome: by seed, or by name where either has no seed."""
    seeds, pairs = [_seeds(each) for each in (a, b)], dict[int, int]()
    waiting = defaultdict[str, deque[int]](deque)
    for index, seed in seeds[1].items():
        waiting[seed].append(index)
    for index, seed in seeds[0].items():
        if seed and waiting[seed]:
            pairs[index] = waiting[seed].popleft()
    free = {folded(b.names[index]): index for index in seeds[1].keys() - pairs.values()}
    for index in sorted(seeds[0].keys() - pairs.keys()):
        other = free.pop(folded(a.names[index]), None)
        if other is not None and not (seeds[0][index] and seeds[1][other]):
            pairs[index] = other
    return sorted(pairs.items())


def _seeds(episodes: EpisodeStore) -> dict[int, str]:
    """A column of the outcomes may have them too."""
    seeds = {}
    for index, (seed, tags) in enumerate(zip(episodes.seeds, episodes.tags, strict=True)):
        if episodes.outcomes[index] is not None:
            typed = {column_key(key): value for key, value in tags.items()}.get("seed", "")
            seeds[index] = folded(typed).removesuffix(".0") if seed is None else str(seed)
    return seeds


class Partings:
    """`pairs` are indices in one store."""

    def __init__(self, episodes: EpisodeStore, pairs: Sequence[tuple[int, int]]) -> None:
        self.states, self.lengths = States(episodes), episodes.lengths
        starts = np.array([[self.states.at(n, np.zeros(1, int))[0] for n in x] for x in pairs])
        gaps = np.square(starts[:, 0] - starts[:, 1]).mean(0)
        self.noise = _NOISE_LEVELS * np.sqrt(gaps) + _ROUNDING
        """By column. Before the agents have acted, partners differ only by this."""
        varied = 2 * np.concatenate(starts).var(0) @ self.states.weights
        self.begin_alike = varied < _VARIED or gaps @ self.states.weights < _UNRELATED * varied

    def step_of(self, a: int, b: int) -> int | None:
        """The first observation at which they are apart. None if they never are."""
        steps = np.arange(min(self.lengths[a], self.lengths[b]))
        apart = (abs(self.states.at(a, steps) - self.states.at(b, steps)) - self.noise).max(1)
        if apart.max() <= 0:
            return None if self.lengths[a] == self.lengths[b] else len(steps)
        if self.noise.max() == _ROUNDING and apart[:2].max() <= 0:
            return int((apart > 0).argmax())  # they were the very same, so any difference counts
        return _foot_of_the_rise(apart)


def _foot_of_the_rise(apart: Array) -> int:
    step = int((apart >= _CLEARLY_APART * apart.max()).argmax())
    while step and 0 < apart[step - 1] < apart[step]:
        step -= 1
    return step
