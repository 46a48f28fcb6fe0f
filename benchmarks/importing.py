"""Importing videos, against FFmpeg's decoding of them, and tables, against their size."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from PIL import Image

import dsi
from benchmarks.measuring import Line, apart, in_rounds, seconds_of, usage_of

_VIDEOS, _FRAMES, _WIDTH, _HEIGHT = 8, 300, 640, 480
_BITS_A_SECOND = 2_000_000
_NOISE = 16
_ROWS, _COLUMNS = 132_500, 20  # 24 MiB


def videos(folder: Path) -> Iterator[Line]:
    """A clean, steady picture decodes several times faster, so the rest weighs more."""
    for kind, noise, target in (("camera footage", _NOISE, 80), ("a clean rendering", 1, None)):
        _record(folder / kind, noise)
        decoding, importing, spread = in_rounds(_seconds, folder / kind)
        rates = [f"{_VIDEOS * _FRAMES / seconds:.0f}" for seconds in (importing, decoding)]
        yield Line(
            f"Importing {_WIDTH} × {_HEIGHT} H.264, {kind}",
            "{} frames a second, FFmpeg's decoding alone {}; {}".format(*rates, spread),
            100 * decoding / importing,
            "%",
            at_least=target,
        )


def tables(folder: Path) -> Iterator[Line]:
    """The peak memory of `dsi import`, less what it takes for a table of a few rows."""
    peaks = []
    for rows in (10, _ROWS):
        apart(_write_table, file := folder / f"{rows}.csv", rows)
        peaks.append(usage_of("dsi", "import", file, "-o", file.with_suffix(".h5")).megabytes)
    size = file.stat().st_size
    yield Line(
        f"Importing a CSV of {size / 2**20:.0f} MiB",
        f"a peak of {peaks[1]:.0f} MB, and {peaks[0]:.0f} MB for ten rows",
        (peaks[1] - peaks[0]) * 10**6 / size,
        at_most=5,
    )


def _write_table(file: Path, rows: int) -> None:
    values = np.random.default_rng(0).normal(size=(rows, _COLUMNS))
    header = ",".join(f"joint{place}" for place in range(_COLUMNS))
    np.savetxt(file, values, "%.6f", ",", header=header, comments="")


def _seconds(folder: Path) -> tuple[float, float]:
    """FFmpeg gets the better of its own threads and a file on each core."""
    files, cores = sorted(folder.iterdir()), len(os.sched_getaffinity(0))
    output, import_episodes = folder.with_suffix(".h5"), dsi.import_episodes
    threaded = seconds_of(lambda: [_decode(file, cores) for file in files])
    with ThreadPoolExecutor(cores) as pool:
        side_by_side = seconds_of(lambda: list(pool.map(_decode, files)))
    return min(threaded, side_by_side), seconds_of(lambda: import_episodes(folder, output))


def _decode(file: Path, threads: int = 1) -> int:
    with av.open(file) as video:
        stream = video.streams.video[0]
        stream.thread_type, stream.thread_count = "AUTO", threads
        return sum(1 for _ in video.decode(stream))


def _record(folder: Path, noise: int) -> None:
    """A pan over a blotchy scene, with sensor noise. All videos but the first are copies."""
    rng = np.random.default_rng(0)
    blotches = Image.fromarray(rng.integers(256 - _NOISE, size=(60, 90, 3), dtype=np.uint8))
    scene = np.asarray(blotches.resize((_WIDTH + _FRAMES, _HEIGHT), Image.Resampling.BILINEAR))
    folder.mkdir()
    with av.open(folder / "0.mp4", "w") as video:
        stream = video.add_stream("h264", 30, {"preset": "veryfast"}, width=_WIDTH, height=_HEIGHT)
        stream.bit_rate = _BITS_A_SECOND if noise > 1 else 0
        for step in range(_FRAMES):
            grain = rng.integers(noise, size=(_HEIGHT, _WIDTH, 1), dtype=np.uint8)
            frame = scene[:, step : step + _WIDTH] + grain
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        video.mux(stream.encode())
    for number in range(1, _VIDEOS):
        (folder / f"{number}.mp4").hardlink_to(folder / "0.mp4")
