"""One episode, as every producer and consumer sees it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsi.errors import DsiError

MAX_STEPS = 1_000_000
MAX_EPISODE_BYTES = 4 * 2**30
OPTIONAL_PER_STEP = ("source_frames", "source_times", "pictures")

Array = NDArray[Any]
Outcome = str | float


@dataclass(frozen=True, eq=False)
class Episode:
    """Observation t comes before action t; the last observation may have no action."""

    observations: Array
    """uint8 frames (steps, height, width[, channels]) or float vectors (steps, features)."""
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
        observations = as_observations(self.observations)
        steps = len(observations)
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise DsiError(f"the seed must lie between 0 and 2**63 - 1, not {self.seed}")
        checked = {
            "observations": observations,
            "outcome": as_outcome(self.outcome),
            "name": None if self.name is None else str(self.name),
            "truth": {key: _per_step(key, self.truth[key], {steps}) for key in self.truth},
            "tags": {str(key): str(value) for key, value in self.tags.items()},
        }
        for name in ("actions", "rewards"):
            if getattr(self, name) is not None:
                checked[name] = _per_step(name, getattr(self, name), {steps - 1, steps})
        for name in OPTIONAL_PER_STEP:
            if getattr(self, name) is not None:
                checked[name] = _per_step(name, getattr(self, name), {steps})
        return checked


def as_observations(values: ArrayLike) -> Array:
    """Frames as uint8 (steps, height, width, channels), or vectors as float32 (steps, features)."""
    array = _as_numbers("observations", values)
    if array.size == 0:
        raise DsiError("there are no observations")
    if array.ndim not in (2, 3, 4):
        raise DsiError(
            f"observations have shape {array.shape}; expected (steps, features)"
            " or (steps, height, width[, channels])"
        )
    if len(array) > MAX_STEPS or array.nbytes > MAX_EPISODE_BYTES:
        raise DsiError(
            f"{len(array):,} steps in {array.nbytes / 2**30:.1f} GiB are past the limit of"
            f" {MAX_STEPS:,} steps and {MAX_EPISODE_BYTES // 2**30} GiB"
        )
    if array.ndim == 2:
        vectors = array.astype(np.float32, copy=False)
        broken = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
        if len(broken):
            raise DsiError(f"the observation at step {broken[0]} has a NaN or infinite value")
        return vectors
    if array.dtype != np.uint8:
        raise DsiError(f"frames must be uint8 (0 to 255), not {array.dtype}")
    frames = array[..., None] if array.ndim == 3 else array
    if frames.shape[3] > 4 >= frames.shape[1]:
        raise DsiError(f"frames have shape {frames.shape[1:]}; the channels must come last")
    return frames


def _as_numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise DsiError(f"{name} differ in shape from step to step") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise DsiError(f"{name} must be an array of numbers")
    return array


def _per_step(name: str, values: ArrayLike, allowed_lengths: set[int]) -> Array:
    array = _as_numbers(name, values)
    if len(array) not in allowed_lengths:
        raise DsiError(f"{name} has {len(array)} entries for {max(allowed_lengths)} observations")
    return array


def as_outcome(outcome: object) -> Outcome | None:
    if outcome is None:
        return None
    if isinstance(outcome, bool | np.bool_):
        return "success" if outcome else "failure"
    if isinstance(outcome, str) and outcome:
        return str(outcome)
    if isinstance(outcome, Real) and math.isfinite(outcome):
        return float(outcome)
    raise DsiError(f"the outcome must be a class name or a finite number, not {outcome!r}")
