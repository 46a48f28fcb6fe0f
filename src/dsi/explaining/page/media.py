"""Clips, stills and numbers, small enough to embed."""

import base64
import io
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

import av
import numpy as np
from PIL import Image

from dsi.episodes.record import Array
from dsi.explaining.encoding import Codec, encode
from dsi.explaining.footage import Origin, Take, stride_of
from dsi.importing.recording import Picture

CLIP_FPS = 25
"""Only a way to count frames. The page sets the speed."""

_SMALLEST_SIDE = 80  # video keeps colour at half the resolution
_STILL_SIDE = 320
_MOST_FRAMES = 3000
# Browsers play WebM without licensed codecs, and VP8 is twice as quick to write as VP9.
_OPTIONS = {"deadline": "realtime", "cpu-used": "-8", "qmin": "16", "qmax": "40", "g": "100"}
_BITS_A_SECOND = 2  # for each pixel of a square frame


def clip(take: Take, origin: Origin, side: int) -> dict[str, Any]:
    """The video as base64, its size, each step's frame in it, and any times that the steps lack."""
    times: list[float | None] = []
    skip = 1 if take.frames is not None else _frames_skipped(origin)

    def pictures() -> Iterator[Picture]:
        for picture, time in take.read():
            if not len(times) % skip:
                yield picture
            times.append(time)

    file = io.BytesIO()
    codec = Codec("webm", "libvpx", _OPTIONS | {"b": str(_BITS_A_SECOND * side**2)})
    size = encode(file, pictures(), codec, Fraction(CLIP_FPS), (_SMALLEST_SIDE, side))
    rows = take.rows(origin, times)
    made = {"video": _base64(file.getvalue()), "size": size, "frames": numbers(rows // skip)}
    if "time" not in origin and None not in times:
        made["time"] = numbers(np.array(times)[rows] - times[0])
    return made


def still(clip: dict[str, Any], step: int) -> str:
    """Of a `clip`, as a data URI."""
    number = int(np.frombuffer(base64.b64decode(clip["frames"]), "<f4")[step])
    with av.open(io.BytesIO(base64.b64decode(clip["video"])), "r") as video:
        frame = next(islice(video.decode(video=0), number, None))
    image = Image.fromarray(frame.to_ndarray(format="rgb24"))
    image.thumbnail((_STILL_SIDE, _STILL_SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return f"data:image/jpeg;base64,{_base64(file.getvalue())}"


def numbers(values: Array) -> str:
    """As base64 of 32-bit floats, which is far quicker to write and to read than digits."""
    return _base64(values.astype("<f4").tobytes())


def levels(signal: Array) -> tuple[float, float, str]:
    """Its lowest and highest value, and base64 of 16 bits for each value between them."""
    low, high = float(signal.min()), float(signal.max())
    shares = (signal.astype(float) - low) / (high - low or 1)
    return low, high, _base64((shares * 65535).round().astype("<u2").tobytes())


def _frames_skipped(origin: Origin) -> int:
    """A long clip keeps fewer of the frames between its steps, but every step's own."""
    stride, least = stride_of(origin), int(origin["frame"][-1]) // _MOST_FRAMES + 1
    return next((each for each in range(least, stride) if not stride % each), stride)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
