"""Plainer than the planted task, with no ending, so that every method can learn them."""

from collections.abc import Iterator

import numpy as np

from dsi.episodes.record import Array, Episode

_SIDE = 24
_SHORTEST, _LONGEST = 10, 16
_DECOYS = 2
_SIGNALS = 8


def planted_episodes(
    count: int, seed: int, *, frames: bool = True, returns: bool = False, from_end: int = 0
) -> Iterator[Episode]:
    """At the step marked by the truth `cause`, a cue shows the class or the size of the return.

    Lengths, the cue's step and the decoys are all independent of the outcome. The cue
    lies anywhere, unless `from_end` fixes its place.
    """
    rng = np.random.default_rng(seed)
    for index in range(count):
        steps = int(rng.integers(_SHORTEST, _LONGEST + 1))
        cause, *decoys = rng.choice(steps, 1 + _DECOYS, replace=False)
        if from_end:
            cause = steps - from_end
        amount = rng.uniform(-1, 1) if returns else (-1.0, 1.0)[index % 2]
        signals = rng.normal(0, 0.03, (steps, _SIGNALS))
        signals[cause, :2] += 0.35 + 0.35 * amount, 0.35 - 0.35 * amount
        signals[decoys, 2:4] += 1
        yield Episode(
            _as_frames(signals) if frames else signals,
            10 * amount if returns else bool(amount > 0),
            truth={"cause": np.arange(steps) == cause},
        )


def cliff_walks(count: int, seed: int) -> Iterator[Episode]:
    """Half of them fall, between steps 5 and 20, and end a step later. The others last 40 steps."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        fails = bool(index % 2)
        signals = rng.normal(size=(rng.integers(7, 23) if fails else 40, 4))
        signals[-2:, 0] -= 8 * fails
        cause = (np.arange(len(signals)) == len(signals) - 2) & fails
        yield Episode(signals, not fails, f"e{index}", truth={"cause": cause})


def _as_frames(signals: Array) -> Array:
    """The cue is a red and green square; a decoy is two blue bars; the rest flickers."""
    video = np.zeros((len(signals), _SIDE, _SIDE, 3))
    video[:, 8:16, 8:16, :2] = signals[:, None, None, :2]
    video[:, 2:6, 2:22, 2] = signals[:, None, None, 2]
    video[:, 18:22, 2:22, 2] = signals[:, None, None, 3]
    video[:, 8:16, 2:6] = signals[:, None, None, 4:7]
    return (255 * (0.1 + 0.9 * video).clip(0, 1)).astype(np.uint8)
