"""`dsi explain` on videos of a rover that may drop its parcel."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.measuring import Line, Usage, usage_of

_VIDEOS, _FRAMES, _SIDE = 100, 150, 64
_MOST_DISTINCT = 500


def duration(folder: Path) -> Iterator[Line]:
    used = _explain(folder, 5 * _VIDEOS, _SIDE)
    measured = f"{5 * _VIDEOS} videos of {_FRAMES} frames, {_SIDE} × {_SIDE}"
    yield Line("`dsi explain`", measured, used.seconds / 60, "min", at_most=10)


def memory(folder: Path) -> Iterator[Line]:
    """One epoch keeps it short. Held at once, the frames would take 1.8 GB."""
    usual, more = (
        _explain(folder / str(count), count, _SIDE, "--set", "epochs=1").megabytes
        for count in (_VIDEOS, 10 * _VIDEOS)
    )
    measured = f"{more:.0f} MB against {usual:.0f} MB for {_VIDEOS}"
    yield Line("`dsi explain`, ten times the videos: memory", measured, more / usual, at_most=1.25)


def _explain(folder: Path, count: int, side: int, *options: object) -> Usage:
    record(folder / "videos", count, side)
    options += "--outcome-column", "folder", "-o", folder / "explained"
    return usage_of("dsi", "explain", folder / "videos", *options)


def record(folder: Path, count: int, side: int) -> None:
    """Past `_MOST_DISTINCT`, videos are copies."""
    rng, files = np.random.default_rng(0), []
    for number in range(count):
        drop = int(rng.integers(15, _FRAMES - 30)) if number % 2 else _FRAMES
        files.append(folder / ("failure" if number % 2 else "success") / f"run-{number}.mp4")
        files[-1].parent.mkdir(parents=True, exist_ok=True)
        if number >= _MOST_DISTINCT:
            files[-1].hardlink_to(files[number % _MOST_DISTINCT])
            continue
        with av.open(files[-1], "w") as video:
            stream = video.add_stream("h264", 30, {"preset": "ultrafast"}, width=side, height=side)
            for frame in _frames(drop, rng):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
            video.mux(stream.encode())


def _frames(drop: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    lane = rng.integers(24, 44)
    for step in range(_FRAMES):
        frame, x = np.full((_SIDE, _SIDE, 3), 60, np.uint8), step * (_SIDE - 12) // _FRAMES
        frame[:12] = rng.integers(256, size=3) if rng.random() < 0.1 else 60
        frame[lane + 8 : lane + 16, x : x + 12] = 90, 140, 255
        if step < drop:
            frame[lane : lane + 8, x + 2 : x + 10] = 255, 220, 0
        yield frame
