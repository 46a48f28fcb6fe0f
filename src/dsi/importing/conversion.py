"""From a recording's parts to an episode: a row for each step, and small frames of bytes."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from dsi.episodes.pictures import (
    Levels,
    Size,
    has_alpha,
    require_finite,
    resized,
    target_shape,
)
from dsi.episodes.record import MAX_EPISODE_BYTES, MAX_STEPS, Array, Episode, as_observations
from dsi.episodes.streams import UNNAMED, as_numbers
from dsi.episodes.thinning import thinned
from dsi.errors import DsiError
from dsi.importing.alignment import Timeline, rows_at, steps_in_common
from dsi.importing.keys import keys_called
from dsi.importing.options import ImportOptions
from dsi.importing.readers.tables import SIGNALS
from dsi.importing.recording import IN_MEMORY, Moment, Part, Picture, Recording, Signals, reading
from dsi.runtime.interrupts import stop_if_asked

log = logging.getLogger(__name__)

DEFAULT_SIZE = 64
ENCODER_SIZE = 112
_STEPS_AT_DEFAULT_STRIDE = 600  # at least, and under twice as many, in the median episode
_OVERSHOOT = 0.25  # of the range, as noise or sharpening leaves it
_ROUNDING = 1e-4  # of a level


def default_stride(recordings: Sequence[Recording]) -> int:
    lengths = [each.length for each in recordings if not each.problem]
    return max(int(np.median(lengths)) // _STEPS_AT_DEFAULT_STRIDE, 1)


class Footage(NamedTuple):
    frames: Array
    """Those of the steps."""
    length: int
    times: Array | None
    """Of all `length` pictures."""
    source_shape: tuple[int, ...]


class Converted(NamedTuple):
    episode: Episode
    source_shapes: dict[str, tuple[int, ...]]
    """Of a step of each stream, before any shrinking."""
    warnings: list[str]


class Converter:
    """It may convert several of `recordings` at once, in threads."""

    def __init__(self, recordings: Sequence[Recording], options: ImportOptions) -> None:
        self.recordings, self.options = recordings, options
        self.stride = options.stride or default_stride(recordings)
        self.levels: dict[str, Levels] = {}
        """By key, for the cameras whose frames are not bytes."""
        self.keeps_extremes = False
        """Whether any signal was thinned to its extremes."""
        self.is_cancelled = False
        self._has_alpha: dict[str, bool] = {}
        self._surveying = threading.Lock()

    def converted(self, recording: Recording, stride: float) -> Converted:
        """An episode file's own frames change only where an option says so."""
        whole = recording.stored and recording.stored()
        read = recording.read([*recording.keys, *recording.shown])
        cameras = [key for key in recording.keys if not isinstance(read[key], Signals)]
        has_frames = not all(isinstance(each, Signals) for each in read.values())
        if (self.options.encoder and not cameras) or (self.options.blank and not has_frames):
            raise DsiError("holds vectors, but --blank and --encoder need frames")
        parts: dict[str, Signals | Footage] = {}
        for key, steps in read.items():
            # The first camera sets the steps. The others' rows are picked once those are known.
            own_stride = stride if [key] == cameras[:1] else 1
            with reading(key) if len(recording.parts) > 1 else nullcontext():
                parts[key] = (
                    _checked(steps)
                    if isinstance(steps, Signals)
                    else self._footage(recording, key, steps, own_stride)
                )
        lines = {key: _timeline(key, part, recording.parts[key]) for key, part in parts.items()}
        lead = lines[cameras[0] if cameras else max(recording.keys, key=lambda k: lines[k].rows)]
        if not lead.rows:
            raise DsiError("there are no observations")
        every = np.ceil(np.arange((lead.rows - 1) // stride + 1) * stride).astype(int)
        begun, warnings = steps_in_common(every, lead, [lines[key] for key in recording.keys])
        kept, arrays = every[begun], {}
        for key, part in parts.items():
            rows = rows_at(kept, lead, lines[key]).clip(0)
            if isinstance(part, Footage):
                arrays[key] = part.frames[begun if key == lead.key else rows]
            elif self.options.thinning == "extremes" and np.diff(rows).max(initial=0) > 1:
                (end,) = rows_at(np.array([lead.rows - 1]), lead, lines[key])
                arrays[key], self.keeps_extremes = thinned(part.values[: end + 1], rows), True
            else:
                arrays[key] = part.values[rows]
        timed = [each for each in (lead, *lines.values()) if each.rows == lead.rows]
        times = next((each.times[kept] for each in timed if each.times is not None), None)
        episode, shapes = _assembled(recording, parts, arrays, kept, times)
        return Converted(_with_extras(episode, whole, kept) if whole else episode, shapes, warnings)

    def _footage(
        self, recording: Recording, key: str, moments: Iterable[Moment], stride: float
    ) -> Footage:
        size = self.options.size
        if size is None and (recording.stored is None or recording.path == IN_MEMORY):
            size = ENCODER_SIZE if self.options.encoder else DEFAULT_SIZE
        wanted = takewhile(lambda _: not self.is_cancelled, moments)
        return _shrunk(wanted, size, stride, recording.length, partial(self._bytes, recording, key))

    def _bytes(self, recording: Recording, key: str, picture: Picture) -> Picture:
        stop_if_asked()
        if not isinstance(picture, np.ndarray):
            return picture
        if picture.dtype != np.uint8:
            with self._surveying:
                if key not in self.levels:
                    self.levels[key] = self._given_levels(recording, key) or self._surveyed(key)
            picture = self.levels[key].as_bytes(picture)
        if key not in self._has_alpha:
            self._has_alpha[key] = has_alpha(picture)
        return picture[..., :3] if self._has_alpha[key] and picture.shape[2:] == (4,) else picture

    def _given_levels(self, recording: Recording, key: str) -> Levels | None:
        for name, (black, white) in sorted(self.options.ranges.items(), reverse=True):
            if not name or key in keys_called(name, recording.parts):
                return Levels(black, white)
        return None

    def _surveyed(self, key: str) -> Levels:
        """It reads every episode's frames, since a scale for each would tell the episodes apart."""
        survey = Survey()
        for recording in self.recordings:
            if key in recording.parts and not recording.problem:
                # A broken episode is reported when its turn comes.
                with suppress(DsiError), reading(recording):
                    survey.add(_deep_pictures(recording, key))
        levels, is_usual = survey.levels()
        if not is_usual and np.isfinite(levels.black):
            log.warning(
                "warning: %s: its frames run from %g to %g, and are stored in 256 levels of %.3g"
                " each; --range keeps more of a narrower span%s",
                *(key, *levels, (levels.white - levels.black) / 255),
                ", and --rows episodes reads an array of (episodes, steps, features)"
                * (len(self.recordings) == 1),
            )
        return levels


def _deep_pictures(recording: Recording, key: str) -> Iterable[Array]:
    steps = recording.read([key])[key]
    for picture, _ in () if isinstance(steps, Signals) else steps:
        stop_if_asked()
        if not isinstance(picture, np.ndarray) or picture.dtype == np.uint8:
            return
        yield picture


def _checked(signals: Signals) -> Signals:
    """All rows are checked, also those that are not kept."""
    values = as_numbers("observations", signals.values)
    if len(broken := np.flatnonzero(~np.isfinite(values).all(axis=1))):
        raise DsiError(f"the observation at step {broken[0]} has a NaN or infinite value")
    return signals


def _timeline(key: str, steps: Signals | Footage, part: Part) -> Timeline:
    if isinstance(steps, Footage):
        return Timeline(key, steps.length, steps.times, part.origin)
    origin = part.origin if steps.origin is None else steps.origin
    return Timeline(key, len(steps.values), steps.times, origin)


def _assembled(
    recording: Recording,
    parts: Mapping[str, Signals | Footage],
    arrays: Mapping[str, Array],
    kept: Array,
    times: Array | None,
) -> tuple[Episode, dict[str, tuple[int, ...]]]:
    members = defaultdict(list)
    for key in recording.keys:
        members[recording.parts[key].stream or key].append(key)
    if list(members) == [SIGNALS]:
        members[UNNAMED] = members.pop(SIGNALS)
    read = list(members)
    members.update({key: [key] for key in recording.shown})
    streams, names, shapes = {}, {}, {}
    for name, keys in members.items():
        streams[name] = as_observations(np.concatenate([arrays[key] for key in keys], axis=1))
        own = [parts[key] for key in keys]
        shapes[name] = (
            own[0].source_shape if isinstance(own[0], Footage) else streams[name].shape[1:]
        )
        names[name] = [each for part in own if isinstance(part, Signals) for each in part.names]
    episode = Episode(
        streams[UNNAMED] if read == [UNNAMED] else None,  # type: ignore[arg-type]
        streams={} if read == [UNNAMED] else {name: streams[name] for name in read},
        shown={key: streams[key] for key in recording.shown},
        signal_names={name: each for name, each in names.items() if each},
        videos={k: str(path.absolute()) for k, path in recording.videos.items() if k in parts},
        source_frames=kept,
        source_times=times,
    )
    return episode, shapes


def _with_extras(episode: Episode, whole: Episode, kept: Array) -> Episode:
    """A kept step has its own action, and the rewards up to the next kept step."""
    actions, rewards = whole.actions, whole.rewards
    if actions is not None:
        actions = actions[kept[kept < len(actions)]]
    if rewards is not None and len(rewards):
        rewards = np.add.reduceat(rewards.astype(float), kept[kept < len(rewards)])
    return replace(
        episode,
        actions=actions,
        rewards=rewards,
        seed=whole.seed,
        reset_state=whole.reset_state,
        source_frames=kept if whole.source_frames is None else whole.source_frames[kept],
        pictures=None if whole.pictures is None else whole.pictures[kept],
    )


def _shrunk(
    moments: Iterable[Moment],
    size: Size | None,
    stride: float,
    declared: int,
    prepare: Callable[[Picture], Picture],
) -> Footage:
    """`declared` is how many pictures the source claims, and `prepare` makes bytes of each."""
    frames, times, scaler = list[Array](), list[float | None](), VideoReformatter()
    for count, (picture, time) in enumerate(moments):
        times.append(time)
        if count < len(frames) * stride:
            continue
        picture = prepare(picture)
        if not frames:
            stored = _shape(picture)
            # As phones mark an upright video.
            turns = round(picture.rotation / 90) if isinstance(picture, av.VideoFrame) else 0
            source = (stored[1], stored[0], stored[2]) if turns % 2 else stored
            height, width = target_shape(source, size)
            height, width = (width, height) if turns % 2 else (height, width)
            most = min(MAX_STEPS, MAX_EPISODE_BYTES // (height * width * stored[2]))
        elif _shape(picture) != stored:
            raise DsiError(f"its frames change their shape at {count}")
        if max(len(frames) + 1, declared // stride) > most:
            raise DsiError(
                f"is past the limit of {MAX_STEPS:,} steps and {MAX_EPISODE_BYTES // 2**30}"
                " GiB; raise --stride or lower --size"
            )
        frames.append(_resized(picture, height, width, scaler))
    if not frames:
        raise DsiError("there are no observations")
    known = None if None in times else np.array(times).round(6)
    upright = np.ascontiguousarray(np.rot90(np.array(frames), turns, axes=(1, 2)))
    return Footage(upright, len(times), known, source)


def _resized(picture: Picture, height: int, width: int, scaler: VideoReformatter) -> Array:
    if isinstance(picture, av.VideoFrame):
        small = scaler.reformat(picture, width, height, "rgb24", interpolation="AREA", threads=1)
        return small.to_ndarray().copy()
    return resized(picture, height, width)


def _shape(picture: Picture) -> tuple[int, ...]:
    if not isinstance(picture, av.VideoFrame):
        return np.atleast_3d(picture).shape
    return picture.height, picture.width, 3


class Survey:
    """The values that a camera's frames take."""

    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf
        self.is_colour = self.is_integer_type = False
        self._exact = {1.0, 255.0}
        """The whites under which every value so far is one of 256 levels."""

    def add(self, pictures: Iterable[Array]) -> None:
        for picture in pictures:
            require_finite(picture)
            values = picture.astype(float)
            self.low, self.high = min(self.low, values.min()), max(self.high, values.max())
            self.is_colour = picture.shape[2:] in ((3,), (4,))
            self.is_integer_type = picture.dtype.kind in "iu"
            # Half precision holds k / 255 only roughly.
            rounding = 1000 * _ROUNDING if picture.dtype == np.float16 else _ROUNDING
            for white in list(self._exact):
                levels = values * (255 / white)
                if np.abs(levels - np.rint(levels)).max() > rounding:
                    self._exact.remove(white)

    def levels(self) -> tuple[Levels, bool]:
        """And whether they are the usual ones of a picture, so that there is nothing to report."""
        low, high = float(self.low), float(self.high)
        for white in (255.0,) if self.is_integer_type else (1.0, 255.0):
            if white in self._exact and low >= 0 and high <= white:
                return Levels(0, white), True
            margin = white * _OVERSHOOT
            if self.is_colour and low >= -margin and white / 16 < high <= white + margin:
                return Levels(0, white), True
        return Levels(low, high if high > low else low + 1), False
