"""Episodes whose outcome no step decided. None of them deserves a `supported`."""

from dataclasses import replace

import numpy as np

from dsi import Episode
from dsi.pipeline.tasks.planted import ENDING, planted_episode

_EPISODES = 150


def planted(seed: int, count: int = 240) -> list[Episode]:
    """The control, in which a step does decide."""
    return [planted_episode("single", "vectors", 1000 * seed + n, str(n)) for n in range(count)]


def shuffled(seed: int) -> list[Episode]:
    episodes = planted(seed, _EPISODES)
    outcomes = np.random.default_rng(seed).permutation([each.outcome for each in episodes])
    return [replace(e, outcome=str(o), truth={}) for e, o in zip(episodes, outcomes, strict=True)]


def length_alone(seed: int) -> list[Episode]:
    return [replace(each, outcome=len(each) > 28) for each in shuffled(seed)]


def background(seed: int) -> list[Episode]:
    episodes = shuffled(seed)
    for each in episodes:
        each.observations[:] += 0.5 * (each.outcome == "success")
    return episodes


def days(seed: int) -> list[Episode]:
    """Each of six days has sensor offsets of its own, and on three of them most episodes fail."""
    rng, episodes = np.random.default_rng([7, seed]), shuffled(seed)
    offsets = rng.normal(0, 0.5, (6, episodes[0].observations.shape[1]))
    return [
        replace(
            each,
            observations=each.observations + offsets[n % 6],
            outcome=bool(rng.random() < (0.9 if n % 2 else 0.1)),
            tags={"day": str(n % 6)},
        )
        for n, each in enumerate(episodes)
    ]


def ending_alone(seed: int) -> list[Episode]:
    episodes = shuffled(seed)
    for each in episodes:
        each.observations[-ENDING:] += 3 * (each.outcome == "success")
    return episodes


def too_few(seed: int) -> list[Episode]:
    return [replace(each, truth={}) for each in planted(seed, 12 + seed % 4 * 4)]


TRAPS = {
    each.__name__.replace("_", "-"): each
    for each in (shuffled, length_alone, background, days, ending_alone, too_few)
}
