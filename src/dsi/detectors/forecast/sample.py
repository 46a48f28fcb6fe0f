"""A bounded sample of single steps, on which the stepwise parts train."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from dsi.episodes.record import Array
from dsi.episodes.store import EpisodeStore

Streams = Mapping[str, Array]
Reader = Callable[[Streams, Array], Array]
"""From an episode's streams and some of its steps to a row of inputs for each of these."""

_MOST_STEPS = 60_000
_MOST_BYTES = 192 * 2**20
_MOST_CHANGE = 4  # times the mean


@dataclass(frozen=True)
class StepSample:
    inputs: Array
    episode: Array
    step: Array

    @classmethod
    def draw(
        cls, episodes: EpisodeStore, lengths: Array, read: Reader, rng: np.random.Generator
    ) -> "StepSample":
        """Every step is equally likely, so that short episodes weigh no more than long ones."""
        row = read(episodes.streams(0, 0, 1), np.zeros(1, int))
        most = max(min(_MOST_STEPS, _MOST_BYTES // row.nbytes), len(episodes))
        probability = most / lengths.sum()
        steps = [
            np.sort(rng.permutation(length)[: math.ceil(probability * length)])
            for length in lengths
        ]
        episode = np.repeat(np.arange(len(steps)), list(map(len, steps)))
        inputs, filled = np.empty((len(episode), *row.shape[1:]), row.dtype), 0
        for index, chosen in enumerate(steps):
            inputs[filled : filled + len(chosen)] = read(episodes.streams(index), chosen)
            filled += len(chosen)
        return cls(inputs, episode, np.concatenate(steps))


@dataclass(frozen=True)
class Lesson:
    """What one fold's parts learn from."""

    episodes: EpisodeStore
    lengths: Array
    """As far as training reads each episode."""
    targets: Array
    """(episode, output), each between 0 and 1."""
    trains: Array
    """Which episodes belong to this fold's training set."""
    usual: Array
    """Those of them from which a departure is measured: as a rule, the successes."""
    rng: np.random.Generator

    def weights(self) -> Array:
        """How often each episode's steps are drawn. Rare outcomes are drawn above their share."""
        shares = np.clip(self.targets[self.trains].mean(0), 1e-3, 1 - 1e-3)
        rarity = (self.targets / np.sqrt(shares) + (1 - self.targets) / np.sqrt(1 - shares)).mean(1)
        weights: Array = rarity * self.trains
        return weights


def log_odds(probability: Array) -> Array:
    clipped = np.clip(probability, 1e-3, 1 - 1e-3)
    odds: Array = np.log(clipped / (1 - clipped))
    return odds


def eventfulness(changes: Array) -> Array:
    """Weights that draw the steps at which much changes more often, lest a brief cue be missed."""
    weights: Array = np.minimum(changes / (changes.mean() or 1), _MOST_CHANGE) ** 2 + 0.1
    return weights
