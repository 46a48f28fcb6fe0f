"""Clips, stills and signals, small enough to embed."""

import base64
import io
import math
from typing import Any

import av
import numpy as np
from PIL import Image

from dsi.episodes.record import Array

CLIP_FPS = 10
"""One frame is one step. The page sets the speed."""
SIGNALS_SHOWN = 8

_DOUBLED_UP_TO = 64  # video keeps colour at half the resolution
_LARGEST_SIDE = 256
_QUALITY = "36"
_SIGNAL_POINTS = 1000


def clip(frames: Array) -> str:
    """As base64 WebM, which browsers play without licensed codecs."""
    rows, columns = frames.shape[1:3]
    scale = 2 if rows * columns <= _DOUBLED_UP_TO**2 else min(_LARGEST_SIDE / max(rows, columns), 1)
    encoded = io.BytesIO()
    with av.open(encoded, "w", format="webm") as video:
        options = {"deadline": "realtime", "cpu-used": "8", "crf": _QUALITY, "b": "0", "g": "300"}
        stream = video.add_stream("libvpx-vp9", CLIP_FPS, options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = (2 * math.ceil(side * scale / 2) for side in (rows, columns))
        stream.thread_count = 1
        for frame in frames:
            pixels = _rgb(frame).repeat(2, 0).repeat(2, 1) if scale == 2 else _rgb(frame)
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        video.mux(stream.encode())
    return base64.b64encode(encoded.getvalue()).decode()


def still(frame: Array) -> str:
    """As a data URI."""
    image, encoded = Image.fromarray(_rgb(frame)), io.BytesIO()
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(encoded, "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()


def signals(vectors: Array, top: int, names: list[str], scale: Array) -> list[dict[str, Any]]:
    """The signals that move most at the top step, in units of `scale`. A level runs to 99."""
    moved = np.ptp(vectors[max(top - 2, 0) : top + 2], axis=0) * scale
    points = np.linspace(0, len(vectors) - 1, min(len(vectors), _SIGNAL_POINTS)).round().astype(int)
    shown = []
    for column in np.argsort(-moved, kind="stable")[:SIGNALS_SHOWN]:
        low, high = float(vectors[:, column].min()), float(vectors[:, column].max())
        levels = 99 * (vectors[points, column].astype(float) - low) / (high - low or 1)
        name = names[column] if names else f"signal {column}"
        label = f"{name} ({low:.3g} to {high:.3g})"
        shown.append({"label": label, "levels": levels.round().astype(int).tolist()})
    return shown


def _rgb(frame: Array) -> Array:
    """Other channels than RGB are usually a stack of grey frames, of which the last is newest."""
    return np.ascontiguousarray(frame if frame.shape[2] == 3 else frame[..., -1:].repeat(3, 2))
