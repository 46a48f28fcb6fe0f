"""Video files, one for each episode."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from dsi.errors import DsiError
from dsi.importing.recording import Moment, Recording

SUFFIXES = (".mp4", ".webm", ".avi", ".gif", ".mov", ".mkv", ".m4v")

# FFmpeg goes by content, and a playlist under a video's name would make it open other things.
_ONLY_PLAIN_VIDEOS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,gif"}
_FRAMES_MISSED_BY_ROUNDING = 2


def video_recording(path: Path) -> Recording:
    length = 0
    with suppress(av.FFmpegError, DsiError), _open(path) as video:  # reading will report it
        stream = video.streams.video[0]
        length = stream.frames or round(_declared_seconds(video) * (stream.guessed_rate or 0))
    return Recording(path.stem, path, length, partial(whole_video, path))


def whole_video(path: Path) -> Iterator[Moment]:
    with _open(path) as video:
        stream = video.streams.video[0]
        period = 1 / float(stream.guessed_rate or 1)
        start, end = None, 0.0
        for frame in video.decode(stream):
            if frame.is_corrupt:
                raise DsiError(f"the video is damaged at {end:.1f} s")
            time = end if frame.pts is None else frame.time
            start = time if start is None else start
            end = time + (float(frame.duration * (stream.time_base or 0)) or period)
            yield Moment(frame, time - start)
        # A file that was cut short ends without an error.
        if (declared := _declared_seconds(video)) - end > _FRAMES_MISSED_BY_ROUNDING * period:
            raise DsiError(f"the video breaks off after {end:.1f} of its {declared:.1f} s")


def part_of_video(path: Path, start: float, count: int, fps: float) -> Iterator[Moment]:
    """`count` frames from the one nearest to `start` seconds. Their times are the video's."""
    with _open(path) as video:
        stream, left = video.streams.video[0], count
        video.seek(int(start * av.time_base))
        for frame in video.decode(stream):
            if left and frame.time > start - 0.5 / fps:
                yield Moment(frame, frame.time)
                left -= 1
            if not left:
                return
    raise DsiError(f"{path.name} has only {count - left} of the episode's {count} frames")


def _open(path: Path) -> InputContainer:
    if not path.is_file() or not path.stat().st_size:
        raise DsiError(f"the video {'is empty' if path.is_file() else f'{path} is missing'}")
    try:
        video = av.open(f"file:{path}", options=_ONLY_PLAIN_VIDEOS, metadata_errors="ignore")
    except av.FFmpegError:
        raise DsiError("not a video, or a truncated one") from None
    if not video.streams.video:
        video.close()
        raise DsiError("holds no video")
    return video


def _declared_seconds(video: InputContainer) -> float:
    stream = video.streams.video[0]
    if video.format.name == "avi":  # FFmpeg scales its duration to the bytes that are left
        return float(stream.frames * (stream.time_base or 0))
    if stream.duration:
        return float(stream.duration * (stream.time_base or 0))
    # The file's duration may be that of its sound.
    return (video.duration or 0) / av.time_base if len(video.streams) == 1 else 0.0
