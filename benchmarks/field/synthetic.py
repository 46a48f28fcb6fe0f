"""Two made-up tasks that defeat a detector which reads absolute values in fixed places."""

from collections.abc import Iterator

import numpy as np

from dsi import Episode

_SIDE, _SQUARE, _ENDING = 32, 4, 3
_WHITE, _RED, _GREEN, _BLUE = (255, 255, 255), (255, 0, 0), (0, 255, 0), (0, 0, 255)


def moving_square(count: int, seed: int) -> Iterator[Episode]:
    """A white square wanders over noise, and is green (success) or blue for one frame.

    It also flashes red three times, and the last three frames show the outcome.
    """
    rng = np.random.default_rng([5, seed])
    for number in range(count):
        steps, won = int(rng.integers(40, 81)), bool(rng.random() < 0.5)
        frames = rng.integers(0, 80, (steps, _SIDE, _SIDE, 3), np.uint8)
        cause, *decoys = rng.choice(np.arange(2, steps - _ENDING - 2), 4, replace=False)
        colours = {cause: _GREEN if won else _BLUE} | dict.fromkeys(decoys, _RED)
        place = rng.integers(_SIDE - _SQUARE + 1, size=2)
        for step, frame in enumerate(frames):
            top, left = place = (place + rng.integers(-2, 3, 2)).clip(0, _SIDE - _SQUARE)
            frame[top : top + _SQUARE, left : left + _SQUARE] = colours.get(step, _WHITE)
        frames[-_ENDING:, -3:] = 255 * won
        yield Episode(frames, won, f"run_{number}", truth={"cause": np.arange(steps) == cause})


def sensors(count: int, seed: int) -> Iterator[Episode]:
    """Eight noisy signals, each run at its own levels. In every third, one drops for good."""
    rng = np.random.default_rng([6, seed])
    for number in range(count):
        signals = rng.normal(size=(40, 8)) + rng.normal(0, 80, 8)
        cause, failed = np.zeros(40, bool), number % 3 == 0
        if failed:
            step = rng.integers(10, 31)
            signals[step:, 2] -= 5
            cause[step] = True
        yield Episode(signals, not failed, f"run_{number}", truth={"cause": cause})
