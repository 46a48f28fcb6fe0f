"""From a recording's steps to an episode: stride, frame size and blanked regions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from dsi.episodes.record import MAX_EPISODE_BYTES, MAX_STEPS, Array, Episode, as_observations
from dsi.errors import DsiError
from dsi.importing.options import ImportOptions
from dsi.importing.recording import Moment, Picture, Recording, Signals

DEFAULT_SIZE = 64
ENCODER_SIZE = 112
_STEPS_AT_DEFAULT_STRIDE = 600  # at least, and under twice as many, in the median episode


def default_stride(recordings: Sequence[Recording]) -> int:
    return max(int(np.median([each.length for each in recordings])) // _STEPS_AT_DEFAULT_STRIDE, 1)


class Converter:
    """An episode file's own steps change only where an option says so."""

    def __init__(self, options: ImportOptions, stride: int) -> None:
        self.options, self.stride = options, stride
        self.signal_names: list[str] = []
        self.source_shape: tuple[int, ...] = ()
        """Of the steps last converted."""
        self._scaler = VideoReformatter()

    def episode(self, steps: Episode | Signals | Iterable[Moment]) -> Episode:
        if isinstance(steps, Episode):
            return self._from_stored(steps)
        if not isinstance(steps, Signals):
            size = self.options.size or (ENCODER_SIZE if self.options.encoder else DEFAULT_SIZE)
            return self._from_pictures(islice(steps, 0, None, self.stride), size)
        self._refuse_options_for_frames()
        self.signal_names, self.source_shape = steps.names, steps.values.shape[1:]
        vectors = as_observations(steps.values)  # all are checked, also those that are not kept
        kept = np.arange(0, len(vectors), self.stride)
        times = None if steps.times is None else steps.times[kept]
        return Episode(vectors[kept], source_frames=kept, source_times=times)

    def _from_stored(self, whole: Episode) -> Episode:
        kept = slice(None, None, self.stride)
        observations = whole.observations[kept]
        self.source_shape = observations.shape[1:]
        if observations.ndim == 2:
            self._refuse_options_for_frames()
        elif self.options.size or self.options.blank:
            size = self.options.size or observations.shape[1:3]
            observations = self._from_pictures(map(Moment, observations), size).observations
        frames = np.arange(len(whole)) if whole.source_frames is None else whole.source_frames
        return Episode(
            observations,
            source_frames=frames[kept],
            source_times=None if whole.source_times is None else whole.source_times[kept],
            pictures=None if whole.pictures is None else whole.pictures[kept],
        )

    def _refuse_options_for_frames(self) -> None:
        if self.options.blank or self.options.encoder:
            raise DsiError("holds vectors, but --blank and --encoder need frames")

    def _from_pictures(self, moments: Iterator[Moment], size: int | tuple[int, int]) -> Episode:
        frames, times = list[Array](), []
        for picture, time in moments:
            shape = _shape(picture)
            if frames and shape != self.source_shape:
                raise DsiError(f"its frames change their shape at {len(frames) * self.stride}")
            self.source_shape = shape
            frames.append(self._resized(picture, *_target(shape, size)))
            times.append(time)
            if len(frames) > MAX_STEPS or len(frames) * frames[0].nbytes > MAX_EPISODE_BYTES:
                raise DsiError(
                    f"is past the limit of {MAX_STEPS:,} steps and {MAX_EPISODE_BYTES // 2**30}"
                    " GiB; raise --stride or lower --size"
                )
        episode = Episode(np.array(frames), source_frames=np.arange(len(frames)) * self.stride)
        self._blank(episode.observations)
        return episode if None in times else replace(episode, source_times=np.array(times).round(6))

    def _resized(self, picture: Picture, height: int, width: int) -> Array:
        if isinstance(picture, av.VideoFrame):
            turns = round(picture.rotation / 90)  # as phones mark an upright video
            if turns % 2:
                height, width = width, height
            small = self._scaler.reformat(picture, width, height, "rgb24", interpolation="AREA")
            return np.rot90(small.to_ndarray(), turns).copy()
        if picture.shape[:2] == (height, width):
            return picture
        planes = np.moveaxis(np.atleast_3d(picture), -1, 0)
        images = [
            Image.fromarray(each).resize((width, height), Image.Resampling.BOX) for each in planes
        ]
        return np.stack([np.asarray(each) for each in images], axis=-1)

    def _blank(self, frames: Array) -> None:
        source, target = np.array(self.source_shape[:2]), np.array(frames.shape[1:3])
        margin = int(any(source != target))  # resizing smears a region into its neighbours
        for left, top, width, height in self.options.blank:
            if top >= source[0] or left >= source[1]:
                raise DsiError(
                    f"the blank region at {left},{top} lies outside its frames, which are"
                    f" {source[1]} wide and {source[0]} high"
                )
            start = (np.array([top, left]) * target // source - margin).clip(0)
            stop = -(-np.array([top + height, left + width]) * target // source) + margin
            frames[:, start[0] : stop[0], start[1] : stop[1]] = 0


def _shape(picture: Picture) -> tuple[int, ...]:
    if not isinstance(picture, av.VideoFrame):
        return np.atleast_3d(picture).shape
    on_its_side = round(picture.rotation / 90) % 2
    return (picture.width, picture.height, 3) if on_its_side else (picture.height, picture.width, 3)


def _target(shape: tuple[int, ...], size: int | tuple[int, int]) -> tuple[int, int]:
    if isinstance(size, tuple):
        return size
    scale = min(size / math.sqrt(shape[0] * shape[1]), 1)
    return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)
