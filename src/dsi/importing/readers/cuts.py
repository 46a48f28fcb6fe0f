"""Where the episodes begin and end, in arrays that hold them end to end or one in each row."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dsi.episodes.record import Array
from dsi.errors import DsiError
from dsi.importing.keys import ACTIONS, END_FLAGS, REWARDS, is_reward, last_part
from dsi.importing.names import column_key, listed
from dsi.importing.outcomes.label import FLAG_NAMES, is_outcome
from dsi.importing.readers.steps import LazyArray, is_stack

STARTS = ("episode_starts", "episode_start", "starts", "is_start", "is_first", "is_init")
ENDS = ("episode_ends", "episode_end", "ends")
LENGTHS = ("episode_lengths", "episode_length", "ep_lengths", "traj_lengths", "lengths")
NUMBERS = ("episode_index", "episode_id", "episode_ids", "episode")
MARKS = ("indices", *STARTS, *ENDS, *LENGTHS, *NUMBERS, *END_FLAGS)
UNFINISHED = "its end is not marked, so it has no outcome"
UNCUT = ("none",)
"""As --ends, it keeps a file whole."""

_SHORTEST_LIKELY_EPISODE = 5
_CHANNELS = (1, 3, 4)
_ONLY_OF_EPISODES = ("outcome", "outcomes", "episode_returns", "episode_return")


class Cuts(NamedTuple):
    edges: list[int]
    """Episode k has the observations from edges[k] up to edges[k + 1]."""
    has_tail: bool = False
    """Whether the last episode lacks its end, because the recording stopped."""


def called(names: Iterable[str], keys: Iterable[str]) -> list[str]:
    """Those of `keys` that have one of `names`, in any case, and in the order of `names`."""
    by_name = {column_key(key).removeprefix("next."): key for key in keys}
    return [by_name[name] for name in names if name in by_name]


def find_cuts(arrays: Mapping[str, LazyArray], rows: int, named: Sequence[str]) -> Cuts:
    """For observations of so many `rows`. `named` are the arrays that --ends gives."""
    if named == UNCUT:
        return Cuts([0, rows])
    if absent := [key for key in named if key not in arrays]:
        raise DsiError(f"has no array {absent[0]!r} for --ends; it has {listed(arrays, 50)}")
    marks = {key: arrays[key].whole().ravel() for key in named or called(MARKS, arrays)}
    if not marks:
        _ask_about_likely_ends(arrays, rows)
    for key, values in marks.items():
        name = last_part(key)
        if name == "indices":  # of imitation, which cuts the actions
            return _checked(key, _with_last_observations([*values, rows - len(values) - 1]), rows)
        if name in STARTS:
            starts = np.flatnonzero(values) if _are_flags(values, rows) else values
            is_short = _are_flags(values, rows) and len(values) + len(starts) == rows
            if is_short:
                return _checked(key, _with_last_observations([*starts[1:], len(values)]), rows)
            if _are_flags(values, rows) and len(values) not in (rows, rows - 1):
                raise _misfit(key, len(values), rows)
            return _checked(key, [*starts[starts != 0], rows], rows)
        if name in LENGTHS and arrays[key].shape:
            return _from_ends(key, values.cumsum(), rows)
        if name in NUMBERS and len(values) == rows:
            return Cuts([0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), rows])
        if (name in ENDS or named) and name not in END_FLAGS and not _are_flags(values, rows):
            is_inclusive = len(values) > 1 and values[-1] == rows - 1
            return _from_ends(key, values + is_inclusive, rows)
    # A flag of the whole file, as in a file for each episode, cuts nothing.
    ending = named or called((*END_FLAGS, *ENDS), marks)
    flags = {key: marks[key] for key in ending if len(marks[key]) > 1}
    return _from_flags(flags, rows) if flags else Cuts([0, rows])


def _ask_about_likely_ends(arrays: Mapping[str, LazyArray], rows: int) -> None:
    """Under any name, a flag may end episodes if it is set at single steps and at the last."""
    for key, array in arrays.items():
        is_known = is_outcome(key, None) or last_part(key) in ACTIONS
        if is_known or array.shape not in ((rows,), (rows, 1)) or array.dtype.kind not in "biuf":
            continue
        values = array.whole().ravel()
        steps = np.flatnonzero(values)
        is_flag = len(steps) > 1 and (values[steps] == 1).all() and values[-1]
        if is_flag and np.diff(steps, prepend=-1).min() >= _SHORTEST_LIKELY_EPISODE:
            raise DsiError(
                f"{key} may mark the ends of {len(steps)} episodes, or be a signal of one; give"
                f" --ends {key} or --ends none"
            )


def _are_flags(values: Array, rows: int) -> bool:
    return values.dtype == bool or (len(values) > min(rows - 1, 2) and set(values) <= {0, 1})


def _with_last_observations(ends: Sequence[int]) -> list[int]:
    """From ends among the actions to ends among observations, of which each has one more."""
    return [end + count for count, end in enumerate(ends, 1)]


def _from_ends(key: str, ends: Array, rows: int) -> Cuts:
    if len(ends) and ends[-1] + len(ends) == rows:
        return _checked(key, _with_last_observations(ends.tolist()), rows)
    return _checked(key, ends.tolist(), rows)


def _from_flags(flags: Mapping[str, Array], rows: int) -> Cuts:
    key, count = listed(flags), len(next(iter(flags.values())))
    if any(len(values) != count for values in flags.values()):
        raise DsiError(f"its flags {key} differ in length; name the right ones with --ends")
    ends = (np.flatnonzero(np.any(list(flags.values()), axis=0)) + 1).tolist()
    # No end, or one that stays set, as it does in a demonstration that goes on after success.
    is_single = not ends or ends == list(range(ends[0], count + 1))
    if is_single:
        return Cuts([0, rows])
    if count in (rows, rows - 1):  # a last observation may follow them all
        return _checked(key, [rows if end == count else end for end in ends], rows)
    if count + len({*ends, count}) == rows:
        return _checked(key, _with_last_observations(ends), rows)
    raise _misfit(key, count, rows)


def _misfit(key: str, count: int, rows: int) -> DsiError:
    return DsiError(
        f"{key} has {count} entries, which do not fit its {rows} observations; --ends names the"
        " arrays that end its episodes"
    )


def _checked(key: str, ends: Sequence[int], rows: int) -> Cuts:
    edges = [0, *map(int, ends)]
    if max(edges) > rows:
        raise DsiError(f"by {key}, its episodes end at row {max(edges)}, but it has {rows} rows")
    if edges[1:] != list(ends) or (np.diff(edges) <= 0).any():
        raise DsiError(f"{key} must give each episode at least one whole row, in order")
    return Cuts(edges) if edges[-1] == rows else Cuts([*edges, rows], has_tail=len(edges) > 1)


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
