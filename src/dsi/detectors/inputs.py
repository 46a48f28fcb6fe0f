"""Brings new observations into the form that a model was fitted on: by name, never by place."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dsi.detectors.data import DataSummary
from dsi.episodes.pictures import Levels, blank, resized
from dsi.episodes.record import Array, as_observations
from dsi.episodes.streams import UNNAMED, as_numbers, joined_names, main_streams, observations_of
from dsi.errors import DsiError

Observations = ArrayLike | Mapping[str, ArrayLike]
"""One episode's frames or vectors, or its streams by name. A data frame names its signals."""
Streams = dict[str, Array]
Names = Mapping[str, Sequence[str]]
"""By stream, the names of its signals."""

_ASPECT_SLACK = 1.0  # pixels, by which shrinking rounds a side


def episode_inputs(
    data: DataSummary, provenance: Mapping[str, Any], observations: Observations, names: Names
) -> Streams:
    """The streams that a model reads of a whole episode."""
    given: Mapping[str, Any] = (
        observations if isinstance(observations, Mapping) else {UNNAMED: observations}
    )
    streams, names = {}, dict(names)
    for name, values in given.items():
        if hasattr(values, "columns"):
            values, names[name] = _labelled(data, values, values.columns)
        values = as_numbers("observations", values)
        if values.ndim > 2 and values.size > 0:
            values = _shrunk(provenance, _bytes(provenance, name, values), _shape_of(data, name))
        streams[name] = as_observations(values)
    if len({len(each) for each in streams.values()}) != 1:
        raise DsiError("an episode's streams must all have the same number of steps")
    return _arranged(data, streams, names)


def step_inputs(data: DataSummary, provenance: Mapping[str, Any], observation: Any) -> Streams:
    """The same of one live step, whose frames are also shrunk and blanked as the recordings'."""
    given, keys = dict(_leaves(observation, ())), (provenance.get("import") or {}).get("keys")
    if keys and given.keys() >= set(keys):
        given = {key: given[key] for key in keys}
    streams, names = {}, {}
    for name, value in given.items():
        if hasattr(value, "reindex"):  # a pandas Series
            value, names[name] = _labelled(data, value, value.index)
        values = np.atleast_1d(as_numbers(name, [value])[0])
        if values.size == 1 and name not in (UNNAMED, *data.stream_shapes, *data.joined_shapes):
            names[name] = [name]  # a mapping of single numbers names its signals
        if len(shape := _shape_of(data, name)) == 3 and values.ndim > 1:
            streams[name] = _frame(provenance, _bytes(provenance, name, values), shape)
        else:
            streams[name] = values.flatten()[None]  # a copy, since a buffer may be reused
    return episode_inputs(data, provenance, streams, names)


def _shape_of(data: DataSummary, stream: str) -> tuple[int, ...]:
    return data.stream_shapes.get(stream, () if data.stream_shapes else data.observation_shape)


def _labelled(data: DataSummary, table: Any, labels: Any) -> tuple[Any, list[str]]:
    """A data frame or Series without what the model does not read, which may be text."""
    if not all(isinstance(each, str) for each in labels):
        return table, []  # pandas numbers what has no name
    wanted = {_key(signal) for each in data.signal_names.values() for signal in each}
    kept = [each for each in labels if _key(each) in wanted] or list(labels)
    return table[kept].to_numpy(float), kept


def _arranged(data: DataSummary, streams: Streams, names: Names) -> Streams:
    shapes = data.stream_shapes or data.joined_shapes
    if shapes and streams.keys() >= shapes.keys():
        streams = {
            name: _checked(name, streams[name], shape, names.get(name), data.signal_names.get(name))
            for name, shape in shapes.items()
        }
        return streams if data.stream_shapes else {UNNAMED: observations_of(streams)}
    given, wanted = joined_names(names, main_streams(streams)), data.joined_names
    is_told_apart = len(streams) == 1 or bool(given and wanted)
    if data.stream_shapes or (len(shapes) > 1 and not is_told_apart):
        missing = next(name for name in shapes if name not in streams)
        raise DsiError(f"the model reads the streams {', '.join(shapes)}; {missing} is missing")
    joined = observations_of(streams)
    return {UNNAMED: _checked(UNNAMED, joined, data.observation_shape, given, wanted)}


def _checked(
    name: str,
    values: Array,
    shape: tuple[int, ...],
    given: Sequence[str] | None,
    wanted: Sequence[str] | None,
) -> Array:
    """Where both sides name their signals, they are put into the model's order."""
    if given and wanted and list(map(_key, given)) != list(map(_key, wanted)):
        keys = list(map(_key, given))
        for signal in wanted:
            if (count := keys.count(_key(signal))) != 1:
                fault = f"occurs {count} times" if count else "is missing"
                raise DsiError(f"the model reads the signal {signal!r}, which {fault}")
        values = values[:, [keys.index(_key(signal)) for signal in wanted]]
    if values.shape[1:] != shape:
        raise DsiError(f"{name} have shape {values.shape[1:]}, but the model was fitted on {shape}")
    return values


def _key(signal: str) -> str:
    return signal.strip().casefold()


def _bytes(provenance: Mapping[str, Any], name: str, frames: Array) -> Array:
    """Frames of floats get the black and white that the recorder or the import gave them."""
    ranges = provenance.get("ranges", {}) | (provenance.get("import") or {}).get("ranges", {})
    levels = ranges.get(name) or (len(ranges) == 1 and next(iter(ranges.values())))
    if not levels or frames.dtype == np.uint8:
        return frames
    black, white = levels  # a depth camera reports what it cannot see as NaN or infinity
    return Levels(black, white).as_bytes(
        np.nan_to_num(frames, nan=black, posinf=white, neginf=black)
    )


def _shrunk(provenance: Mapping[str, Any], frames: Array, shape: tuple[int, ...]) -> Array:
    """Larger frames than the model's are raw. Those that it would also have to thin are refused."""
    is_thinned = (provenance.get("import") or {}).get("stride", 1) > 1
    if len(shape) != 3 or frames.shape[1] <= shape[0] or is_thinned:
        return frames
    return np.concatenate([_frame(provenance, each, shape) for each in frames])


def _frame(provenance: Mapping[str, Any], picture: Array, shape: tuple[int, ...]) -> Array:
    imported, picture = provenance.get("import") or {}, np.atleast_3d(picture)
    if picture.shape[2:] == (4,) and shape[2] == 3:
        picture = picture[..., :3]
    (rows, columns), (height, width) = picture.shape[:2], shape[:2]
    is_stretched = isinstance(imported.get("size"), list | tuple)
    is_in_proportion = abs(rows * width - columns * height) <= _ASPECT_SLACK * (rows + columns)
    if picture.dtype == np.uint8 and picture.ndim == 3 and (is_stretched or is_in_proportion):
        frames = resized(picture, height, width)[None].copy()
        blank(frames, imported.get("blank_size") or picture.shape, imported.get("blank", ()))
        return frames
    return picture[None]  # `_checked` says what is wrong with it


def _leaves(observation: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Named as the recorder names the parts of a Dict."""
    if isinstance(observation, Mapping):
        for key, child in observation.items():
            yield from _leaves(child, (*path, str(key)))
    elif not isinstance(observation, str):
        yield "/".join(path) or UNNAMED, observation
