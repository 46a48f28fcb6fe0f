"""A model's forecast of an episode that is still going on."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from dsi.episodes.pictures import Levels, blank, resized
from dsi.episodes.record import Array, Outcome
from dsi.episodes.scores import StepScores
from dsi.episodes.streams import UNNAMED, as_numbers
from dsi.errors import DsiError
from dsi.runtime.device import reproducible

if TYPE_CHECKING:
    from dsi.detectors.base import Detector

Follower = Callable[[Mapping[str, Array]], StepScores]
"""Given each step of one episode in turn, as streams of one row, it forecasts that step."""

_ASPECT_SLACK = 1.0  # pixels, by which shrinking rounds a side


class Reading(NamedTuple):
    """What a model makes of the episode so far."""

    prediction: float
    chances: dict[Outcome, float]
    alarm: bool
    """Whether the alarm has sounded in this episode. Always False for a model without one."""


class Stream:
    """Made by `Detector.stream`. Call it with each observation of an episode in turn."""

    def __init__(self, model: "Detector[Any]") -> None:
        self._model, self._import = model, model.provenance.get("import") or {}
        if self._import.get("encoder"):
            raise DsiError("a model that reads the features of --encoder cannot run live")
        self.reset()

    def reset(self) -> None:
        """Begin a new episode."""
        self._follower, self._steps = self._model.follow([self._model]), 0
        self._reading = Reading(np.nan, {}, alarm=False)

    def __call__(self, observation: ArrayLike | Mapping[str, Any]) -> Reading:
        """Read the next step.

        Args:
            observation: A frame, a vector, or a mapping of them by name, as in the recordings.
                It is shrunk, blanked and skipped as those were.

        Returns:
            The forecast at this step, and whether the alarm has sounded.

        Raises:
            DsiError: If it is unlike the recordings. The stream then stays as it was.
        """
        if self._steps % self._import.get("stride", 1) == 0:
            streams = self._model.streams(self._as_imported(observation))
            with torch.no_grad(), reproducible():
                self._reading = self._read(self._follower(streams))
        self._steps += 1
        return self._reading

    def _read(self, scores: StepScores) -> Reading:
        assert scores.prediction is not None
        alarm = self._model.alarm
        sounds = alarm is not None and alarm.first_step(scores) is not None
        chances = {name: float(each[0]) for name, each in scores.chances.items()}
        return Reading(float(scores.prediction[0]), chances, self._reading.alarm or sounds)

    def _as_imported(self, observation: ArrayLike | Mapping[str, Any]) -> dict[str, Array]:
        data, keys = self._model.data, self._import.get("keys")
        given = dict(_leaves(observation, ()))
        if keys and given.keys() >= set(keys):
            given = {key: given[key] for key in keys}
        streams = {}
        for name, value in given.items():
            values = np.atleast_1d(as_numbers(name, [value])[0])
            shape = data.stream_shapes.get(
                name, () if data.stream_shapes else data.observation_shape
            )
            is_camera = len(shape) == 3 and values.ndim > 1
            # A copy, since the step is remembered, and a camera may reuse its buffer.
            streams[name] = (
                self._frame(name, values, shape) if is_camera else values.flatten()[None]
            )
        return streams

    def _frame(self, name: str, picture: Array, shape: tuple[int, ...]) -> Array:
        ranges = self._import.get("ranges", {})
        levels = ranges.get(name) or (len(ranges) == 1 and next(iter(ranges.values())))
        if picture.dtype != np.uint8 and levels:
            picture = Levels(*levels).as_bytes(picture)
        picture = np.atleast_3d(picture)
        if picture.shape[2:] == (4,) and shape[2] == 3:
            picture = picture[..., :3]
        (rows, columns), (height, width) = picture.shape[:2], shape[:2]
        is_stretched = isinstance(self._import.get("size"), list | tuple)
        is_in_proportion = abs(rows * width - columns * height) <= _ASPECT_SLACK * (rows + columns)
        if picture.dtype == np.uint8 and picture.ndim == 3 and (is_stretched or is_in_proportion):
            frames = resized(picture, height, width)[None].copy()
            blank(frames, picture.shape, self._import.get("blank", ()))
            return frames
        return picture[None]  # `Detector.streams` says what is wrong with it


def _leaves(observation: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Named as the recorder names the parts of a Dict."""
    if isinstance(observation, Mapping):
        for key, child in observation.items():
            yield from _leaves(child, (*path, str(key)))
    elif not isinstance(observation, str):
        yield "/".join(path) or UNNAMED, observation
