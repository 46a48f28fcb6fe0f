"""One episode, as every producer and consumer sees it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsi.episodes.streams import MAX_EPISODE_BYTES as MAX_EPISODE_BYTES
from dsi.episodes.streams import MAX_STEPS as MAX_STEPS
from dsi.episodes.streams import UNNAMED, as_numbers, observations_of, require_within_limits
from dsi.episodes.streams import Array as Array
from dsi.episodes.streams import as_observations as as_observations
from dsi.errors import DsiError

OPTIONAL_PER_STEP = ("source_frames", "source_times", "pictures")

Outcome = str | float

# Python keeps the bytes of a file's name that are not UTF-8 as surrogates, which no file can hold.
_STORABLE = {0xDC00 + byte: byte for byte in range(128, 256)} | {0: 0xFFFD}


class _Checked(dict[str, Any]):
    """Marks what `dataclasses.replace` carries over, which gives way to new observations."""


@dataclass(frozen=True, eq=False)
class Episode:
    """One checked, immutable episode. Observation t comes before action t.

    Args:
        observations: uint8 frames (steps, height, width[, channels]), or vectors (steps, features).
        outcome: A class name or a return. True and False become "success" and "failure".
        name: Unique within a file.
        actions: One for each step; the last observation may have none. So too `rewards`.
        streams: Frames or vectors by name, in place of `observations`.
        truth: Ground truth by name, one number a step. Detectors never see it.
        tags: Facts to group episodes by, such as the day. docs/formats.md has the other fields.

    Raises:
        DsiError: If a value is not finite, or the lengths disagree.

    Example:
        >>> episode = dsi.Episode(np.zeros((30, 4)), outcome=True, name="run-1")
        >>> len(episode), episode.outcome
        (30, 'success')
    """

    observations: Array = None  # type: ignore[assignment]
    """uint8 frames (steps, height, width[, channels]) or float vectors (steps, features).

    With `streams` it may be left out: it is their first camera, or else all their vectors joined.
    """
    outcome: Outcome | None = None
    """A class name or a return. True and False become "success" and "failure"."""
    name: str | None = None
    actions: Array | None = None
    rewards: Array | None = None
    seed: int | None = None
    truth: Mapping[str, Array] = field(default_factory=dict)
    """Ground truth by name, one number a step. For evaluation only."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Facts to group episodes by, such as the day or the scene."""
    source_frames: Array | None = None
    """The frame of the recording that each step came from."""
    source_times: Array | None = None
    """The same in seconds."""
    pictures: Array | None = None
    """Frames for people to look at, where the observations are features of them."""
    streams: Mapping[str, Array] = field(default_factory=dict)
    """All that the detector reads, by name and in order. Each is frames or vectors."""
    shown: Mapping[str, Array] = field(default_factory=dict)
    """Streams for the page only."""
    videos: Mapping[str, str] = field(default_factory=dict)
    """By stream, the path of the video that it came from."""
    signal_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By stream of vectors, a name for each signal. Unnamed observations are "observations"."""
    reset_state: str | None = None
    """From the recorder: what a replay needs beside the seed and the actions, as JSON."""

    def __post_init__(self) -> None:
        try:
            for name, value in self._checked_fields().items():
                object.__setattr__(self, name, value)
        except DsiError as error:
            subject = "episode" if self.name is None else f"episode {self.name!r}"
            raise DsiError(f"{subject}: {error}") from None

    def __len__(self) -> int:
        return len(self.observations)

    def _checked_fields(self) -> dict[str, Any]:
        checked = self._checked_streams()
        steps = len(checked["observations"])
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise DsiError(f"the seed must lie between 0 and 2**63 - 1, not {self.seed}")
        checked |= {
            "outcome": as_outcome(self.outcome),
            "name": None if self.name is None else as_text(self.name),
            "truth": {key: _per_step(key, self.truth[key], {steps}) for key in self.truth},
            "tags": {as_text(key): as_text(value) for key, value in self.tags.items()},
            "videos": {as_text(key): str(path) for key, path in self.videos.items()},
        }
        for name in ("actions", "rewards"):
            if getattr(self, name) is not None:
                checked[name] = _per_step(name, getattr(self, name), {steps - 1, steps})
        for name in OPTIONAL_PER_STEP:
            if getattr(self, name) is not None:
                checked[name] = _per_step(name, getattr(self, name), {steps})
        return checked

    def _checked_streams(self) -> dict[str, Any]:
        streams, shown = _as_streams(self.streams), _as_streams(self.shown)
        _require_one_length(streams)
        if self.observations is not None:
            observations = as_observations(self.observations)
            if streams and not _agree(observations, observations_of(streams)):
                if not isinstance(self.streams, _Checked):
                    raise DsiError("its observations differ from its streams; give only one")
                streams = {}  # the observations were replaced
        elif not streams:
            raise DsiError("there are no observations")
        if streams:
            observations = observations_of(streams)
        read = streams or {UNNAMED: observations}
        if both := shown.keys() & read.keys():
            raise DsiError(f"the stream {min(both)!r} is both read and only shown")
        _require_one_length(read | shown)
        return {
            "observations": observations,
            "streams": _Checked(streams),
            "shown": shown,
            "signal_names": _names_of(read | shown, self.signal_names),
        }


def as_text(value: object) -> str:
    """Text that any file can hold. Bytes of a file's name that are not UTF-8 count as Latin-1."""
    return str(value).translate(_STORABLE)


def _as_streams(given: Mapping[str, Array]) -> dict[str, Array]:
    streams = {}
    for name, values in given.items():
        try:
            streams[as_text(name)] = as_observations(values)
        except DsiError as error:
            raise DsiError(f"stream {name!r}: {error}") from None
    return streams


def _agree(given: Array, derived: Array) -> bool:
    return given is derived or np.array_equal(given, derived.astype(given.dtype, copy=False))


def _require_one_length(streams: Mapping[str, Array]) -> None:
    lengths = {name: len(values) for name, values in streams.items()}
    if len(set(lengths.values())) > 1:
        raise DsiError(f"its streams differ in their numbers of steps: {lengths}")
    size = sum(values.nbytes for values in streams.values())
    require_within_limits(max(lengths.values(), default=0), size)


def _names_of(streams: Mapping[str, Array], given: Mapping[str, Sequence[str]]) -> _Checked:
    names = _Checked()
    for key, signals in given.items():
        if (key := as_text(key)) in streams and streams[key].shape[1:] == (len(signals),):
            names[key] = list(map(as_text, signals))
        elif signals and not isinstance(given, _Checked):
            raise DsiError(f"{len(signals)} signal names fit no stream {key!r} of as many signals")
    return names


def _per_step(name: str, values: ArrayLike, allowed_lengths: set[int]) -> Array:
    array = as_numbers(name, values)
    if len(array) not in allowed_lengths:
        raise DsiError(f"{name} has {len(array)} entries for {max(allowed_lengths)} observations")
    return array


def as_outcome(outcome: object) -> Outcome | None:
    if outcome is None:
        return None
    if isinstance(outcome, bool | np.bool_):
        return "success" if outcome else "failure"
    if isinstance(outcome, str) and outcome:
        return as_text(outcome)
    if isinstance(outcome, Real) and math.isfinite(outcome):
        return float(outcome)
    raise DsiError(f"the outcome must be a class name or a finite number, not {outcome!r}")
