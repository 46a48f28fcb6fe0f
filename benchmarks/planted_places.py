"""Episodes in which it is known which signal, or which pixels, decided the outcome."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.field import synthetic
from dsi import Episode
from dsi.pipeline.tasks.planted import planted_episode

_SIGNALS, _DECIDING = 20, 7


def quiet_signal(count: int, seed: int) -> Iterator[Episode]:
    """One of 20 signals dips or rises for a step, just as eight others jump ten times as far."""
    rng = np.random.default_rng([7, seed])
    for number in range(count):
        steps, won = int(rng.integers(30, 50)), bool(rng.random() < 0.5)
        signals = rng.normal(0, 0.05, (steps, _SIGNALS))
        signals[:, 10:] += rng.normal(0, 0.1, (steps, 10)).cumsum(0)
        cause, *decoys = rng.choice(np.arange(3, steps - 5), 3, replace=False)
        signals[[cause, *decoys], 12:] += rng.normal(0, 5, (3, 8))
        signals[cause, _DECIDING] += 0.5 if won else -0.5
        signals[-3:, 0] += 2 * won - 1
        truth = {"cause": np.arange(steps) == cause}
        yield Episode(signals, won, f"run_{number}", truth=truth, tags={"signal": str(_DECIDING)})


def sensors(count: int, seed: int) -> Iterator[Episode]:
    return (replace(each, tags={"signal": "2"}) for each in synthetic.sensors(count, seed))


def cue_signal(count: int, seed: int) -> Iterator[Episode]:
    """The benchmark's planted vectors, turned back so that the cue lies in one signal."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 16))).Q
    for number in range(count):
        episode = planted_episode("single", "vectors", 100_000 * seed + number, f"run_{number}")
        yield replace(episode, observations=episode.observations @ rotation.T, tags={"signal": "1"})


def cue(count: int, seed: int) -> Iterator[Episode]:
    """The benchmark's planted video."""
    for number in range(count):
        episode = planted_episode("single", "video", 100_000 * seed + number, f"run_{number}")
        yield _with_centre(episode, lambda frame: frame.max(2) > 200)


def square(count: int, seed: int) -> Iterator[Episode]:
    for episode in synthetic.moving_square(count, seed):
        yield _with_centre(episode, lambda frame: frame.max(2) == 255)


def _with_centre(episode: Episode, is_cause) -> Episode:
    frame = episode.observations[episode.truth["cause"].argmax()]
    y, x = (np.argwhere(is_cause(frame)).mean(0) + 0.5) / frame.shape[:2]
    return replace(episode, tags={"x": str(x), "y": str(y)})
