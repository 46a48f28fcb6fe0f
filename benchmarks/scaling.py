"""Fitting and scoring with ten times the episodes, and with ten times their length."""

import resource
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import dsi
from benchmarks.measuring import Line, Usage, apart, seconds_of
from dsi.detectors.api import score_to_file

_EPISODES, _STEPS, _SIDE = 300, 100, 48


def more_and_longer(folder: Path) -> Iterator[Line]:
    sizes = (_EPISODES, _STEPS), (10 * _EPISODES, _STEPS), (_EPISODES, 10 * _STEPS)
    usual, more, longer = (apart(_usage, _written(folder, *size)) for size in sizes)
    for work, used, most in (("episodes", more, 1.5), ("length", longer, 10)):
        measured = f"{used.seconds:.0f} s against {usual.seconds:.1f} s"
        ratio = used.seconds / 10 / usual.seconds
        yield Line(f"Ten times the {work}: time a frame", measured, ratio, at_most=1.2)
        measured = f"{used.megabytes:.0f} MB against {usual.megabytes:.0f} MB"
        yield Line("… memory", measured, used.megabytes / usual.megabytes, at_most=most)


def _written(folder: Path, count: int, steps: int) -> Path:
    def episode(number: int) -> dsi.Episode:
        frames, times = np.zeros((steps, _SIDE, _SIDE), np.uint8), np.arange(steps)
        frames[times, number % _SIDE, times % _SIDE] = 255
        return dsi.Episode(frames, number % 2 == 0)

    dsi.write_episodes(folder / "episodes.h5", map(episode, range(count)))
    return folder / "episodes.h5"


def _usage(file: Path) -> Usage:
    """One epoch, since more episodes would otherwise stop after fewer."""
    small = _written(file.parent / "warm-up", 4, 4)
    dsi.fit(small, settings={"epochs": 1})
    scores = file.with_suffix(".csv")
    seconds = seconds_of(lambda: score_to_file(dsi.fit(file, settings={"epochs": 1}), file, scores))
    return Usage(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 10**6)
