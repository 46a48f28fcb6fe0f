"""Tells arrays with a row for each episode from those with a row for each step."""

from collections.abc import Mapping

import numpy as np

from dsi.errors import DsiError
from dsi.importing.keys import ACTIONS, REWARDS, is_reward
from dsi.importing.outcomes.offered import FLAG_NAMES, is_outcome
from dsi.importing.readers.cuts import END_FLAGS, LENGTHS, MARKS, called
from dsi.importing.readers.steps import LazyArray, is_stack

_CHANNELS = (1, 3, 4)
_ONLY_OF_EPISODES = ("outcome", "outcomes", "episode_returns", "episode_return")


def rows_are_episodes(arrays: Mapping[str, LazyArray], key: str, chosen: str | None) -> bool:
    """By the shape of the observations, `key`, and of the arrays beside them."""
    shape = arrays[key].shape
    if len(shape) < 3:
        return False
    rows, steps = shape[:2]
    per_step = [arrays[name].shape for name in called((*REWARDS, *END_FLAGS), arrays)]
    if any(each in ((rows, steps), (rows, steps - 1)) for each in per_step):
        _refuse_parallel_environments(arrays)
        return True
    if (lengths := next((arrays[name] for name in LENGTHS if name in arrays), None)) is not None:
        return lengths.shape == (rows,) and lengths.whole().sum() > rows
    if any(each[:1] in ((rows,), (rows - 1,)) for each in per_step) or called(MARKS, arrays):
        return False
    if len(shape) == 5:
        start = arrays[key].span(0, 2).whole()
        return rows == 1 or not is_stack(start) or bool((start == start[0, 0]).all())
    return _has_an_outcome_a_row(arrays, key, chosen)


def _has_an_outcome_a_row(arrays: Mapping[str, LazyArray], key: str, chosen: str | None) -> bool:
    shape = arrays[key].shape
    given = [
        name
        for name, array in arrays.items()
        if is_outcome(name, chosen) and not is_reward(name) and array.shape == shape[:1]
    ]
    if not given or shape[0] < 2:
        return False
    if actions := next((arrays[name].shape for name in ACTIONS if name in arrays), None):
        return len(actions) > 1 and actions[0] == shape[0] and shape[1] - actions[1] in (0, 1)
    if set(given) & set(_ONLY_OF_EPISODES):
        return True
    if len(shape) == 4 and (shape[3] in _CHANNELS or shape[1] in _CHANNELS):
        return False
    values = arrays[given[0]].whole()
    # Within one episode, success comes late and stays.
    may_be_of_steps = given[0] in FLAG_NAMES and (values[:-1] <= values[1:]).all()
    is_bytes = arrays[key].dtype == np.uint8
    if may_be_of_steps == is_bytes:
        return not is_bytes
    raise DsiError(
        f"{key} of the shape {shape} and {given[0]} may be {shape[0]} episodes, or the"
        f" {shape[0]} steps of one; give --rows episodes or --rows steps"
    )


def _refuse_parallel_environments(arrays: Mapping[str, LazyArray]) -> None:
    """Their buffers have the same axes the other way round, and so ends all over a row."""
    if set(LENGTHS) & set(arrays):
        return
    for name in called(END_FLAGS, arrays):
        if len(arrays[name].shape) == 2:
            flags = arrays[name].whole().astype(bool)
            if (flags[:, :-1] & ~flags[:, 1:]).any():
                raise DsiError(
                    f"{name} marks ends inside its rows, which may be padded episodes or steps of"
                    " parallel environments; give --rows episodes, or save a file for each"
                    " environment"
                )


def row_lengths(arrays: Mapping[str, LazyArray], key: str) -> list[int]:
    """The observations in each row that are not padding."""
    rows, steps = arrays[key].shape[:2]
    for name in LENGTHS:
        if name in arrays:
            lengths = arrays[name].whole().ravel()
            if len(lengths) != rows or lengths.max() > steps:
                raise DsiError(f"{name} does not fit {rows} episodes of at most {steps} steps")
            has_last_observation = any(
                arrays[each].shape[:2] == (rows, steps - 1)
                for each in {*ACTIONS, *REWARDS} & {*arrays}
            )
            return [min(int(each) + has_last_observation, steps) for each in lengths]
    flags = [arrays[n].whole() for n in called(END_FLAGS, arrays) if len(arrays[n].shape) == 2]
    if not flags:
        return [steps] * rows
    ended = np.any(flags, axis=0)
    return [int(row.argmax()) + 1 + steps - len(row) if row.any() else steps for row in ended]
