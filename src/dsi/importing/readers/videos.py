"""Video files."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer

from dsi.episodes.streams import UNNAMED
from dsi.errors import DsiError
from dsi.importing.recording import Format, Moment, Part, Picture, Recording, by_key, has_suffix

SUFFIXES = (".mp4", ".webm", ".avi", ".gif", ".mov", ".mkv", ".m4v")

# FFmpeg goes by content, and a playlist under a video's name would make it open other things.
_ONLY_PLAIN_VIDEOS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,gif"}
_NO_DECODING = ("skip_frame", "all")  # opening a video otherwise decodes its first frames
_FRAMES_MISSED_BY_ROUNDING = 2
_SECONDS_OF_SOUND_PADDING = 0.1


FORMAT = Format(has_suffix(*SUFFIXES), lambda path, *_: [_recording(path)])


def _recording(path: Path) -> Recording:
    parts, read = {UNNAMED: Part(is_camera=True)}, by_key(lambda key: whole_video(path))
    recording = Recording(path.stem, path, 0, parts, read, (UNNAMED,), videos={UNNAMED: path})
    # Reading will report what is wrong.
    with suppress(av.FFmpegError, DsiError), _open(path, _NO_DECODING) as video:
        stream = video.streams.video[0]
        if video.format.name != "gif":
            length = stream.frames or round(_declared_seconds(video) * (stream.guessed_rate or 0))
            return replace(recording, length=length)
        repeats = _repeats(video)
        guess = "frames that last longer than its shortest are repeated, as equal ones are merged"
        return replace(
            recording,
            length=sum(repeats),
            read=by_key(lambda key: _unmerged(path, repeats)),
            warning=guess if sum(repeats) > len(repeats) else None,
        )
    return recording


def _repeats(gif: InputContainer) -> list[int]:
    """How many steps each frame stands for. Delays are in hundredths, so 3, 3, 4 is one rate."""
    delays = [packet.duration or 1 for packet in gif.demux(video=0) if packet.size]
    single = [delay for delay in delays if delay < 1.5 * min(delays)] if delays else [1]
    return [round(delay * len(single) / sum(single)) for delay in delays]


def _unmerged(gif: Path, repeats: list[int]) -> Iterator[Moment]:
    for (frame, time), count in zip(whole_video(gif), repeats, strict=True):
        assert isinstance(frame, av.VideoFrame)
        period = float(frame.duration * (frame.time_base or 0)) / count
        yield from (Moment(frame, (time or 0) + repeat * period) for repeat in range(count))


def whole_video(path: Path) -> Iterator[Moment]:
    with _open(path) as video:
        stream = video.streams.video[0]
        period, tick = 1 / float(stream.guessed_rate or 1), float(stream.time_base or 0)
        # AVI stores only the order of decoding, from which FFmpeg guesses the times wrongly.
        decoding_times = deque[float]() if video.format.name == "avi" else None
        start, end, end_of_sound = None, 0.0, 0.0
        for packet in video.demux(stream, *video.streams.audio):
            if packet.stream.index != stream.index:
                ticks = (packet.pts or 0) + (packet.duration or 0)
                end_of_sound = max(end_of_sound, float(ticks * (packet.time_base or 0)))
                continue
            if decoding_times is not None and packet.size and packet.dts is not None:
                decoding_times.append(packet.dts * tick)
            for frame in stream.decode(packet):
                if frame.is_corrupt:
                    raise DsiError(f"the video is damaged at {end:.1f} s")
                time = end if frame.pts is None else frame.pts * tick
                time = decoding_times.popleft() if decoding_times else time
                start = time if start is None else start
                end = time + (frame.duration * tick or period)
                yield Moment(_picture(frame), time - start)
        # A file that was cut short ends without an error.
        declared, slack = _declared_seconds(video), _FRAMES_MISSED_BY_ROUNDING * period
        if not stream.duration and end_of_sound:  # the file's duration may be that of its sound
            end, slack = max(end, end_of_sound), max(slack, _SECONDS_OF_SOUND_PADDING)
        if declared - end > slack:
            raise DsiError(f"the video breaks off after {end:.1f} of its {declared:.1f} s")


def part_of_video(path: Path, start: float, count: int, fps: float) -> Iterator[Moment]:
    """`count` frames at this rate, from `start` seconds on."""
    return frames_at(path, [start + step / fps for step in range(count)])


def frames_at(path: Path, times: Sequence[float]) -> Iterator[Moment]:
    """The frame nearest to each of `times`, which rise. They are the video's own seconds."""
    with _open(path) as video:
        stream, found = video.streams.video[0], 0
        half_a_frame = 0.5 / float(stream.guessed_rate or 1)
        video.seek(int(times[0] * av.time_base))
        for frame in video.decode(stream):
            while frame.time > times[found] - half_a_frame - 1e-4:
                if frame.is_corrupt:
                    raise DsiError(f"{path.name} is damaged at {frame.time:.1f} s")
                yield Moment(_picture(frame), times[found])
                if (found := found + 1) == len(times):
                    return
    raise DsiError(f"{path.name} has only {found} of the episode's {len(times)} frames")


def _picture(frame: av.VideoFrame) -> Picture:
    """Grey of more than 8 bits is depth, whose levels a conversion to RGB would drop."""
    name = frame.format.name
    if not name.startswith("gray") or name == "gray":
        return frame
    return frame.to_ndarray(format="grayf32le" if name.startswith("grayf") else "gray16le")


def _open(path: Path, *options: tuple[str, str]) -> InputContainer:
    if not path.is_file() or not path.stat().st_size:
        raise DsiError(f"the video {'is empty' if path.is_file() else f'{path} is missing'}")
    try:
        chosen = _ONLY_PLAIN_VIDEOS | dict(options)
        video = av.open(f"file:{path}", options=chosen, metadata_errors="ignore")
    except av.FFmpegError:
        raise DsiError("not a video, or a truncated one") from None
    if not video.streams.video:
        video.close()
        raise DsiError("holds no video")
    if (decoder := video.streams.video[0].codec_context) is None:
        video.close()
        raise DsiError("its codec is not one that FFmpeg decodes")
    decoder.thread_type = "NONE"  # the cores each take a video instead
    return video


def _declared_seconds(video: InputContainer) -> float:
    stream = video.streams.video[0]
    if video.format.name == "avi":  # FFmpeg scales its duration to the bytes that are left
        return float(stream.frames * (stream.time_base or 0))
    if stream.duration:
        return float(stream.duration * (stream.time_base or 0))
    is_all_read = len(video.streams) == 1 + len(video.streams.audio)
    return (video.duration or 0) / av.time_base if is_all_read else 0.0
