"""Pictures as a video."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from dsi.episodes.pictures import has_alpha
from dsi.errors import DsiError
from dsi.importing.recording import Picture
from dsi.runtime.interrupts import stop_if_asked

_BT601 = 6  # as FFmpeg tags a stream


class Codec(NamedTuple):
    container: str
    name: str
    options: Mapping[str, str]


def encode(
    file: BinaryIO,
    pictures: Iterable[Picture],
    codec: Codec,
    rate: Fraction,
    sides: tuple[int, int],
) -> tuple[int, int]:
    """Returns the width and height. The longer of them is brought between the two `sides`."""
    stream, scaler = None, VideoReformatter()
    with av.open(file, "w", format=codec.container) as video:
        for number, picture in enumerate(pictures):
            stop_if_asked()
            frame = _upright(picture)
            if stream is None:
                added = video.add_stream(codec.name, rate, dict(codec.options))
                assert isinstance(added, av.VideoStream)
                stream = added
                stream.width, stream.height = _size(frame, *sides)
                stream.thread_count = 1
                stream.codec_context.colorspace = _BT601
                stream.codec_context.color_range = ColorRange.MPEG
            frame = scaler.reformat(
                *(frame, stream.width, stream.height, "yuv420p"),
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                interpolation="AREA",
                threads=1,
            )
            # A decoded frame still has its place and its kind in the video that it came from.
            frame.pts, frame.time_base = number, 1 / rate
            frame.pict_type = av.video.frame.PictureType.NONE
            video.mux(stream.encode(frame))
        if stream is None:
            raise DsiError("has no frames")
        video.mux(stream.encode())
        return stream.width, stream.height


def as_rgb(picture: np.ndarray) -> np.ndarray:
    """Other channels than RGB are usually a stack of grey frames, of which the last is newest."""
    picture = np.atleast_3d(picture)
    is_colour = picture.shape[2] == 3 or has_alpha(picture)
    return np.ascontiguousarray(picture[..., :3] if is_colour else picture[..., -1:].repeat(3, 2))


def as_array(picture: Picture) -> np.ndarray:
    """Upright, and in RGB."""
    if isinstance(picture, av.VideoFrame):
        picture = np.rot90(picture.to_ndarray(format="rgb24"), round(picture.rotation / 90))
    return as_rgb(picture)


def _upright(picture: Picture) -> av.VideoFrame:
    if isinstance(picture, av.VideoFrame) and not round(picture.rotation / 90) % 4:
        return picture
    return av.VideoFrame.from_ndarray(as_array(picture), "rgb24")


def _size(frame: av.VideoFrame, least: int, most: int) -> list[int]:
    """Small frames grow by a whole factor, which keeps their pixels sharp. Sides are even."""
    side = max(frame.width, frame.height)
    scale = min(-(-least // side), most / side)
    return [max(2 * round(each * scale / 2), 2) for each in (frame.width, frame.height)]
