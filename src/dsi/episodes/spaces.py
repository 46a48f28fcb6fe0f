"""An environment's observations as streams of frames and of vectors, and its actions as rows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from dsi.episodes.streams import UNNAMED, Array

_SMALLEST_IMAGE = 32  # a side; a smaller table that is not uint8 is more likely a grid of signals
_MOST_COLOURS = 4


@dataclass(frozen=True)
class Part:
    """One leaf of a space that may be a Dict or a Tuple."""

    keys: tuple[str | int, ...]
    space: spaces.Space[Any]
    is_image: bool
    is_stack: bool
    """Its first axis holds the last few frames, so only the newest is new."""

    @property
    def name(self) -> str:
        return "/".join(map(str, self.keys)) or UNNAMED

    @property
    def is_numeric(self) -> bool:
        with suppress(NotImplementedError):  # as MiniGrid's missions are
            return self.space.is_np_flattenable and spaces.flatdim(self.space) > 0
        return False

    def value(self, observation: Any) -> Any:
        return reduce(getitem, self.keys, observation)

    def numbers(self, observation: Any) -> Array:
        """A copy, since fast environments reuse their buffers. An image keeps its type."""
        value = self.value(observation)
        if self.is_image:
            image = np.asarray(value, self.space.dtype)
            return _channels_last(image[-1] if self.is_stack else image).copy()
        if isinstance(self.space, spaces.Box):
            return np.array(value).ravel()  # `flatten` would round it to the declared type
        return np.array(spaces.flatten(self.space, value))


def parts_of(env: Env[Any, Any]) -> list[Part]:
    """Of its observations, in the order of Gymnasium's `flatten`."""
    stack_size = env.get_wrapper_attr("stack_size") if env.has_wrapper_attr("stack_size") else None
    return list(_parts(env.observation_space, stack_size, ()))


def parts_like(observation: Any) -> list[Part]:
    """For one row of a batch. Isaac Lab's spaces do not always describe what it returns."""
    parts: list[Part] = []
    for keys, value in leaves_of(observation):
        array, space = np.asarray(value), spaces.Space[Any]()
        if array.dtype.kind in "biuf":
            space = spaces.Box(0, 1, array.shape, array.dtype.type)
        parts += _parts(space, None, keys)
    return parts


def leaves_of(value: Any, keys: tuple[str | int, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """What lies within its mappings and tuples, each with the keys that lead to it."""
    if isinstance(value, Mapping | tuple):
        for key, child in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves_of(child, (*keys, key))
    else:
        yield keys, value


def as_numpy(value: Any) -> Any:
    """With arrays in place of any torch tensors within it."""
    if isinstance(value, Mapping):
        return {key: as_numpy(child) for key, child in value.items()}
    if isinstance(value, tuple):
        return tuple(map(as_numpy, value))
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach().cpu()
    return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()


def batch_size(env: Env[Any, Any], observation: Any) -> int | None:
    """How many environments lie side by side in `env`. None if its steps have no such axis."""
    if not env.has_wrapper_attr("num_envs"):
        return None
    size = int(env.get_wrapper_attr("num_envs"))
    shapes = [each.shape for _, each in leaves_of(as_numpy(observation)) if hasattr(each, "shape")]
    has_rows = {shape[:1] for shape in shapes} == {(size,)}
    return size if has_rows and (size > 1 or max(map(len, shapes)) > 1) else None


def row_of(batch: Any, row: int, size: int) -> Any:
    """One environment's share of the observations or the `info` of `size` of them."""
    if isinstance(batch, Mapping):
        return {key: row_of(child, row, size) for key, child in batch.items()}
    if isinstance(batch, tuple):
        return tuple(row_of(child, row, size) for child in batch)
    has_rows = isinstance(batch, list) or (isinstance(batch, np.ndarray) and batch.ndim > 0)
    return as_numpy(batch[row]) if has_rows and len(batch) == size else batch


def stored_action(space: spaces.Space[Any], action: Any) -> Array:
    """Floats keep their precision, since a replay of rounded actions drifts away."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = (replace(part, is_image=False) for part in _parts(space, None, ()))
        return np.concatenate([part.numbers(action) for part in parts], dtype=float)
    given, declared = np.asarray(action), np.dtype(space.dtype or float)
    both_float = given.dtype.kind == declared.kind == "f"
    return np.array(given, np.promote_types(given.dtype, declared) if both_float else declared)


def restored_actions(space: spaces.Space[Any], stored: Array) -> list[Any]:
    """The inverse of `stored_action`, for all of an episode's."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _unflattened(space, stored)
    return stored.ravel().tolist() if isinstance(space, spaces.Discrete) else list(stored.copy())


def _unflattened(space: spaces.Space[Any], rows: Array) -> list[Any]:
    """A part gets its declared type, unless some action of the episode had more digits."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        keys, children = zip(*_children(space), strict=True)
        columns = np.split(rows, np.cumsum(list(map(spaces.flatdim, children)))[:-1], axis=1)
        steps = list(zip(*map(_unflattened, children, columns), strict=True))
        is_dict = isinstance(space, spaces.Dict)
        return [dict(zip(keys, step, strict=True)) for step in steps] if is_dict else steps
    if isinstance(space, spaces.Box) and not np.array_equal(rows, rows.astype(space.dtype)):
        return [row.reshape(space.shape).copy() for row in rows]
    return [spaces.unflatten(space, row) for row in rows]


def _children(space: Any) -> Iterable[tuple[Any, spaces.Space[Any]]]:
    return space.items() if isinstance(space, spaces.Dict) else enumerate(space)


def _parts(
    space: spaces.Space[Any], stack_size: int | None, keys: tuple[str | int, ...]
) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in _children(space):
            yield from _parts(child, stack_size, (*keys, key))
    elif isinstance(space, spaces.Box):
        is_stack = len(space.shape) > 2 and space.shape[0] == stack_size
        yield Part(keys, space, _is_image(space.low[-1] if is_stack else space.low), is_stack)
    else:
        yield Part(keys, space, is_image=False, is_stack=False)


def _is_image(lower_bounds: Array) -> bool:
    if not 2 <= lower_bounds.ndim <= 4:
        return False
    height, width, channels = _channels_last(lower_bounds).shape
    if lower_bounds.dtype == np.uint8:
        return lower_bounds.ndim < 4 or height > _MOST_COLOURS
    if min(height, width) < _SMALLEST_IMAGE:
        return False
    if lower_bounds.ndim == 2:
        return bool((lower_bounds >= 0).all())
    return lower_bounds.ndim == 4 or channels <= _MOST_COLOURS


def _channels_last(image: Array) -> Array:
    """Several images become the channels of one."""
    if image.ndim == 4:
        return np.concatenate([_channels_last(each) for each in image], axis=-1)
    if image.ndim == 2:
        return image[..., None]
    first, *others = image.shape
    if first <= _MOST_COLOURS < others[-1] or first < _SMALLEST_IMAGE <= min(others):
        return np.moveaxis(image, 0, -1)
    return image
