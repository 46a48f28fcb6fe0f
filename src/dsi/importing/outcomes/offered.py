"""The outcomes that a dataset's own columns give an episode."""

from collections.abc import Mapping

import numpy as np

from dsi.episodes.record import Array, Outcome
from dsi.importing.keys import is_reward, last_part
from dsi.importing.names import column_key
from dsi.importing.recording import RETURN, SUCCESS

Offered = dict[str, Outcome | bool]

FLAG_NAMES = ("success", "successes", "is_success")
_NAMES = {
    **dict.fromkeys(("outcome", "outcomes"), "outcome"),
    **dict.fromkeys(FLAG_NAMES, SUCCESS),
    **dict.fromkeys(("episode_returns", "episode_return", "returns", "return"), RETURN),
}


def is_outcome(key: str, chosen: str | None) -> bool:
    """Whether the column `key` may give an outcome. `chosen` is --outcome-column."""
    return last_part(key) in _NAMES or is_reward(key) or _is_chosen(key, chosen)


def _is_chosen(key: str, chosen: str | None) -> bool:
    return chosen is not None and column_key(chosen) in (column_key(key), last_part(key))


def offered_by(columns: Mapping[str, Array], chosen: str | None, must_last: bool) -> Offered:
    """From an episode's values in each column, which are one in all or one a step.

    Formats differ on whether success `must_last` to the end, or counts at any step.
    """
    offered: Offered = {}
    order = [*_NAMES, ""]
    for key in sorted(columns, key=lambda k: order.index(last_part(k) * (last_part(k) in _NAMES))):
        if not is_outcome(key, chosen) or not len(values := _filled(columns[key])):
            continue
        name = RETURN if is_reward(key) else _NAMES.get(last_part(key))
        value = _summary(key, values, must_last)
        # A return that changes from step to step may be the one so far or the one to come.
        if name and (name != RETURN or is_reward(key) or (values == values[0]).all()):
            offered.setdefault(name, value)
        if name == SUCCESS and must_last and values.dtype.kind in "biuf":
            offered["ever_success"] = bool(values.any())
        if chosen and _is_chosen(key, chosen) and column_key(chosen) != name:
            offered[column_key(chosen)] = value
    return offered


def _filled(values: Array) -> Array:
    flat = np.ravel(values)
    if flat.dtype.kind in "biuf":
        return flat[~np.isnan(flat)] if flat.dtype.kind == "f" else flat
    texts = [each.decode() if isinstance(each, bytes) else each for each in flat.tolist()]
    return np.array([each for each in texts if each not in (None, "")])


def _summary(key: str, values: Array, must_last: bool) -> Outcome | bool:
    if values.dtype.kind not in "biuf":
        return str(values[-1])
    if is_reward(key):
        return float(values.sum(dtype=np.float64))
    is_named_a_flag = last_part(key) in FLAG_NAMES
    if values.dtype == bool or is_named_a_flag:
        return bool(values[-1] if must_last else values.any())
    return float(values[-1])
