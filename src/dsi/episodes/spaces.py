"""Splits the observations of a Gymnasium space into streams of frames and of vectors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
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


def stored_action(space: spaces.Space[Any], action: Any) -> Array:
    """Floats keep their precision, since a replay of rounded actions drifts away."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.array(spaces.flatten(space, action), float)
    given, declared = np.asarray(action), np.dtype(space.dtype or float)
    both_float = given.dtype.kind == declared.kind == "f"
    return np.array(given, np.promote_types(given.dtype, declared) if both_float else declared)


def restored_action(space: spaces.Space[Any], stored: Array) -> Any:
    """The inverse of `stored_action`."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return spaces.unflatten(space, stored)
    return stored.item() if isinstance(space, spaces.Discrete) else stored.copy()


def _parts(
    space: spaces.Space[Any], stack_size: int | None, keys: tuple[str | int, ...]
) -> Iterator[Part]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        children = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, child in children:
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
